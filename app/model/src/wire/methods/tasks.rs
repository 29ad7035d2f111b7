//! The methods about tasks.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{NewTask, params, results};
use crate::Millis;
use crate::flow::audit::{AuditSummary, Code, Finding, Severity};
use crate::flow::*;
use crate::vocabulary::vocabulary;

const BRIEF_CHARS: usize = 120;
const RESULT_CHARS: usize = 4000;

vocabulary! {
    /// OpenClaw's words in lists: `completed` for succeeded, and `failed` for lost too.
    ListedStatus {
        Queued = "queued", Running = "running", Completed = "completed", Failed = "failed",
        TimedOut = "timed_out", Cancelled = "cancelled"
    }
    /// A status, or `blocked` for successes that left nothing usable.
    StatusFilter {
        Queued = "queued", Running = "running", Succeeded = "succeeded", Blocked = "blocked",
        Failed = "failed", TimedOut = "timed_out", Cancelled = "cancelled", Lost = "lost",
    }
    TaskOrder { UpdatedAt = "updatedAt", EndedAt = "endedAt" }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected one or several of queued, running, completed, failed, timed_out, cancelled"
)]
pub enum ListedStatuses {
    One(ListedStatus),
    Several(Vec<ListedStatus>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CreateTask(pub NewTask);

params! {
    ReportTask {
        task_id: String;
        status: TaskStatus, progress_summary: String, terminal_summary: String,
        terminal_outcome: TerminalOutcome, error: String
    }
    ListTasks {
        ; status: ListedStatuses, agent_id: String, session_key: String, limit: i64, cursor: String,
        sort_by: TaskOrder
    }
    /// Whole records, newest first. `lookup` is a task id, else a run id, else a session key, and finds one task.
    #[derive(Default)]
    QueryTasks {
        ; runtime: Runtime, status: StatusFilter, flow_id: String, lookup: String, limit: i64,
        cursor: String
    }
    GetTask { task_id: String }
    CancelTask { task_id: String; reason: String }
    RetryDeliveries { task_ids: Vec<String> }
    DismissDeliveries { task_ids: Vec<String> }
    SetTaskNotify { task_id: String, notify_policy: NotifyPolicy }
    #[derive(Default)]
    AuditTasks { ; severity: Severity, code: Code, limit: i64 }
    MaintainTasks { ; apply: bool }
}

results! {
    TaskRecord { task: Task }
    ReportedTask { applied: bool, cancel_requested: bool, task: Task }
    TaskList { tasks: Vec<ListedTask>; next_cursor: String }
    TaskRecords { tasks: Vec<Task>; next_cursor: String }
    FoundTask { task: ListedTask }
    CancelledTask { found: bool, cancelled: bool; reason: String, task: ListedTask }
    DeliveryResults { results: Vec<DeliveryResult> }
    DeliveryResult { task_id: String, ok: bool; reason: String }
    ListedTask {
        id: String, task_id: String, kind: String, runtime: Runtime, status: ListedStatus,
        title: String, session_key: String, owner_key: String, created_at: Millis,
        updated_at: Millis, delivery_status: DeliveryStatus, has_transcript: bool;
        agent_id: String, child_session_key: String, run_id: String, flow_id: String,
        parent_task_id: String, source_id: String, started_at: Millis, ended_at: Millis,
        terminal_outcome: TerminalOutcome, progress_summary: String, terminal_summary: String,
        error: String, prompt: String, result: String
    }
    Audit {
        count: usize, filtered_count: usize, displayed: usize, filters: AuditFilters,
        summary: AuditSummary, findings: Vec<Finding>
    }
    AuditFilters { severity: Option<Severity>, code: Option<Code>, limit: Option<i64> }
    Maintenance {
        mode: String, maintenance: Swept, tasks: TaskSummary, diagnostics: Diagnostics,
        audit_before: AuditSummary, audit_after: AuditSummary
    }
    #[derive(Default)]
    Swept { tasks: SweptTasks, task_flows: SweptFlows, sessions: SweptSessions }
    #[derive(Default)]
    SweptTasks { reconciled: usize, recovered: usize, cleanup_stamped: usize, pruned: usize }
    #[derive(Default)]
    SweptFlows { reconciled: usize, pruned: usize }
    /// The sessions of isolated scheduled runs. They live in the one database, so `stores` stays empty.
    #[derive(Default)]
    SweptSessions {
        retention_ms: Millis, running_cron_jobs: i64, pruned: usize, skipped_stores: usize,
        stores: Vec<Value>
    }
    Diagnostics { stale_running_tasks: Vec<Task> }
}

impl ListedTask {
    pub fn of(task: &Task) -> Self {
        let brief =
            |text: &Option<String>| text.as_deref().map(|text| first_chars(text, BRIEF_CHARS));
        Self {
            id: task.task_id.clone(),
            task_id: task.task_id.clone(),
            kind: task.task_kind.clone().unwrap_or_else(|| task.runtime.to_string()),
            runtime: task.runtime,
            status: task.status.into(),
            title: first_chars(task.title(), BRIEF_CHARS),
            session_key: task.requester_session_key.clone(),
            owner_key: task.owner_key.clone(),
            created_at: task.created_at,
            updated_at: task.updated_at(),
            delivery_status: task.delivery_status,
            has_transcript: task.child_session_key.is_some(),
            agent_id: task.agent_id.clone(),
            child_session_key: task.child_session_key.clone(),
            run_id: task.run_id.clone(),
            flow_id: task.parent_flow_id.clone(),
            parent_task_id: task.parent_task_id.clone(),
            source_id: task.source_id.clone(),
            started_at: task.started_at,
            ended_at: task.ended_at,
            terminal_outcome: task.terminal_outcome,
            progress_summary: brief(&task.progress_summary),
            terminal_summary: brief(&task.terminal_summary),
            error: brief(&task.error),
            prompt: None,
            result: None,
        }
    }

    pub fn in_full(task: &Task) -> Self {
        let result =
            task.terminal_summary.as_deref().map(|result| first_chars(result, RESULT_CHARS));
        Self { prompt: Some(task.task.clone()), result, ..Self::of(task) }
    }
}

/// At most `count` characters, the last an ellipsis if there were more.
fn first_chars(text: &str, count: usize) -> String {
    match text.chars().nth(count) {
        Some(_) => text.chars().take(count - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

impl From<TaskStatus> for ListedStatus {
    fn from(status: TaskStatus) -> Self {
        match status {
            TaskStatus::Queued => Self::Queued,
            TaskStatus::Running => Self::Running,
            TaskStatus::Succeeded => Self::Completed,
            TaskStatus::Failed | TaskStatus::Lost => Self::Failed,
            TaskStatus::TimedOut => Self::TimedOut,
            TaskStatus::Cancelled => Self::Cancelled,
        }
    }
}

impl ListedStatuses {
    pub fn matching(&self) -> Vec<TaskStatus> {
        let wanted = match self {
            Self::One(status) => std::slice::from_ref(status),
            Self::Several(statuses) => statuses,
        };
        TaskStatus::ALL
            .iter()
            .copied()
            .filter(|status| wanted.contains(&(*status).into()))
            .collect()
    }
}
