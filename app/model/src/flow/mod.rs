//! Task Flow: the record of a piece of multi-step work, and of the tasks that it is made of.

pub mod audit;
mod gate_answers;
mod step_result;
mod summary;
mod task;
#[cfg(test)]
mod tests;
mod transitions;
mod wait;

pub use gate_answers::GateAnswer;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use step_result::StepResult;
pub use summary::{FlowEntry, TaskSummary};
pub use task::*;
pub use transitions::{Blocker, MISSING_BLOCKER_GRACE, Patch, Refusal, Transition};
pub use wait::{Wait, Wake, WakeReason};

use crate::channel::Chat;
use crate::vocabulary::vocabulary;
use crate::wire::{Error, json};
use crate::{DAY, Millis};

/// How long an ended flow or task is kept.
pub const RETENTION: Millis = 7 * DAY;
/// The controller of the flows that pipelines run as.
pub const PIPELINE_CONTROLLER: &str = "core/pipeline";
pub const MAX_VALUE_BYTES: usize = 1 << 20;
/// Leaves room for the frames around a value, within the 128 levels that clients parse.
pub const MAX_VALUE_DEPTH: usize = 100;

vocabulary! {
    FlowStatus {
        Queued = "queued", Running = "running", Waiting = "waiting", Blocked = "blocked",
        Succeeded = "succeeded", Failed = "failed", Cancelled = "cancelled", Lost = "lost",
    }
    SyncMode { Managed = "managed", TaskMirrored = "task_mirrored" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flow {
    pub flow_id: String,
    pub sync_mode: SyncMode,
    pub owner_key: String,
    pub revision: i64,
    pub status: FlowStatus,
    pub notify_policy: NotifyPolicy,
    pub goal: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester_origin: Option<RequesterOrigin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_step: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_summary: Option<String>,
    /// `Some(Value::Null)` is a stored null; `None` was never set.
    #[serde(default, deserialize_with = "json::present", skip_serializing_if = "Option::is_none")]
    pub state_json: Option<Value>,
    #[serde(default, deserialize_with = "json::present", skip_serializing_if = "Option::is_none")]
    pub wait_json: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wake: Option<Wake>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_requested_at: Option<Millis>,
    pub created_at: Millis,
    pub updated_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Millis>,
}

/// The chat that asked for the work, and that hears of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequesterOrigin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
    /// A number on some channels, a string on others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<Value>,
}

impl RequesterOrigin {
    /// `None` if it names no chat.
    pub fn chat(&self) -> Option<Result<Chat, Error>> {
        let (channel, to) = self.channel.as_ref().zip(self.to.as_ref())?;
        let thread = self
            .thread_id
            .as_ref()
            .map(|id| format!(":topic:{}", id.to_string().trim_matches('"')));
        Some(channel.parse().and_then(|channel| {
            Chat::parse(
                channel,
                &format!("{to}{}", thread.filter(|_| !to.contains(":topic:")).unwrap_or_default()),
            )
        }))
    }
}

impl Flow {
    /// A queued flow, managed if it has a controller.
    pub fn new(
        flow_id: String,
        owner_key: String,
        controller_id: Option<String>,
        goal: String,
        now: Millis,
    ) -> Self {
        Self {
            flow_id,
            sync_mode: if controller_id.is_some() {
                SyncMode::Managed
            } else {
                SyncMode::TaskMirrored
            },
            owner_key,
            revision: 0,
            status: FlowStatus::Queued,
            notify_policy: NotifyPolicy::DoneOnly,
            goal,
            requester_origin: None,
            controller_id,
            current_step: None,
            blocked_task_id: None,
            blocked_summary: None,
            state_json: None,
            wait_json: None,
            wake: None,
            cancel_requested_at: None,
            created_at: now,
            updated_at: now,
            ended_at: None,
        }
    }

    pub fn is_terminal(&self) -> bool {
        match self.status {
            FlowStatus::Queued | FlowStatus::Running | FlowStatus::Waiting => false,
            FlowStatus::Blocked => self.ended_at.is_some(),
            FlowStatus::Succeeded
            | FlowStatus::Failed
            | FlowStatus::Cancelled
            | FlowStatus::Lost => true,
        }
    }

    /// Open, with a cancel intent.
    pub fn is_cancelling(&self) -> bool {
        self.cancel_requested_at.is_some() && !self.is_terminal()
    }

    /// The status as people should read it.
    pub fn status_word(&self) -> String {
        format!("{}{}", self.status, if self.is_cancelling() { ", cancelling" } else { "" })
    }

    /// The id and the prompt of the gate or input that a pipeline waits at.
    pub fn gate(&self) -> Option<(String, String)> {
        let wait = self.wait_json.as_ref().filter(|_| self.is_pipeline())?;
        Some((wait["approvalId"].as_str()?.to_owned(), wait["prompt"].as_str()?.to_owned()))
    }

    pub fn waits_for_input(&self) -> bool {
        self.gate().and(self.wait_json.as_ref()).is_some_and(|wait| wait["kind"] == "input")
    }

    pub fn is_pipeline(&self) -> bool {
        self.controller_id.as_deref() == Some(PIPELINE_CONTROLLER)
    }
}

/// Refuses a state, wait or payload that is too large or too deep.
pub fn check_value(field: &str, value: Option<&Value>) -> Result<(), Error> {
    let Some(value) = value else { return Ok(()) };
    if json::encode(value).len() > MAX_VALUE_BYTES {
        return Err(Error::invalid(format!("{field} exceeds {MAX_VALUE_BYTES} bytes of JSON")));
    }
    if depth(value) > MAX_VALUE_DEPTH {
        return Err(Error::invalid(format!("{field} is nested more than {MAX_VALUE_DEPTH} deep")));
    }
    Ok(())
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
