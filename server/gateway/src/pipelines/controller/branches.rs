//! The branches of a parallel step. Each is a task, and commits its own result.

use headway_model::flow::{StepResult, TaskStatus};
use headway_model::text::shorten;
use headway_pipeline_language::{Action, Json, Parallel};
use headway_store::{Branch, BranchState, Branching, TxResult, Within};

use super::failures::calls_an_agent;
use super::{CUT_OFF, Controller};
use crate::flows::cancel;
use crate::pipelines::attempt::Outcome;

const MAX_FAILURES_BYTES: usize = 16 << 10;

impl Controller<'_> {
    pub(super) fn enter_branches(&mut self, parallel: &Parallel) -> Result<(), String> {
        let branches =
            vec![Branch { state: BranchState::ToStart, attempts: 0 }; parallel.branches.len()];
        self.enter(Within::Parallel(Branching { branches, winner: None }), 0)
    }

    /// Starts the branches that there is room for, and ends the step once none runs.
    pub(super) async fn drive_branches(&mut self) -> TxResult<()> {
        let steps = self.level().steps.clone();
        for (position, step) in steps.iter().enumerate() {
            // The run has one place already.
            let has_room =
                !self.has_running_branch() || self.gateway.running_tasks.check_room().is_ok();
            let Branch { state, attempts } = self.frame().branches()[position].clone();
            if state == BranchState::ToStart && has_room {
                let values = self.values_for(step).await?;
                let task_id = self.start_attempt(position, attempts + 1, values);
                let state = BranchState::Running { task_id, since: self.tx.now };
                self.branching().branches[position] = Branch { state, attempts: attempts + 1 };
            }
        }
        if self.has_running_branch() {
            self.is_resting = true;
            return Ok(());
        }
        let Branching { branches, winner } = self.branching().clone();
        let counted = (0..steps.len()).filter(|position| winner.is_none_or(|it| it == *position));
        // Whatever the others did, a person must learn of one that may have taken effect.
        for position in counted.clone() {
            if let BranchState::Blocked(why) = &branches[position].state {
                self.block_at(&self.name(&steps[position], true), why);
                return Ok(());
            }
        }
        let failure = |position: usize| match &branches[position].state {
            BranchState::Failed(why) => {
                Some(format!("Branch {} failed. {why}", steps[position].id))
            }
            _ => None,
        };
        let failures: Vec<_> = counted.clone().filter_map(failure).collect();
        if !failures.is_empty() {
            self.leave();
            self.fail(shorten(&failures.join("\n"), MAX_FAILURES_BYTES));
            return Ok(());
        }
        let (mut merged, mut stdout) = (Vec::new(), None);
        for position in counted {
            let id = steps[position].id.as_str();
            let Some(results) = self.result(self.branch_slot(position), id).await? else {
                continue;
            };
            merged.push((id, results.json().cloned().unwrap_or(Json::Missing)));
            stdout = winner.map(|_| results.stdout().to_owned());
        }
        self.leave();
        let merged = Json::object(merged);
        let stdout = stdout.unwrap_or_else(|| merged.encode());
        self.pass(merged.into_result(stdout)).await
    }

    pub(super) async fn end_branch(&mut self, position: usize, outcome: Outcome) -> TxResult<()> {
        let is_decided = self.branching().winner.is_some();
        let state = match outcome {
            _ if is_decided => BranchState::Stopped,
            Outcome::Done(result) => {
                self.store_branch(position, result);
                BranchState::Done
            }
            Outcome::Blocked(why) => BranchState::Blocked(why),
            Outcome::Failed(status, why) if status != TaskStatus::Cancelled => {
                BranchState::Failed(why)
            }
            _ => BranchState::Stopped,
        };
        let has_ended = matches!(state, BranchState::Done | BranchState::Failed(_));
        let was_cancelled = state == BranchState::Stopped && !is_decided;
        self.branching().branches[position].state = state;
        let is_race = matches!(&self.step_at(self.depth() - 1).action, Some(Action::Parallel(it)) if it.is_race);
        match () {
            () if self.is_cancelled() => Ok(()),
            () if was_cancelled => self.cancel().await,
            () if is_race && has_ended => self.decide_race(position).await,
            () => self.advance().await,
        }
    }

    /// The run goes on only when the others have stopped.
    async fn decide_race(&mut self, winner: usize) -> TxResult<()> {
        self.branching().winner = Some(winner);
        for position in (0..self.frame().branches().len()).filter(|it| *it != winner) {
            let task = match self.frame().branches()[position].task_id().cloned() {
                Some(id) => self.tx.task(&id).await?,
                None => None,
            };
            match task {
                Some(task) => {
                    cancel::ask_to_stop(
                        self.gateway,
                        self.tx,
                        &task,
                        Some("another branch ended first".to_owned()),
                    )
                    .await?
                }
                None => self.branching().branches[position].state = BranchState::Stopped,
            }
        }
        self.advance().await
    }

    /// Deals with the branches whose tasks have ended with no word from them.
    pub(super) async fn recover_branches(&mut self) -> TxResult<()> {
        let (steps, mut may_repeat_all, mut was_cancelled) =
            (self.level().steps.clone(), None, false);
        for (position, step) in steps.iter().enumerate() {
            let Some(id) = self.frame().branches()[position].task_id().cloned() else { continue };
            let state = match self.tx.task(&id).await?.map(|task| task.status) {
                Some(status) if status.is_active() => continue,
                _ if self.is_cancelled() || self.branching().winner.is_some() => {
                    BranchState::Stopped
                }
                Some(TaskStatus::Cancelled) => {
                    was_cancelled = true;
                    BranchState::Stopped
                }
                _ if step.may_repeat() => BranchState::ToStart,
                _ if match calls_an_agent(step) {
                    true => self.may_repeat_within(false),
                    false => *may_repeat_all.get_or_insert_with(|| self.may_repeat_within(true)),
                } =>
                {
                    BranchState::ToStart
                }
                _ => BranchState::Blocked(CUT_OFF.to_owned()),
            };
            self.branching().branches[position].state = state;
        }
        match () {
            () if self.is_cancelled() => Ok(()),
            () if was_cancelled => self.cancel().await,
            () => self.go_on().await,
        }
    }

    pub(super) fn unblock_branches(&mut self) {
        if let Within::Parallel(branching) = &mut self.frame_mut().within {
            let blocked = branching
                .branches
                .iter_mut()
                .filter(|it| matches!(it.state, BranchState::Blocked(_)));
            blocked.for_each(|branch| branch.state = BranchState::ToStart);
        }
    }

    fn store_branch(&mut self, position: usize, result: StepResult) {
        let id = self.level().steps[position].id.clone();
        self.store(self.branch_slot(position), &id, result);
    }

    /// Later steps refer to a branch as to a step, so its result is among its workflow's.
    fn branch_slot(&self, position: usize) -> usize {
        let level = self.level();
        self.frames()[self.depth() - 1].first_slot
            + level.workflow.places[&level.steps[position].id].0
    }

    fn has_running_branch(&self) -> bool {
        self.frame().branches().iter().any(|branch| branch.task_id().is_some())
    }

    fn branching(&mut self) -> &mut Branching {
        match &mut self.frame_mut().within {
            Within::Parallel(branching) => branching,
            _ => unreachable!("only a parallel step has branches"),
        }
    }
}
