//! One message of a transcript, as it is stored and as it crosses the wire.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Millis;
use crate::flow::{MAX_VALUE_DEPTH, depth};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// Its place in the transcript, from 1. Absent while it waits for the run to take it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<i64>,
    pub timestamp: Millis,
    /// The run that wrote it; for a user's message, its idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Body {
    User {
        content: String,
        /// The key of the subagent whose result this is.
        #[serde(skip_serializing_if = "Option::is_none")]
        from_subagent: Option<String>,
    },
    Assistant {
        content: Vec<Part>,
        stop_reason: StopReason,
    },
    ToolResult {
        content: Vec<Part>,
        tool_call_id: String,
        tool_name: String,
        is_error: bool,
    },
    /// A marker for people; the model never sees it.
    System {
        content: Vec<Part>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Part {
    Text { text: String },
    ToolCall(ToolCall),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object; or, if the model's arguments did not parse or nest too deeply, their text.
    #[serde(deserialize_with = "shallow_arguments")]
    pub arguments: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    Stop,
    ToolUse,
    /// The model's output limit cut the reply off.
    Length,
    /// The run was stopped or failed, or is still writing this.
    Incomplete,
}

impl ToolCall {
    pub fn new(id: String, name: String, arguments: Value) -> Self {
        Self { id, name, arguments: shallow(arguments) }
    }
}

/// Clients could not parse the frames around a deeper value.
fn shallow(arguments: Value) -> Value {
    if depth(&arguments) > MAX_VALUE_DEPTH { arguments.to_string().into() } else { arguments }
}

fn shallow_arguments<'de, D: Deserializer<'de>>(stored: D) -> Result<Value, D::Error> {
    Value::deserialize(stored).map(shallow)
}

impl Message {
    pub fn new(body: Body, run_id: Option<String>, now: Millis) -> Self {
        Self { seq: None, timestamp: now, run_id, body }
    }
}

impl Body {
    pub fn user(content: String) -> Self {
        Self::User { content, from_subagent: None }
    }

    pub fn assistant(text: String, calls: Vec<ToolCall>, stop_reason: StopReason) -> Self {
        let text = (!text.is_empty()).then_some(Part::Text { text });
        Self::Assistant {
            content: text.into_iter().chain(calls.into_iter().map(Part::ToolCall)).collect(),
            stop_reason,
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let typed = match self {
            Self::User { content, .. } => Some(content.as_str()),
            _ => None,
        };
        typed.into_iter().chain(self.parts().iter().filter_map(|part| match part {
            Part::Text { text } => Some(text.as_str()),
            Part::ToolCall(_) => None,
        }))
    }

    pub fn text(&self) -> String {
        self.texts().collect::<Vec<_>>().join("\n")
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts().iter().filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            Part::Text { .. } => None,
        })
    }

    fn parts(&self) -> &[Part] {
        match self {
            Self::User { .. } => &[],
            Self::Assistant { content, .. }
            | Self::ToolResult { content, .. }
            | Self::System { content } => content,
        }
    }
}
