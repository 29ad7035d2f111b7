//! Scheduled jobs.

use super::{params, results};
use crate::Millis;
use crate::schedule::{Delivery, FailureAlert, Job, JobRun, Payload, Schedule};
use crate::vocabulary::vocabulary;

vocabulary! {
    RunMode { Force = "force", Due = "due" }
    NotStarted { NotDue = "not-due", AlreadyRunning = "already-running" }
}

params! {
    /// A new job needs `name`, `schedule` and `payload`; an update changes what it names.
    #[derive(Default)]
    JobFields {
        ; name: String, enabled: bool, schedule: Schedule, session_target: String, agent_id: String,
        payload: Payload, delivery: Delivery, failure_alert: FailureAlert, delete_after_run: bool
    }
    #[derive(Default)]
    ListJobs { ; include_disabled: bool }
    GetJob { id: String }
    UpdateJob { id: String, patch: JobFields }
    RemoveJob { id: String }
    RunJob { id: String; mode: RunMode }
    ListJobRuns { id: String; limit: i64, run_id: String }
    GetCronStatus {}
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct AddJob(pub JobFields);

results! {
    JobList { jobs: Vec<Job>, total: usize }
    RemovedJob { ok: bool, removed: bool }
    StartedJob { ok: bool, enqueued: bool; run_id: String, ran: bool, reason: NotStarted }
    JobRuns { entries: Vec<JobRun> }
    /// `failureAlert` is the route of the configuration, if it has one.
    CronStatus {
        enabled: bool, jobs: usize, next_wake_at_ms: Option<Millis>;
        failure_alert: crate::schedule::AlertSettings
    }
}
