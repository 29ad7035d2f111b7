//! One piece of detached work.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RETENTION, RequesterOrigin};
use crate::text::{one_line, shorten};
use crate::vocabulary::vocabulary;
use crate::wire::json;
use crate::{DAY, MINUTE, Millis};

/// How long an outside worker may stay silent.
pub const WORKER_LEASE: Millis = 5 * MINUTE;
/// The `taskKind` of a subagent's task, whose result reaches the parent as a message of its own.
pub const SPAWN_KIND: &str = "sessions_spawn";
const MAX_NOTICE_BYTES: usize = 1500;

vocabulary! {
    Runtime { Subagent = "subagent", Acp = "acp", Cli = "cli", Cron = "cron" }
    ScopeKind { Session = "session", System = "system" }
    NotifyPolicy { DoneOnly = "done_only", StateChanges = "state_changes", Silent = "silent" }
    TerminalOutcome { Succeeded = "succeeded", Blocked = "blocked" }
    DeliveryStatus {
        Pending = "pending", Delivered = "delivered", SessionQueued = "session_queued",
        Failed = "failed", Dismissed = "dismissed", ParentMissing = "parent_missing",
        NotApplicable = "not_applicable",
    }
    TaskStatus {
        Queued = "queued", Running = "running", Succeeded = "succeeded", Failed = "failed",
        TimedOut = "timed_out", Cancelled = "cancelled", Lost = "lost",
    }
}

/// Declares the record, with the optional fields that it leaves out when they are unset.
macro_rules! task {
    ($($field:ident: $type:ty),*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct Task {
            pub task_id: String,
            pub runtime: Runtime,
            pub requester_session_key: String,
            pub owner_key: String,
            pub scope_kind: ScopeKind,
            pub task: String,
            pub status: TaskStatus,
            pub delivery_status: DeliveryStatus,
            pub notify_policy: NotifyPolicy,
            pub created_at: Millis,
            $(#[serde(default, deserialize_with = "json::present", skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
            #[serde(skip)]
            pub requester_origin: Option<RequesterOrigin>,
            #[serde(skip)]
            pub backing: Backing,
        }

        impl Task {
            /// A queued task that nobody is told about. An owner like `system:…` makes it the system's.
            pub fn new(task_id: String, runtime: Runtime, owner_key: String, task: String, now: Millis) -> Self {
                let is_system = owner_key.starts_with("system:");
                Self {
                    task_id,
                    runtime,
                    requester_session_key: if is_system { String::new() } else { owner_key.clone() },
                    owner_key,
                    scope_kind: if is_system { ScopeKind::System } else { ScopeKind::Session },
                    task,
                    status: TaskStatus::Queued,
                    delivery_status: DeliveryStatus::NotApplicable,
                    notify_policy: NotifyPolicy::Silent,
                    created_at: now,
                    $($field: None,)*
                    requester_origin: None,
                    backing: Backing { lease_end: Some(now + WORKER_LEASE), ..Backing::default() },
                }
            }
        }
    };
}

task! {
    task_kind: String, source_id: String, child_session_key: String, parent_flow_id: String,
    parent_task_id: String, agent_id: String, requester_agent_id: String, run_id: String, label: String,
    started_at: Millis, ended_at: Millis, last_event_at: Millis, cleanup_after: Millis,
    tool_use_count: i64, last_tool_name: String, error: String, progress_summary: String,
    terminal_summary: String, terminal_outcome: TerminalOutcome, detail: Value
}

/// The evidence that an active task is being worked on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Backing {
    /// The gateway that does the work itself.
    pub host: Option<i64>,
    /// For an outside worker.
    pub lease_end: Option<Millis>,
    pub is_cancel_requested: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskReport {
    pub status: Option<TaskStatus>,
    pub progress_summary: Option<String>,
    pub terminal_summary: Option<String>,
    pub terminal_outcome: Option<TerminalOutcome>,
    pub error: Option<String>,
}

impl Task {
    /// False, with nothing changed, for a report that comes after the end or would go backwards.
    pub fn report(&mut self, report: TaskReport, now: Millis) -> bool {
        let status = report.status.unwrap_or(self.status);
        if !self.status.is_active()
            || (self.status, status) == (TaskStatus::Running, TaskStatus::Queued)
        {
            return false;
        }
        self.backing.lease_end =
            (status.is_active() && self.backing.host.is_none()).then_some(now + WORKER_LEASE);
        let now = now.max(self.updated_at());
        (self.status, self.last_event_at) = (status, Some(now));
        self.progress_summary = report.progress_summary.or(self.progress_summary.take());
        self.terminal_summary = report.terminal_summary.or(self.terminal_summary.take());
        self.error = report.error.or(self.error.take());
        if status == TaskStatus::Running {
            self.started_at.get_or_insert(now);
        }
        if status == TaskStatus::Succeeded {
            self.terminal_outcome = report.terminal_outcome.or(Some(TerminalOutcome::Succeeded));
        }
        if !status.is_active() {
            self.ended_at = Some(now);
            self.stamp_cleanup();
        }
        true
    }

    /// Ends a task whose backing is gone: as cancelled if that was asked for, else as lost.
    pub fn abandon(&mut self, now: Millis) -> bool {
        let why = match self.backing.host {
            Some(_) => "The gateway stopped while this was running.",
            None => "Its worker stopped reporting.",
        };
        let status =
            if self.backing.is_cancel_requested { TaskStatus::Cancelled } else { TaskStatus::Lost };
        self.report(TaskReport::failure(status, why), now)
    }

    pub fn stamp_cleanup(&mut self) {
        let kept = if self.status == TaskStatus::Lost { DAY } else { RETENTION };
        self.cleanup_after = Some(self.ended_at.unwrap_or(self.updated_at()) + kept);
    }

    pub fn updated_at(&self) -> Millis {
        self.last_event_at.or(self.started_at).unwrap_or(self.created_at)
    }

    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.task)
    }

    /// It ended well, but left nothing usable.
    pub fn is_blocked(&self) -> bool {
        self.terminal_outcome == Some(TerminalOutcome::Blocked)
    }

    /// The status as people should read it: blocked work is not called a success.
    pub fn status_word(&self) -> &'static str {
        if self.is_blocked() { "blocked" } else { self.status.as_str() }
    }

    /// The latest thing known of it.
    pub fn summary(&self) -> Option<&str> {
        self.error
            .as_ref()
            .or(self.terminal_summary.as_ref())
            .or(self.progress_summary.as_ref())
            .map(String::as_str)
    }

    pub fn needs_mirror(&self) -> bool {
        self.scope_kind == ScopeKind::Session
            && self.runtime.is_agent()
            && self.parent_flow_id.is_none()
            && self.delivery_status != DeliveryStatus::NotApplicable
    }

    /// Whether the requester hears of the change from `before`.
    pub fn is_worth_a_notice(&self, before: &Self) -> bool {
        match self.notify_policy {
            NotifyPolicy::Silent => false,
            NotifyPolicy::DoneOnly => before.status.is_active() && !self.status.is_active(),
            NotifyPolicy::StateChanges => {
                (self.status, &self.progress_summary) != (before.status, &before.progress_summary)
            }
        }
    }

    pub fn notice(&self) -> String {
        let title = shorten(&one_line(self.title()), MAX_NOTICE_BYTES / 8);
        let summary =
            self.summary().map(|summary| format!(": {}", one_line(summary))).unwrap_or_default();
        shorten(
            &format!("Task \"{title}\" {}{summary}", self.status_word().replace('_', " ")),
            MAX_NOTICE_BYTES,
        )
    }

    /// Whether a result is stuck on its way, so that it can be sent again or given up.
    pub fn has_blocked_delivery(&self) -> bool {
        let has_failed =
            matches!(self.delivery_status, DeliveryStatus::Failed | DeliveryStatus::ParentMissing);
        !self.status.is_active()
            && self.delivery_status != DeliveryStatus::Dismissed
            && (has_failed || self.is_blocked())
    }
}

impl TaskReport {
    pub fn of(status: TaskStatus) -> Self {
        Self { status: Some(status), ..Self::default() }
    }

    pub fn failure(status: TaskStatus, error: impl Into<String>) -> Self {
        Self { error: Some(error.into()), ..Self::of(status) }
    }
}

impl TaskStatus {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut | Self::Lost)
    }
}

impl Runtime {
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Subagent | Self::Acp)
    }
}
