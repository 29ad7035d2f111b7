//! Taking a run from step to step, into the steps that hold others and out again.

use headway_model::Millis;
use headway_model::flow::{StepResult, Transition};
use headway_pipeline_language::{Action, Json, MAX_STEPS, Step, Steps};
use headway_store::{Frame, Halt, Mark, TxResult, Within};

use super::Controller;

/// Steps that start no task would otherwise keep every other write waiting.
const MOVES_IN_ONE_WRITE: usize = 200;
const MAX_LEFT_FRAMES: usize = 500;

impl Controller<'_> {
    /// Goes on until a task runs, something is waited for, or the steps are used up.
    pub(super) async fn advance(&mut self) -> TxResult<()> {
        if !self.is_resting {
            self.checkpoint.task_id = None;
        }
        for _ in 0..MOVES_IN_ONE_WRITE {
            let is_through = self.frame().marks.len() == self.level().steps.len();
            match &self.frame().within {
                _ if self.is_resting => return Ok(()),
                Within::Parallel(_) => self.drive_branches().await?,
                Within::Loop(it) if is_through || it.begun == it.done => self.next_item().await?,
                Within::Workflow(_) if is_through => self.end_workflow().await?,
                _ => self.begin_step().await?,
            }
        }
        if !self.is_resting {
            self.transition(Transition::Resume { is_running: false });
        }
        Ok(())
    }

    async fn begin_step(&mut self) -> TxResult<()> {
        if self.fail_if_overdue() {
            return Ok(());
        }
        let (steps, position) = self.current();
        let (step, values) = (&steps[position], self.values_for(&steps[position]).await?);
        match step.condition.as_ref().map(|(_, condition)| condition.holds(&values)) {
            Some(Ok(false)) => {
                self.record(StepResult::skipped());
                return Ok(());
            }
            Some(Err(why)) => {
                self.fail_run(&why);
                return Ok(());
            }
            _ => self.frame_mut().attempts += 1,
        }
        let begun = match &step.action {
            Some(Action::Shell(_) | Action::Stages(_)) => {
                self.checkpoint.task_id =
                    Some(self.start_attempt(position, self.frame().attempts, values));
                Ok(())
            }
            Some(Action::Input(input)) => self.ask_input(input, &values).await?,
            Some(Action::Loop(repeat)) => self.enter_loop(repeat, &values),
            Some(Action::Parallel(parallel)) => self.enter_branches(parallel),
            Some(Action::Workflow(sub)) => self.enter_workflow(sub, &values),
            None => match values.stdin(step.stdin.as_ref()) {
                Ok(stdout) => Ok(self.pass(StepResult { stdout, ..StepResult::default() }).await?),
                Err(why) => Err(why),
            },
        };
        begun.unwrap_or_else(|why| self.fail(why));
        Ok(())
    }

    /// The step's own work is done; its gate, if it has one, comes now.
    pub(super) async fn pass(&mut self, result: StepResult) -> TxResult<()> {
        match &self.step().approval {
            _ if self.is_over_budget() => self.stop_spending(),
            Some(_) => self.open_gate(result).await?,
            None => self.record(result),
        }
        Ok(())
    }

    pub(super) fn record(&mut self, result: StepResult) {
        let (steps, position) = self.current();
        let (slot, mark) = (self.frame().slot(position, steps.len()), Mark::of(&result));
        self.store(slot, &steps[position].id, result);
        let frame = self.frame_mut();
        frame.marks.push(mark);
        (frame.attempts, frame.is_final) = (0, false);
        (self.checkpoint.task_id, self.checkpoint.progress.continuation) = (None, None);
    }

    async fn end_workflow(&mut self) -> TxResult<()> {
        let items = self.last_result().await?.map(|results| results.items()).unwrap_or_default();
        if self.depth() == 0 {
            self.checkpoint.halt =
                Some(Halt::Finished(items.into_iter().map(Json::into_value).collect()));
            self.transition(Transition::Finish);
            return Ok(());
        }
        self.leave();
        let (is_empty, value) = (items.is_empty(), Json::gathered(items));
        let stdout = if is_empty { String::new() } else { value.to_text() };
        self.pass(value.into_result(stdout)).await
    }

    /// Opens a frame within the current step, with so many `slots` for its results.
    pub(super) fn enter(&mut self, within: Within, slots: usize) -> Result<(), String> {
        let first_slot = self.checkpoint.progress.next_slot.max(MAX_STEPS);
        let deadline = time_limit(self.step()).map(|limit| self.tx.now + limit);
        let frame = Frame { deadline, ..Frame::new(within, first_slot) };
        let level =
            self.level().within(self.step(), &frame, &self.checkpoint).map_err(|it| it.message)?;
        let (path, progress) = (self.path() + "/", &mut self.checkpoint.progress);
        progress.left.retain(|earlier, _| !format!("{earlier}/").starts_with(&path));
        progress.next_slot = first_slot + slots;
        progress.frames.push(frame);
        self.levels.push(level);
        Ok(())
    }

    /// Closes the innermost frame.
    pub(super) fn leave(&mut self) {
        self.levels.pop();
        let (path, progress) = (self.path(), &mut self.checkpoint.progress);
        let frame = progress.frames.pop().filter(|_| progress.left.len() < MAX_LEFT_FRAMES);
        progress.continuation = None;
        if let Some(mut frame) = frame {
            if let Within::Workflow(call) = &mut frame.within {
                (call.args, call.env) = Default::default();
            }
            progress.left.insert(path, frame);
        }
    }

    /// The steps of the innermost frame, and the position of its current one.
    pub(super) fn current(&self) -> (Steps, usize) {
        (self.level().steps.clone(), self.frame().marks.len())
    }

    pub(super) fn step(&self) -> &Step {
        self.step_at(self.depth())
    }

    pub(super) fn step_at(&self, depth: usize) -> &Step {
        &self.levels[depth].steps[self.frames()[depth].marks.len()]
    }

    /// Of the current step: `deploy/each/fetch`.
    pub(super) fn path(&self) -> String {
        self.name(self.step(), false)
    }

    /// Of a step of the innermost frame, or with its item: `deploy/each[2]/fetch`.
    pub(super) fn name(&self, step: &Step, with_item: bool) -> String {
        let outer = (0..self.depth()).map(|depth| match &self.frames()[depth + 1].within {
            Within::Loop(it) if with_item => format!("{}[{}]/", self.step_at(depth).id, it.done),
            _ => format!("{}/", self.step_at(depth).id),
        });
        outer.chain([step.id.clone()]).collect()
    }
}

pub(super) fn time_limit(step: &Step) -> Option<Millis> {
    let own =
        if let Some(Action::Parallel(parallel)) = &step.action { parallel.timeout } else { None };
    step.timeout.into_iter().chain(own).min()
}
