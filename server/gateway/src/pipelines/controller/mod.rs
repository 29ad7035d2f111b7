//! The controller of a pipeline's flow. Each event loads the run, takes it as far as it can go, and
//! commits results, flow, tasks and card together. Of earlier outputs it reads only those it needs.

mod asking;
mod branches;
mod failures;
mod loops;
mod scope;
mod spending;
mod sub_workflows;
mod tasks;
mod walk;

use std::collections::HashMap;
use std::sync::Arc;

use headway_model::Millis;
use headway_model::flow::{Blocker, Flow, FlowStatus, Patch, TaskStatus, Transition, Wait};
use headway_model::wire::Error;
use headway_pipeline_language::Results;
use headway_store::{Checkpoint, Frame, Halt, Tx, TxResult};
use serde_json::{Value, json};

pub use self::asking::Answer;
use super::display;
use super::levels::Level;
use crate::Gateway;
use crate::flows::{cancel, changes};

const CUT_OFF: &str = "It was cut off by a restart, and may or may not have taken effect.";

pub struct Controller<'t> {
    gateway: &'t Gateway,
    tx: &'t mut Tx,
    pub checkpoint: Checkpoint,
    flow: Flow,
    /// One for each frame.
    levels: Vec<Level>,
    /// By slot, those that were read or made in this write.
    results: HashMap<usize, Arc<Results>>,
    /// Nothing more can be done in this write.
    is_resting: bool,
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
        let mut controller = Self::new(gateway, tx, checkpoint, flow)?;
        controller.advance().await?;
        controller.save().await
    }

    fn new(
        gateway: &'t Gateway,
        tx: &'t mut Tx,
        checkpoint: Checkpoint,
        flow: Flow,
    ) -> TxResult<Self> {
        let (levels, results) = (Level::all(&checkpoint)?, HashMap::new());
        Ok(Self {
            gateway,
            tx,
            checkpoint,
            flow,
            levels,
            results,
            is_resting: false,
            answered: None,
        })
    }

    /// `None` if there is no such run, or it has ended.
    pub async fn load(
        gateway: &'t Gateway,
        tx: &'t mut Tx,
        flow_id: &str,
    ) -> TxResult<Option<Self>> {
        let checkpoint = tx.checkpoint_of(flow_id).await?.filter(Checkpoint::is_open);
        let run = checkpoint.zip(tx.flow(flow_id).await?);
        run.map(|(checkpoint, flow)| Self::new(gateway, tx, checkpoint, flow)).transpose()
    }

    pub fn is_cancelled(&self) -> bool {
        self.flow.cancel_requested_at.is_some() || self.flow.is_terminal()
    }

    /// Catches up with what happened to the flow meanwhile: a timer, a cancel, a restart.
    pub async fn recover(mut self) -> TxResult<()> {
        if self.frame().branches().iter().any(|branch| branch.task_id().is_some()) {
            self.recover_branches().await?;
            return self.save().await;
        }
        let task = match self.checkpoint.task_id.clone() {
            Some(id) => self.tx.task(&id).await?,
            None => None,
        };
        match task {
            Some(task) if task.status.is_active() => return Ok(()),
            _ if self.is_cancelled() => self.checkpoint.task_id = None,
            Some(task) if task.status == TaskStatus::Cancelled => self.cancel().await?,
            Some(_) => match self.may_run_again() {
                true => self.go_on().await?,
                false => self.block(CUT_OFF),
            },
            None if self.flow.status == FlowStatus::Queued => self.go_on().await?,
            None => {}
        }
        self.save().await
    }

    /// A wait for a retry keeps its length when the clock has gone back.
    pub fn pull_back_retry(mut self) {
        if let Some(Wait::Timer { at }) = self.flow.armed_wait() {
            self.sleep_until(at.min(self.tx.now + (at - self.flow.updated_at)));
        }
    }

    pub async fn retry(mut self) -> TxResult<()> {
        if !matches!(self.checkpoint.halt.take(), Some(Halt::Blocked(_))) {
            Err(Error::invalid(format!(
                "the flow is {}, and only a blocked one can be retried",
                self.flow.status_word()
            )))?;
        }
        self.unblock_branches();
        self.go_on().await?;
        self.save().await
    }

    /// After a halt, in which the run had no place among the running tasks.
    async fn go_on(&mut self) -> TxResult<()> {
        self.gateway.running_tasks.check_room()?;
        let progress = &mut self.checkpoint.progress;
        let waited = progress.halted_at.take().map_or(0, |since| (self.tx.now - since).max(0));
        progress
            .frames
            .iter_mut()
            .flat_map(|frame| &mut frame.deadline)
            .for_each(|at| *at += waited);
        self.advance().await
    }

    async fn cancel(&mut self) -> TxResult<()> {
        cancel::cancel_within(self.gateway, self.tx, self.flow.clone()).await?;
        self.flow = self.tx.flow(&self.flow.flow_id).await?.unwrap_or(self.flow.clone());
        self.is_resting = true;
        Ok(())
    }

    fn sleep_until(&mut self, at: Millis) {
        let at = self.deadline().map_or(at, |deadline| at.min(deadline));
        self.park(json!({ "kind": "timer", "at": at }), Blocker::NONE);
    }

    fn park(&mut self, wait: Value, blocker: Blocker) {
        self.transition(Transition::SetWaiting { wait_json: Some(wait), blocker });
        self.checkpoint.task_id = None;
    }

    /// Every transition ends the work of this write.
    fn transition(&mut self, transition: Transition) {
        let step = self.levels[0].steps.get(self.frames()[0].marks.len());
        let patch =
            Patch { current_step: step.map(|step| Some(step.id.clone())), state_json: None };
        if self.flow.apply(self.flow.revision, transition, patch, self.tx.now).is_ok() {
            changes::save_flow(self.gateway, self.tx, &self.flow);
        }
        self.is_resting = true;
    }

    fn frames(&self) -> &[Frame] {
        &self.checkpoint.progress.frames
    }

    /// The number of the innermost frame.
    fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    fn frame(&self) -> &Frame {
        &self.frames()[self.depth()]
    }

    fn frame_mut(&mut self) -> &mut Frame {
        &mut self.checkpoint.progress.frames[self.levels.len() - 1]
    }

    fn level(&self) -> &Level {
        &self.levels[self.depth()]
    }

    async fn save(mut self) -> TxResult<()> {
        if self.checkpoint.is_open() && self.flow.is_terminal() {
            self.checkpoint.halt = Some(Halt::Cancelled);
        }
        if self.checkpoint.halt.is_some() {
            self.checkpoint.progress.halted_at.get_or_insert(self.tx.now);
        }
        self.tx.save_checkpoint(&self.checkpoint);
        if !self.checkpoint.is_open() {
            self.forget_results();
            let gateway = self.gateway.clone();
            self.tx.after_commit(move || gateway.schedule_timer.fire_by(0));
        }
        let Self { gateway, tx, checkpoint, flow, answered, .. } = self;
        display::show(gateway, tx, &checkpoint, &flow.goal, answered).await
    }
}
