//! What follows when a step fails or is cut off: another attempt, the next step, or the failure of
//! the step that it is within.

use headway_model::Millis;
use headway_model::flow::{Blocker, StepResult, Transition};
use headway_model::time::exact_duration;
use headway_pipeline_language::{Action, OnError, Step};
use headway_store::{Halt, Mark, Within};
use serde_json::Value;

use super::Controller;
use super::walk::time_limit;

impl Controller<'_> {
    pub(super) fn fail(&mut self, mut why: String) {
        loop {
            if let Some(depth) = self.overdue() {
                let within = if why.is_empty() { why } else { format!(" {}", self.failure(&why)) };
                (depth..=self.depth()).for_each(|_| self.give_up_frame());
                let limit = exact_duration(time_limit(self.step()).unwrap_or_default());
                why = format!("It timed out after {limit}.{within}");
            }
            let (attempts, step) = (self.frame().attempts, self.step());
            match step.on_error {
                _ if self.is_over_budget() => return self.stop_spending(),
                _ if attempts < step.retry.max && !self.frame().is_final => {
                    return self
                        .sleep_until(self.tx.now + step.retry.delay(attempts, fastrand::f64()));
                }
                OnError::Stop if self.depth() == 0 => return self.fail_run(&why),
                OnError::Stop => {
                    why = self.failure(&why);
                    self.give_up_frame();
                }
                policy => {
                    self.record(StepResult { error_message: Some(why), ..StepResult::default() });
                    while policy == OnError::SkipRest
                        && self.frame().marks.len() < self.level().steps.len()
                    {
                        self.record(StepResult::skipped());
                    }
                    return;
                }
            }
        }
    }

    /// Whatever `on_error` says.
    pub(super) fn fail_run(&mut self, why: &str) {
        let message = format!("Step {} failed. {why}", self.name(self.step(), true));
        self.transition(Transition::Fail(self.blocker(&message)));
        self.checkpoint.halt = Some(Halt::Failed(message));
    }

    pub(super) fn block(&mut self, why: &str) {
        self.block_at(&self.name(self.step(), true), why);
    }

    pub(super) fn block_at(&mut self, name: &str, why: &str) {
        let message = format!("Step {name} is blocked. {why}");
        self.park(Value::Null, self.blocker(&message));
        self.checkpoint.halt = Some(Halt::Blocked(message));
    }

    /// Before new work begins.
    pub(super) fn fail_if_overdue(&mut self) -> bool {
        self.overdue().inspect(|_| self.fail(String::new())).is_some()
    }

    /// The soonest of the time limits around the current step.
    pub(super) fn deadline(&self) -> Option<Millis> {
        self.frames().iter().filter_map(|frame| frame.deadline).min()
    }

    /// Whether the current step, which was cut off, runs again by itself.
    pub(super) fn may_run_again(&mut self) -> bool {
        let step = self.step();
        let may_retry = !calls_an_agent(step);
        // All that a task does for a sub-workflow is to read its file.
        step.may_repeat()
            || matches!(step.action, Some(Action::Workflow(_)))
            || (may_retry && self.frame().attempts < step.retry.max)
            || self.may_repeat_within(may_retry)
    }

    /// Whether a step around the current one may be repeated. A retry takes one of its attempts.
    pub(super) fn may_repeat_within(&mut self, may_retry: bool) -> bool {
        let outer = (0..self.depth()).rev();
        if outer.clone().any(|depth| self.step_at(depth).is_idempotent) {
            return true;
        }
        let mut outer = outer.filter(|_| may_retry);
        let lender =
            outer.find(|depth| self.frames()[*depth].attempts < self.step_at(*depth).retry.max);
        lender.inspect(|depth| self.checkpoint.progress.frames[*depth].attempts += 1).is_some()
    }

    /// The outermost frame whose time is up.
    fn overdue(&self) -> Option<usize> {
        self.frames().iter().position(|frame| frame.deadline.is_some_and(|at| at <= self.tx.now))
    }

    fn give_up_frame(&mut self) {
        let frame = self.frame_mut();
        if frame.attempts > 0 {
            frame.marks.push(Mark::Failed);
        }
        self.leave();
    }

    /// Of the current step, for the step that it is within.
    fn failure(&self, why: &str) -> String {
        let item = match &self.frame().within {
            Within::Loop(it) => format!(" of item {} of {}", it.begun, it.count),
            _ => String::new(),
        };
        format!("Step {}{item} failed. {why}", self.step().id)
    }

    fn blocker(&self, message: &str) -> Blocker {
        Blocker {
            task_id: Some(self.checkpoint.task_id.clone()),
            summary: Some(Some(message.to_owned())),
        }
    }
}

/// No retry repeats such a step.
pub(super) fn calls_an_agent(step: &Step) -> bool {
    matches!(&step.action, Some(Action::Stages(stages)) if stages.call_an_agent())
}
