//! Scheduled jobs, and the log of their runs.

mod failures;

pub use failures::{BEFORE_OUTPUT, MAX_CONSECUTIVE_ERRORS, Route};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Millis;
use crate::channel::Channel;
use crate::time::exact_duration;
use crate::vocabulary::vocabulary;
use crate::wire::methods::{params, results};

vocabulary! {
    DeliveryMode { Announce = "announce", Webhook = "webhook", None = "none" }
    RunStatus { Ok = "ok", Error = "error", Skipped = "skipped" }
    /// `Unknown` lasts while a delivery or a pipeline's gate is open.
    Completion { Succeeded = "succeeded", Failed = "failed", Unknown = "unknown" }
    Arrival {
        Pending = "pending", Delivered = "delivered", NotDelivered = "not-delivered",
        NotRequested = "not-requested"
    }
    JobStatus {
        Disabled = "disabled", Running = "running", Ok = "ok", Error = "error", Skipped = "skipped",
        Idle = "idle"
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "kind",
    rename_all = "camelCase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Schedule {
    Cron {
        expr: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        tz: Option<String>,
    },
    Every {
        every_ms: Millis,
    },
    At {
        at: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payload {
    #[serde(flatten)]
    pub work: Work,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", deny_unknown_fields)]
pub enum Work {
    AgentTurn {
        message: String,
    },
    Command {
        command: String,
    },
    Pipeline {
        file: String,
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        args: Map<String, Value>,
    },
}

/// `false` switches a job's alerts off.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum FailureAlert {
    Switch(bool),
    Settings(AlertSettings),
}

params! {
    #[derive(PartialEq)]
    Delivery {
        mode: DeliveryMode;
        channel: Channel, to: String, failure_destination: AlertSettings
    }
    #[derive(Default, PartialEq)]
    AlertSettings {
        ; mode: DeliveryMode, channel: Channel, to: String, after: u32, cooldown_ms: Millis
    }
}

results! {
    Job {
        id: String, name: String, enabled: bool, created_at_ms: Millis, updated_at_ms: Millis,
        schedule: Schedule, session_target: String, payload: Payload, state: JobState;
        agent_id: String, delivery: Delivery, failure_alert: FailureAlert, delete_after_run: bool,
        /// Filled in when it is read.
        status: JobStatus
    }
    #[derive(Default)]
    JobState {
        ; next_run_at_ms: Millis, running_at_ms: Millis, running: Running, last_run_at_ms: Millis,
        last_run_status: RunStatus, last_error: String, consecutive_errors: u32,
        auto_disabled: AutoDisabled, last_alert: Alerted,
        /// It stays until a result arrives again, or the job gets another destination.
        last_delivery_error: String
    }
    Running { run_id: String, task_id: String, is_manual: bool }
    AutoDisabled { reason: String, at_ms: Millis }
    Alerted { cause: String, at_ms: Millis }
    JobRun {
        job_id: String, run_id: String, ts: Millis, run_at_ms: Millis, duration_ms: Millis,
        status: RunStatus, completion_status: Completion;
        summary: String, error: String, delivery_status: Arrival, delivery_error: String,
        task_id: String, flow_id: String
    }
}

impl Job {
    pub fn current_status(&self) -> JobStatus {
        match self.state.last_run_status {
            _ if self.state.running.is_some() => JobStatus::Running,
            _ if !self.enabled => JobStatus::Disabled,
            _ if self.state.last_delivery_error.is_some() => JobStatus::Error,
            Some(RunStatus::Ok) => JobStatus::Ok,
            Some(RunStatus::Error) => JobStatus::Error,
            Some(RunStatus::Skipped) => JobStatus::Skipped,
            None => JobStatus::Idle,
        }
    }

    pub fn with_status(self) -> Self {
        Self { status: Some(self.current_status()), ..self }
    }

    pub fn is_one_shot(&self) -> bool {
        matches!(self.schedule, Schedule::At { .. })
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Cron { expr, tz: Some(zone) } => write!(f, "{expr} ({zone})"),
            Self::Cron { expr, tz: None } => f.write_str(expr),
            Self::Every { every_ms } => write!(f, "every {}", exact_duration(*every_ms)),
            Self::At { at } => write!(f, "at {at}"),
        }
    }
}
