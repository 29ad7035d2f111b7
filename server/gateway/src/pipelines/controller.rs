//! The controller of a pipeline's flow. Each event loads the run, takes it as far as it can go, and
//! commits results, flow, task and card together. Of earlier outputs it reads only those it needs.

use std::sync::{Arc, LazyLock};

use headway_model::chat::{Answerer, Resolution};
use headway_model::flow::{
    Blocker, Flow, GateAnswer, NotifyPolicy, Patch, Runtime, StepResult, Task, TaskReport,
    TaskStatus, TerminalOutcome, Transition, Wait,
};
use headway_model::text::shorten;
use headway_model::wire::Error;
use headway_pipeline_language::references::{Values, items_of};
use headway_pipeline_language::{OnError, Step, Workflow};
use headway_store::{Checkpoint, Halt, Mark, Tx, TxResult};
use quick_cache::sync::Cache;
use serde_json::json;

use super::attempt::{Attempt, Failure};
use super::{display, gate};
use crate::Gateway;
use crate::flows::{cancel, changes, tasks};

const MAX_SUMMARY_BYTES: usize = 500;
const OLD_PREVIEW_CHARS: usize = 2000;

/// By flow id. A run's definition never changes, and reading it takes longer with each step it has.
static WORKFLOWS: LazyLock<Cache<String, Arc<Workflow>>> = LazyLock::new(|| Cache::new(64));

pub struct Controller<'t> {
    gateway: &'t Gateway,
    tx: &'t mut Tx,
    pub checkpoint: Checkpoint,
    flow: Flow,
    workflow: Arc<Workflow>,
    /// One for each step that is behind it.
    marks: Vec<Mark>,
    /// The arguments, and the results that were read or made in this write.
    values: Values,
    answered: Option<display::Answered>,
}

impl<'t> Controller<'t> {
    pub async fn start(
        gateway: &'t Gateway,
        tx: &'t mut Tx,
        checkpoint: Checkpoint,
        flow: Flow,
    ) -> TxResult<()> {
        // A start that seemed to fail may have landed.
        if tx.flow(&flow.flow_id).await?.is_some() {
            return Ok(());
        }
        gateway.running_tasks.check_room()?;
        changes::add_flow(gateway, tx, &flow);
        let mut controller = Self::new(gateway, tx, checkpoint, flow).await?;
        controller.advance().await?;
        controller.save().await
    }

    async fn new(
        gateway: &'t Gateway,
        tx: &'t mut Tx,
        mut checkpoint: Checkpoint,
        flow: Flow,
    ) -> TxResult<Self> {
        let workflow = WORKFLOWS.get_or_insert_with(&flow.flow_id, || {
            let definition = serde_json::from_str(checkpoint.definition.get())
                .map_err(|fault| Error::invalid(fault.to_string()))?;
            Ok::<_, Error>(Workflow::read(&definition).0.into())
        })?;
        let is_marked = checkpoint.marks.is_some();
        let mut marks = checkpoint.marks.take().unwrap_or_default();
        while !is_marked && let Some(result) = tx.step_result(&flow.flow_id, marks.len()).await? {
            marks.push(Mark::of(&result));
        }
        let values = Values::new(checkpoint.args.clone());
        Ok(Self { gateway, tx, checkpoint, flow, workflow, marks, values, answered: None })
    }

    /// `None` if there is no such run, or it has ended.
    pub async fn load(
        gateway: &'t Gateway,
        tx: &'t mut Tx,
        flow_id: &str,
    ) -> TxResult<Option<Self>> {
        let Some((checkpoint, flow)) = tx
            .checkpoint_of(flow_id)
            .await?
            .filter(Checkpoint::is_open)
            .zip(tx.flow(flow_id).await?)
        else {
            return Ok(None);
        };
        Self::new(gateway, tx, checkpoint, flow).await.map(Some)
    }

    pub fn is_cancelled(&self) -> bool {
        self.flow.cancel_requested_at.is_some() || self.flow.is_terminal()
    }

    /// Catches up with what happened to the flow meanwhile: a timer, a cancel, a restart.
    pub async fn recover(mut self) -> TxResult<()> {
        let task = match self.checkpoint.task_id.clone() {
            Some(id) => self.tx.task(&id).await?,
            None => None,
        };
        match task {
            Some(task) if task.status.is_active() => return Ok(()),
            _ if self.is_cancelled() => self.checkpoint.task_id = None,
            Some(task) if task.status == TaskStatus::Cancelled => self.cancel().await?,
            Some(_)
                if self.step().is_idempotent
                    || self.checkpoint.attempts < self.step().retry.max =>
            {
                self.go_on().await?
            }
            Some(_) => self.block(
                "It was cut off by a restart, and may or may not have taken effect.".to_owned(),
            ),
            None if self.flow.wake.is_some() => self.go_on().await?,
            None => {}
        }
        self.save().await
    }

    /// A wait for a retry keeps its length when the clock has gone back.
    pub fn pull_back_retry(mut self) {
        if let Some(Wait::Timer { at }) = self.flow.armed_wait() {
            let at = at.min(self.tx.now + (at - self.flow.updated_at));
            self.park(json!({ "kind": "timer", "at": at }), Blocker::NONE);
        }
    }

    pub async fn answer(mut self, by: &Answerer, resolution: Resolution) -> TxResult<()> {
        self.read_sources().await?;
        self.step().approval.iter().try_for_each(|approval| {
            gate::check_approver(approval, &self.values, &self.checkpoint.initiator, &by.token_name)
        })?;
        let (Some(prompt), Some(Halt::Gate(_, result))) =
            (self.checkpoint.gate(self.tx.now), self.checkpoint.halt.take())
        else {
            Err(Error::invalid("the run waits at no gate"))?
        };
        let is_approved = resolution == Resolution::ALLOWED;
        self.flow.note_gate_answer(GateAnswer {
            step: self.step().id.clone(),
            prompt: prompt.ask.line(),
            approved: is_approved,
            by: by.clone(),
            at: self.tx.now,
        });
        self.answered = Some((prompt, resolution, by.clone()));
        if is_approved {
            self.record(StepResult { approved: true, ..result });
            self.go_on().await?;
        } else {
            self.cancel().await?;
        }
        self.save().await
    }

    /// The first release also kept only the start of the output to judge it by.
    pub async fn list_gate(mut self) -> TxResult<()> {
        if let Some(Halt::Gate(request, StepResult { stdout: Some(output), .. })) =
            &mut self.checkpoint.halt
            && request
                .preview
                .as_ref()
                .is_some_and(|start| start.len() >= OLD_PREVIEW_CHARS && output.starts_with(start))
        {
            request.preview = Some(output.clone());
        }
        self.checkpoint.marks = Some(self.marks);
        self.tx.save_checkpoint(&self.checkpoint);
        display::list_gate(self.gateway, self.tx, &self.checkpoint, self.flow.updated_at).await
    }

    pub async fn retry(mut self) -> TxResult<()> {
        if !matches!(self.checkpoint.halt.take(), Some(Halt::Blocked(_))) {
            Err(Error::invalid(format!(
                "the flow is {}, and only a blocked one can be retried",
                self.flow.status_word()
            )))?;
        }
        self.go_on().await?;
        self.save().await
    }

    async fn finish_attempt(mut self, outcome: Result<String, Failure>) -> TxResult<()> {
        match outcome {
            Ok(output) if self.is_cancelled() && self.step().approval.is_none() => {
                self.record(StepResult { stdout: Some(output), ..StepResult::default() })
            }
            _ if self.is_cancelled() => {}
            Ok(output) => {
                self.pass(Some(output)).await?;
                self.advance().await?;
            }
            Err(Failure::Blocked(why)) => self.block(why),
            Err(Failure::Ended(TaskStatus::Cancelled, _)) => self.cancel().await?,
            Err(Failure::Ended(_, why)) => self.fail(why).await?,
        }
        self.save().await
    }

    /// After a halt, in which the run had no place among the running tasks.
    async fn go_on(&mut self) -> TxResult<()> {
        self.gateway.running_tasks.check_room()?;
        self.advance().await
    }

    /// Goes on until a step runs, a gate holds, or the steps are used up.
    async fn advance(&mut self) -> TxResult<()> {
        let workflow = self.workflow.clone();
        self.checkpoint.task_id = None;
        while self.checkpoint.halt.is_none() && self.checkpoint.task_id.is_none() {
            let position = self.marks.len();
            let Some(step) = workflow.steps.get(position) else { return self.finish().await };
            self.read_sources().await?;
            if step.condition.as_ref().is_some_and(|condition| !condition.holds(&self.values)) {
                self.record(StepResult { skipped: true, ..StepResult::default() });
            } else if let Some(action) = &step.action {
                let values = self.values.clone();
                self.begin(Attempt::new(&workflow, position, action, &self.checkpoint, values));
            } else {
                self.pass(self.values.input(step.stdin.as_ref()).unwrap_or_default()).await?;
            }
        }
        Ok(())
    }

    async fn finish(&mut self) -> TxResult<()> {
        let last = match self.marks.iter().rposition(|mark| *mark != Mark::Skipped) {
            Some(position) => self.tx.step_result(&self.flow.flow_id, position).await?,
            None => None,
        };
        let output = last.and_then(|result| result.stdout);
        self.checkpoint.halt = Some(Halt::Finished(items_of(output.as_deref())));
        self.transition(Transition::Finish);
        Ok(())
    }

    /// Reads the results that the current step refers to.
    async fn read_sources(&mut self) -> TxResult<()> {
        for &position in self.workflow.sources.get(self.marks.len()).into_iter().flatten() {
            let id = &self.workflow.steps[position].id;
            if !self.values.has(id)
                && let Some(result) = self.tx.step_result(&self.flow.flow_id, position).await?
            {
                self.values.add(id.clone(), result);
            }
        }
        Ok(())
    }

    fn begin(&mut self, attempt: Attempt) {
        self.transition(Transition::Resume { is_running: true });
        self.checkpoint.attempts += 1;
        let label = match self.checkpoint.attempts {
            1 => self.step().id.clone(),
            attempt => format!("{} (attempt {attempt})", self.step().id),
        };
        let task = tasks::requested_by(
            &self.checkpoint.session,
            Runtime::Cli,
            self.step().id.clone(),
            Some(&self.flow),
            Some(NotifyPolicy::Silent),
            self.tx.now,
        );
        let flow_id = self.flow.flow_id.clone();
        let task = changes::host_task(
            self.gateway,
            self.tx,
            Task { label: Some(label), ..task },
            async move |gateway, task_id, stop| {
                let outcome = attempt.run(&gateway, stop).await;
                _ = gateway
                    .write_until_stored(async move |gateway, tx| {
                        settle(gateway, tx, flow_id, task_id, outcome).await
                    })
                    .await;
            },
        );
        self.checkpoint.task_id = Some(task.task_id);
    }

    /// The step's own work is done; its gate, if it has one, comes now.
    async fn pass(&mut self, stdout: Option<String>) -> TxResult<()> {
        let result = StepResult { stdout, ..StepResult::default() };
        let workflow = self.workflow.clone();
        let Some(approval) = &workflow.steps[self.marks.len()].approval else {
            self.record(result);
            return Ok(());
        };
        self.read_sources().await?;
        let request =
            gate::request(&self.step().id, approval, result.stdout.as_deref(), &self.values);
        self.park(
            json!({
                "kind": "approval",
                "prompt": request.prompt,
                "approvalId": request.approval_id,
            }),
            Blocker::NONE,
        );
        self.checkpoint.halt = Some(Halt::Gate(request, result));
        Ok(())
    }

    async fn fail(&mut self, why: String) -> TxResult<()> {
        let (attempts, on_error) = (self.checkpoint.attempts, self.step().on_error);
        if attempts < self.step().retry.max {
            let at = self.tx.now + self.step().retry.delay(attempts, fastrand::f64());
            self.park(json!({ "kind": "timer", "at": at }), Blocker::NONE);
            return Ok(());
        }
        if on_error == OnError::Stop {
            let message = format!("Step {} failed. {why}", self.step().id);
            self.transition(Transition::Fail(self.blocker(&message)));
            self.checkpoint.halt = Some(Halt::Failed(message));
            return Ok(());
        }
        self.record(StepResult { error_message: Some(why), ..StepResult::default() });
        while on_error == OnError::SkipRest && self.marks.len() < self.workflow.steps.len() {
            self.record(StepResult { skipped: true, ..StepResult::default() });
        }
        self.advance().await
    }

    fn block(&mut self, why: String) {
        let message = format!("Step {} is blocked. {why}", self.step().id);
        self.park(serde_json::Value::Null, self.blocker(&message));
        self.checkpoint.halt = Some(Halt::Blocked(message));
    }

    async fn cancel(&mut self) -> TxResult<()> {
        cancel::cancel_within(self.gateway, self.tx, self.flow.clone()).await?;
        self.flow = self.tx.flow(&self.flow.flow_id).await?.unwrap_or(self.flow.clone());
        Ok(())
    }

    fn park(&mut self, wait: serde_json::Value, blocker: Blocker) {
        self.transition(Transition::SetWaiting { wait_json: Some(wait), blocker });
        self.checkpoint.task_id = None;
    }

    fn transition(&mut self, transition: Transition) {
        let patch = Patch {
            current_step: self
                .workflow
                .steps
                .get(self.marks.len())
                .map(|step| Some(step.id.clone())),
            state_json: None,
        };
        if self.flow.apply(self.flow.revision, transition, patch, self.tx.now).is_ok() {
            changes::save_flow(self.gateway, self.tx, &self.flow);
        }
    }

    fn record(&mut self, result: StepResult) {
        self.tx.add_step_result(&self.flow.flow_id, self.marks.len(), &result);
        let id = self.step().id.clone();
        self.marks.push(Mark::of(&result));
        self.values.add(id, result);
        (self.checkpoint.attempts, self.checkpoint.task_id) = (0, None);
    }

    fn blocker(&self, message: &str) -> Blocker {
        Blocker {
            task_id: Some(self.checkpoint.task_id.clone()),
            summary: Some(Some(message.to_owned())),
        }
    }

    fn step(&self) -> &Step {
        &self.workflow.steps[self.marks.len()]
    }

    async fn save(mut self) -> TxResult<()> {
        if self.checkpoint.is_open() && self.flow.is_terminal() {
            self.checkpoint.halt = Some(Halt::Cancelled);
        }
        self.checkpoint.marks = Some(std::mem::take(&mut self.marks));
        self.tx.save_checkpoint(&self.checkpoint);
        if !self.checkpoint.is_open() {
            WORKFLOWS.remove(&self.flow.flow_id);
            let gateway = self.gateway.clone();
            self.tx.after_commit(move || gateway.schedule_timer.fire_by(0));
        }
        let Self { gateway, tx, checkpoint, flow, workflow, answered, .. } = self;
        display::show(gateway, tx, &checkpoint, &flow.goal, &workflow, answered).await
    }
}

async fn settle(
    gateway: &Gateway,
    tx: &mut Tx,
    flow_id: String,
    task_id: String,
    outcome: Result<String, Failure>,
) -> TxResult<()> {
    let report = match outcome.clone() {
        Ok(output) => TaskReport {
            terminal_summary: Some(shorten(output.trim(), MAX_SUMMARY_BYTES))
                .filter(|said| !said.is_empty()),
            ..TaskReport::of(TaskStatus::Succeeded)
        },
        Err(Failure::Ended(status, why)) => TaskReport::failure(status, why),
        Err(Failure::Blocked(why)) => TaskReport {
            terminal_summary: Some(why),
            terminal_outcome: Some(TerminalOutcome::Blocked),
            ..TaskReport::of(TaskStatus::Succeeded)
        },
    };
    // A task that was given up for lost no longer speaks for its step.
    let (now, mut is_current) = (tx.now, false);
    changes::edit_task(gateway, tx, &task_id, |task| is_current = task.report(report, now)).await?;
    match Controller::load(gateway, tx, &flow_id).await? {
        Some(controller) if is_current => controller.finish_attempt(outcome).await,
        _ => Ok(()),
    }
}
