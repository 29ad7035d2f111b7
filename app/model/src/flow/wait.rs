//! The waits that the gateway acts on, and what it tells a controller when one is met.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Millis;
use crate::text::check_identifier;
use crate::vocabulary::vocabulary;
use crate::wire::{Error, json};

/// The last that a browser can show.
const LATEST_TIME: Millis = 8_640_000_000_000_000;
const MAX_NAME_BYTES: usize = 256;
const MAX_AWAITED_TASKS: usize = 1000;

/// Further fields are the controller's own notes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Wait {
    Timer { at: Millis },
    Event { name: String, timeout_at: Option<Millis> },
    Tasks { task_ids: Vec<String>, timeout_at: Option<Millis> },
}

vocabulary! {
    WakeReason { Timer = "timer", Event = "event", Tasks = "tasks", Timeout = "timeout" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wake {
    pub reason: WakeReason,
    pub at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, deserialize_with = "json::present", skip_serializing_if = "Option::is_none")]
    pub payload: Option<Value>,
}

impl Wait {
    /// `None` for a value that is the controller's own business.
    pub fn parse(value: &Value) -> Result<Option<Self>, Error> {
        if !matches!(value.get("kind").and_then(Value::as_str), Some("timer" | "event" | "tasks")) {
            return Ok(None);
        }
        let wait = Self::deserialize(value)
            .map_err(|fault| Error::invalid(format!("waitJson is a malformed wait: {fault}")))?;
        if let Some(at) = wait.deadline() {
            Error::check_range("the time in waitJson", at, 0..=LATEST_TIME)?;
        }
        match &wait {
            Self::Timer { .. } => {}
            Self::Event { name, .. } => Self::check_name("waitJson.name", name)?,
            Self::Tasks { task_ids, .. } => {
                Error::check_range(
                    "the length of waitJson.taskIds",
                    task_ids.len() as i64,
                    1..=MAX_AWAITED_TASKS as i64,
                )?;
            }
        }
        Ok(Some(wait))
    }

    pub fn check_name(field: &str, name: &str) -> Result<(), Error> {
        check_identifier(field, name, MAX_NAME_BYTES)
    }

    pub fn deadline(&self) -> Option<Millis> {
        match self {
            Self::Timer { at } => Some(*at),
            Self::Event { timeout_at, .. } | Self::Tasks { timeout_at, .. } => *timeout_at,
        }
    }

    /// The wake that the time alone brings about.
    pub fn due(&self, now: Millis) -> Option<Wake> {
        let reason = if matches!(self, Self::Timer { .. }) {
            WakeReason::Timer
        } else {
            WakeReason::Timeout
        };
        self.deadline().filter(|at| *at <= now).map(|_| Wake::new(reason, now))
    }
}

impl Wake {
    pub fn new(reason: WakeReason, at: Millis) -> Self {
        Self { reason, at, name: None, payload: None }
    }
}
