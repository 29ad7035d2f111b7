//! Starting a step's work as a task of the flow, and taking in how it ended.

use std::path::Path;

use headway_model::flow::{
    NotifyPolicy, Runtime, Task, TaskReport, TaskStatus, TerminalOutcome, Transition,
};
use headway_model::text::shorten;
use headway_pipeline_language::{Results, Values, cost};
use headway_store::{Tx, TxResult, Within};
use tokio_util::sync::CancellationToken;

use super::Controller;
use crate::Gateway;
use crate::flows::{changes, tasks};
use crate::pipelines::attempt::{Attempt, Ended, Outcome};

const MAX_SUMMARY_BYTES: usize = 500;

impl Controller<'_> {
    /// Of the step at `position` in the innermost frame. Returns the id of its task.
    pub(super) fn start_attempt(&mut self, position: usize, number: u32, values: Values) -> String {
        let (level, checkpoint) = (self.level(), &self.checkpoint);
        let step = &level.steps[position];
        let (name, left) =
            (self.name(step, true), self.deadline().map(|at| (at - self.tx.now).max(1)));
        let attempt = Attempt {
            steps: level.steps.clone(),
            position,
            values,
            surroundings: self.surroundings(step),
            flow_id: checkpoint.flow_id.clone(),
            step_key: format!("{}:{name}", checkpoint.flow_id),
            file_folder: level.file.parent().unwrap_or(Path::new("/")).to_owned(),
            timeout: step.timeout.into_iter().chain(left).min(),
            is_output_used: !matches!(self.frame().within, Within::Workflow(_))
                || level.workflow.uses_output_of(position),
            continuation: checkpoint.progress.continuation.clone(),
            waiting_agent: (!checkpoint.keeps_card).then(|| checkpoint.session.clone()),
        };
        let label = if number > 1 { format!("{name} (attempt {number})") } else { name };
        self.start_task(self.name(step, false), label, async move |gateway, task_id, stop| {
            attempt.run(&gateway, &task_id, stop).await
        })
    }

    pub(super) fn start_task<Work: Future<Output = Ended> + Send + 'static>(
        &mut self,
        path: String,
        label: String,
        work: impl FnOnce(Gateway, String, CancellationToken) -> Work + Send + 'static,
    ) -> String {
        self.transition(Transition::Resume { is_running: true });
        let (session, policy) = (&self.checkpoint.session, Some(NotifyPolicy::Silent));
        let task =
            tasks::requested_by(session, Runtime::Cli, path, Some(&self.flow), policy, self.tx.now);
        let (task, flow_id) = (Task { label: Some(label), ..task }, self.flow.flow_id.clone());
        let task =
            changes::host_task(self.gateway, self.tx, task, async move |gateway, task_id, stop| {
                let ended = work(gateway.clone(), task_id.clone(), stop).await;
                let settled = gateway.write_until_stored(async move |gateway, tx| {
                    settle(gateway, tx, flow_id, task_id, ended).await
                });
                _ = settled.await;
            });
        task.task_id
    }

    async fn finish_task(mut self, task_id: &str, ended: Ended) -> TxResult<()> {
        if self.has_cost_limit() {
            self.charge(&ended.charges);
            if let Outcome::Done(result) = &ended.outcome {
                self.charge(
                    &Results::new("", result.clone())
                        .json()
                        .map(cost::charges_in)
                        .unwrap_or_default(),
                );
            }
        }
        self.checkpoint.progress.frames.iter_mut().for_each(|it| it.is_final |= ended.is_final);
        let branch = self
            .frame()
            .branches()
            .iter()
            .position(|it| it.task_id().is_some_and(|id| id == task_id));
        if let Some(position) = branch {
            self.end_branch(position, ended.outcome).await?;
            return self.save().await;
        }
        match ended.outcome {
            Outcome::Done(result) if self.is_cancelled() && self.step().approval.is_none() => {
                self.record(result)
            }
            _ if self.is_cancelled() => {}
            Outcome::Done(result) => self.pass(result).await?,
            Outcome::Asks(continuation, asked) => self.hold_stage(continuation, *asked),
            Outcome::Read(includes) => self.add_includes(includes),
            Outcome::Blocked(why) => self.block(&why),
            Outcome::Failed(TaskStatus::Cancelled, _) => self.cancel().await?,
            Outcome::Failed(_, why) => self.fail(why),
        }
        if !self.is_cancelled() {
            self.advance().await?;
        }
        self.save().await
    }
}

async fn settle(
    gateway: &Gateway,
    tx: &mut Tx,
    flow_id: String,
    task_id: String,
    ended: Ended,
) -> TxResult<()> {
    let succeeded = TaskReport::of(TaskStatus::Succeeded);
    let report = match &ended.outcome {
        Outcome::Done(result) => {
            let said = result.text().map(|output| shorten(output.trim(), MAX_SUMMARY_BYTES));
            TaskReport { terminal_summary: said.filter(|said| !said.is_empty()), ..succeeded }
        }
        Outcome::Asks(..) | Outcome::Read(_) => succeeded,
        Outcome::Failed(status, why) => TaskReport::failure(*status, why),
        Outcome::Blocked(why) => TaskReport {
            terminal_summary: Some(why.clone()),
            terminal_outcome: Some(TerminalOutcome::Blocked),
            ..succeeded
        },
    };
    // A task that was given up for lost no longer speaks for its step.
    let (now, mut is_current) = (tx.now, false);
    changes::edit_task(gateway, tx, &task_id, |task| is_current = task.report(report, now)).await?;
    match Controller::load(gateway, tx, &flow_id).await? {
        Some(controller) if is_current => controller.finish_task(&task_id, ended).await,
        _ => Ok(()),
    }
}
