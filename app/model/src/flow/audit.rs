//! What looks wrong in the records of tasks and flows. Thresholds are inclusive.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DeliveryStatus, Flow, FlowStatus, NotifyPolicy, SyncMode, Task, TaskStatus};
use crate::text::shorten;
use crate::vocabulary::vocabulary;
use crate::{MINUTE, Millis};

const STALE_QUEUED: Millis = 10 * MINUTE;
const STALE: Millis = 30 * MINUTE;
const CANCEL_STUCK: Millis = 5 * MINUTE;
const ABRIDGED_BYTES: usize = 200;

vocabulary! {
    /// Errors sort first.
    Severity { Error = "error", Warn = "warn" }
    Subject { Task = "task", Flow = "task_flow" }
    Code {
        StaleQueued = "stale_queued", StaleRunning = "stale_running", Lost = "lost",
        DeliveryFailed = "delivery_failed", MissingCleanup = "missing_cleanup",
        InconsistentTimestamps = "inconsistent_timestamps", RestoreFailed = "restore_failed",
        StaleWaiting = "stale_waiting", StaleBlocked = "stale_blocked",
        CancelStuck = "cancel_stuck", MissingLinkedTasks = "missing_linked_tasks",
        BlockedTaskMissing = "blocked_task_missing",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub kind: Subject,
    pub severity: Severity,
    pub code: Code,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_ms: Option<Millis>,
    pub status: String,
    /// The record's id.
    pub token: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<Flow>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub total: usize,
    pub warnings: usize,
    pub errors: usize,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub by_code: BTreeMap<Code, usize>,
}

/// The totals of tasks, and those of flows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditSummary {
    #[serde(flatten)]
    pub tasks: Totals,
    pub task_flows: Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub combined: Option<Totals>,
}

/// A check: its code, the age that it reports, whether it fails, and how badly.
type Check = (Code, Option<Millis>, bool, Severity);

pub fn of_task(task: &Task, now: Millis) -> Vec<Finding> {
    use Severity::{Error, Warn};
    let (status, age) = (task.status, now - task.updated_at());
    let is_overdue = task.cleanup_after.is_none_or(|at| at <= now);
    let has_failed_delivery = task.delivery_status == DeliveryStatus::Failed
        && task.notify_policy != NotifyPolicy::Silent;
    let checks: [Check; 6] = [
        (Code::StaleQueued, Some(age), status == TaskStatus::Queued && age >= STALE_QUEUED, Warn),
        (Code::StaleRunning, Some(age), status == TaskStatus::Running && age >= STALE, Error),
        (Code::Lost, Some(age), status == TaskStatus::Lost, if is_overdue { Error } else { Warn }),
        (Code::DeliveryFailed, Some(age), has_failed_delivery, Warn),
        (
            Code::MissingCleanup,
            Some(age),
            !status.is_active() && status != TaskStatus::Lost && task.cleanup_after.is_none(),
            Warn,
        ),
        (
            Code::InconsistentTimestamps,
            None,
            is_out_of_order([Some(task.created_at), task.started_at, task.ended_at]),
            Warn,
        ),
    ];
    failures(&checks, Subject::Task, &task.task_id, status.as_str())
        .map(|finding| Finding { task: Some(task.clone()), ..finding })
        .collect()
}

pub fn of_flow(flow: &Flow, children: &[Task], now: Millis) -> Vec<Finding> {
    use Severity::{Error, Warn};
    let (status, age) = (flow.status, now - flow.updated_at);
    let is_stale = |wanted| status == wanted && age >= STALE && !flow.is_terminal();
    let has_recent_report = children.iter().any(|child| now - child.updated_at() < STALE);
    let is_due_later =
        flow.armed_wait().and_then(|wait| wait.deadline()).is_some_and(|at| at > now);
    let cancel_age = flow.cancel_requested_at.map(|at| now - at);
    let is_cancel_stuck = flow.is_cancelling()
        && cancel_age >= Some(CANCEL_STUCK)
        && !children.iter().any(|child| child.status.is_active());
    let has_reason_to_rest = flow.wait_json.as_ref().is_some_and(|wait| !wait.is_null())
        || flow.blocked_task_id.is_some()
        || flow.blocked_summary.is_some();
    let is_unlinked = flow.sync_mode == SyncMode::Managed
        && [FlowStatus::Running, FlowStatus::Waiting, FlowStatus::Blocked]
            .into_iter()
            .any(is_stale)
        && children.is_empty()
        && !has_reason_to_rest;
    let is_blocker_missing = flow.ended_at.is_none()
        && flow
            .blocked_task_id
            .as_ref()
            .is_some_and(|id| children.iter().all(|child| child.task_id != *id));
    let checks: [Check; 7] = [
        (Code::StaleRunning, Some(age), is_stale(FlowStatus::Running) && !has_recent_report, Error),
        (Code::StaleWaiting, Some(age), is_stale(FlowStatus::Waiting) && !is_due_later, Warn),
        (Code::StaleBlocked, Some(age), is_stale(FlowStatus::Blocked), Warn),
        (Code::CancelStuck, cancel_age, is_cancel_stuck, Warn),
        (
            Code::MissingLinkedTasks,
            Some(age),
            is_unlinked,
            if status == FlowStatus::Running { Error } else { Warn },
        ),
        (Code::BlockedTaskMissing, Some(age), is_blocker_missing, Warn),
        (
            Code::InconsistentTimestamps,
            None,
            is_out_of_order([Some(flow.created_at), Some(flow.updated_at), flow.ended_at]),
            Warn,
        ),
    ];
    failures(&checks, Subject::Flow, &flow.flow_id, status.as_str())
        .map(|finding| Finding { flow: Some(flow.clone()), ..finding })
        .collect()
}

pub fn of_unreadable_flow(flow_id: &str, fault: &str) -> Finding {
    let finding = Finding::new(Subject::Flow, Severity::Error, Code::RestoreFailed, flow_id, "n/a");
    Finding { detail: format!("{}: {fault}", finding.detail), ..finding }
}

pub fn sort(findings: &mut [Finding]) {
    let created_at = |finding: &Finding| {
        finding
            .task
            .as_ref()
            .map(|task| task.created_at)
            .or(finding.flow.as_ref().map(|flow| flow.created_at))
    };
    findings
        .sort_by_key(|finding| (finding.severity, Reverse(finding.age_ms), created_at(finding)));
}

fn failures<'a>(
    checks: &'a [Check],
    kind: Subject,
    id: &'a str,
    status: &'a str,
) -> impl Iterator<Item = Finding> + 'a {
    checks.iter().filter(|(_, _, fails, _)| *fails).map(move |&(code, age_ms, _, severity)| {
        Finding { age_ms, ..Finding::new(kind, severity, code, id, status) }
    })
}

fn is_out_of_order(times: [Option<Millis>; 3]) -> bool {
    !times.into_iter().flatten().is_sorted()
}

impl Finding {
    /// Leaves of its record only what tells it from others.
    pub fn abridge(&mut self) {
        let cut = |text: &mut String| *text = shorten(text, ABRIDGED_BYTES);
        if let Some(flow) = &mut self.flow {
            (flow.state_json, flow.wait_json, flow.wake) = (None, None, None);
            std::iter::once(&mut flow.goal).chain(&mut flow.blocked_summary).for_each(cut);
        }
        if let Some(task) = &mut self.task {
            task.detail = None;
            let texts = [&mut task.error, &mut task.progress_summary, &mut task.terminal_summary];
            texts.into_iter().flatten().chain([&mut task.task]).for_each(cut);
        }
    }

    fn new(kind: Subject, severity: Severity, code: Code, id: &str, status: &str) -> Self {
        let (detail, status, token) = (code.detail().to_owned(), status.to_owned(), id.to_owned());
        Self { kind, severity, code, detail, age_ms: None, status, token, task: None, flow: None }
    }
}

impl AuditSummary {
    pub fn of(findings: &[Finding]) -> Self {
        let of_kind = |kind| {
            let codes = Code::ALL.iter().copied().filter(|code| code.applies_to(kind));
            Totals::of(findings.iter().filter(|finding| finding.kind == kind), codes)
        };
        Self {
            tasks: of_kind(Subject::Task),
            task_flows: of_kind(Subject::Flow),
            combined: Some(Totals::of(findings.iter(), [].into_iter())),
        }
    }
}

impl Totals {
    fn of<'a>(
        findings: impl Iterator<Item = &'a Finding> + Clone,
        codes: impl Iterator<Item = Code>,
    ) -> Self {
        let total = findings.clone().count();
        let errors = findings.clone().filter(|finding| finding.severity == Severity::Error).count();
        let by_code = codes
            .map(|code| (code, findings.clone().filter(|finding| finding.code == code).count()))
            .collect();
        Self { total, warnings: total - errors, errors, by_code }
    }
}

impl Code {
    fn applies_to(self, kind: Subject) -> bool {
        match self {
            Self::StaleRunning | Self::InconsistentTimestamps => true,
            Self::StaleQueued | Self::Lost | Self::DeliveryFailed | Self::MissingCleanup => {
                kind == Subject::Task
            }
            _ => kind == Subject::Flow,
        }
    }

    fn detail(self) -> &'static str {
        match self {
            Self::StaleQueued => "Queued, and no worker has started it",
            Self::StaleRunning => "Running, with no recent sign of progress",
            Self::Lost => "Whatever was running it is gone",
            Self::DeliveryFailed => "Its result did not reach the requester",
            Self::MissingCleanup => "Ended, with no date for its deletion",
            Self::InconsistentTimestamps => "Its times are out of order",
            Self::RestoreFailed => "The stored flow cannot be read",
            Self::StaleWaiting => "Waiting, with no timer or timeout ahead",
            Self::StaleBlocked => "Blocked, and nobody has resumed it",
            Self::CancelStuck => "A cancel was asked for and has not completed",
            Self::MissingLinkedTasks => "Open, with no task, wait or blocker",
            Self::BlockedTaskMissing => "Blocked on a task that is not one of its own",
        }
    }
}
