//! Every change of a flow. Each that changes anything raises the revision by one.

use serde_json::Value;

use super::{Flow, FlowStatus, SyncMode, Task, TaskStatus, Wait, Wake};
use crate::vocabulary::vocabulary;
use crate::{MINUTE, Millis};

/// A flow that is blocked on a task which does not exist is lost after this long without a write.
pub const MISSING_BLOCKER_GRACE: Millis = 30 * MINUTE;

vocabulary! {
    /// Why a transition was not applied, in the order of the checks.
    Refusal {
        NotFound = "not_found", NotManaged = "not_managed", RevisionConflict = "revision_conflict",
        Terminal = "terminal", CancelRequested = "cancel_requested",
        PersistFailed = "persist_failed",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Transition {
    SetWaiting { wait_json: Option<Value>, blocker: Blocker },
    Resume { is_running: bool },
    Finish,
    Fail(Blocker),
    RequestCancel,
}

/// In these, `None` keeps a field and `Some(None)` clears it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Patch {
    pub current_step: Option<Option<String>>,
    pub state_json: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Blocker {
    pub task_id: Option<Option<String>>,
    pub summary: Option<Option<String>>,
}

impl Flow {
    /// Whether its controller, knowing `expected_revision`, may still move it or give it a child.
    pub fn check_control(&self, expected_revision: i64) -> Result<(), Refusal> {
        match () {
            () if self.sync_mode != SyncMode::Managed => Err(Refusal::NotManaged),
            () if self.revision != expected_revision => Err(Refusal::RevisionConflict),
            () if self.is_terminal() => Err(Refusal::Terminal),
            () if self.cancel_requested_at.is_some() => Err(Refusal::CancelRequested),
            () => Ok(()),
        }
    }

    pub fn apply(
        &mut self,
        expected_revision: i64,
        transition: Transition,
        patch: Patch,
        now: Millis,
    ) -> Result<(), Refusal> {
        self.check_control(expected_revision)?;
        self.write(now);
        self.wake = None;
        self.current_step = patch.current_step.unwrap_or(self.current_step.take());
        self.state_json = patch.state_json.or(self.state_json.take());
        match transition {
            Transition::SetWaiting { wait_json, blocker } => {
                let is_blocked = [&blocker.task_id, &blocker.summary]
                    .iter()
                    .any(|given| matches!(given, Some(Some(_))));
                self.status = if is_blocked { FlowStatus::Blocked } else { FlowStatus::Waiting };
                self.wait_json = wait_json.or(self.wait_json.take());
                self.set_blocker(if is_blocked { blocker } else { Blocker::NONE });
            }
            Transition::Resume { is_running: true } => self.unpark(FlowStatus::Running),
            Transition::Resume { is_running: false } => self.unpark(FlowStatus::Queued),
            Transition::Finish => self.end(FlowStatus::Succeeded, Blocker::NONE),
            Transition::Fail(blocker) => self.end(FlowStatus::Failed, blocker),
            Transition::RequestCancel => self.cancel_requested_at = Some(self.updated_at),
        }
        Ok(())
    }

    /// Stamps the intent on an open flow of either mode, once. These return whether they wrote.
    pub fn request_cancel(&mut self, now: Millis) -> bool {
        let is_new = !self.is_terminal() && self.cancel_requested_at.is_none();
        if is_new {
            self.write(now);
            self.cancel_requested_at = Some(self.updated_at);
        }
        is_new
    }

    pub fn complete_cancel(&mut self, has_active_child: bool, now: Millis) -> bool {
        let is_due = self.is_cancelling() && !has_active_child;
        if is_due {
            self.write(now);
            self.end(FlowStatus::Cancelled, Blocker::NONE);
        }
        is_due
    }

    /// The wait that the gateway would act on. Leaving it, or a cancel intent, disarms it.
    pub fn armed_wait(&self) -> Option<Wait> {
        let is_parked = matches!(self.status, FlowStatus::Waiting | FlowStatus::Blocked);
        let is_armed = is_parked && self.check_control(self.revision).is_ok();
        Wait::parse(self.wait_json.as_ref().filter(|_| is_armed)?).ok()?
    }

    pub fn wake(&mut self, wake: Wake) -> bool {
        let is_armed = self.armed_wait().is_some();
        if is_armed {
            self.write(wake.at);
            self.unpark(FlowStatus::Queued);
            self.wake = Some(wake);
        }
        is_armed
    }

    /// For a flow whose `blockedTaskId` names no task.
    pub fn lose_blocker(&mut self, now: Millis) -> bool {
        let is_lost = self.status == FlowStatus::Blocked
            && self.blocked_task_id.is_some()
            && self.check_control(self.revision).is_ok()
            && now - self.updated_at >= MISSING_BLOCKER_GRACE;
        if is_lost {
            self.write(now);
            (self.status, self.ended_at) = (FlowStatus::Lost, Some(self.updated_at));
        }
        is_lost
    }

    /// The one-task flow of a detached task.
    pub fn mirror_of(flow_id: String, task: &Task) -> Self {
        Self {
            status: mirrored_status(task),
            notify_policy: task.notify_policy,
            requester_origin: task.requester_origin.clone(),
            ..Self::new(
                flow_id,
                task.owner_key.clone(),
                None,
                task.title().to_owned(),
                task.created_at,
            )
        }
    }

    /// Brings a mirror up to its task. Of an ended one, only a redelivered result changes.
    pub fn follow(&mut self, task: &Task) -> bool {
        let status = match task.status.is_active() {
            false if self.cancel_requested_at.is_some() => FlowStatus::Cancelled,
            _ => mirrored_status(task),
        };
        let is_redelivered = self.status == FlowStatus::Blocked && status == FlowStatus::Succeeded;
        let is_news = (status, task.notify_policy, task.updated_at())
            != (self.status, self.notify_policy, self.updated_at);
        if self.sync_mode != SyncMode::TaskMirrored
            || !is_news
            || (self.is_terminal() && !is_redelivered)
        {
            return false;
        }
        self.write(task.updated_at());
        (self.status, self.notify_policy) = (status, task.notify_policy);
        if !task.status.is_active() {
            let summary = task.terminal_summary.clone().or_else(|| task.progress_summary.clone());
            self.end(
                status,
                if status == FlowStatus::Blocked {
                    Blocker::on(&task.task_id, summary)
                } else {
                    Blocker::NONE
                },
            );
        }
        true
    }

    /// A clock that steps back never puts the stamps out of order.
    fn write(&mut self, now: Millis) {
        self.revision += 1;
        self.updated_at = self.updated_at.max(now);
    }

    fn unpark(&mut self, status: FlowStatus) {
        (self.status, self.wait_json) = (status, Some(Value::Null));
        self.set_blocker(Blocker::NONE);
    }

    fn end(&mut self, status: FlowStatus, blocker: Blocker) {
        (self.status, self.wait_json, self.wake) = (status, Some(Value::Null), None);
        self.ended_at = Some(self.updated_at);
        self.set_blocker(blocker);
    }

    fn set_blocker(&mut self, Blocker { task_id, summary }: Blocker) {
        self.blocked_task_id = task_id.unwrap_or(self.blocked_task_id.take());
        self.blocked_summary = summary.unwrap_or(self.blocked_summary.take());
    }
}

impl Blocker {
    pub const NONE: Self = Self { task_id: Some(None), summary: Some(None) };

    pub fn on(task_id: &str, summary: Option<String>) -> Self {
        Self { task_id: Some(Some(task_id.to_owned())), summary: Some(summary) }
    }
}

fn mirrored_status(task: &Task) -> FlowStatus {
    match task.status {
        TaskStatus::Queued => FlowStatus::Queued,
        TaskStatus::Running => FlowStatus::Running,
        TaskStatus::Succeeded if task.is_blocked() => FlowStatus::Blocked,
        TaskStatus::Succeeded => FlowStatus::Succeeded,
        TaskStatus::Failed | TaskStatus::TimedOut => FlowStatus::Failed,
        TaskStatus::Cancelled => FlowStatus::Cancelled,
        TaskStatus::Lost => FlowStatus::Lost,
    }
}
