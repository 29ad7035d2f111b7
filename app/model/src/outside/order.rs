//! What a person wants of a coding agent, on its way from the gateway to the agent's machine.

use serde::{Deserialize, Serialize};

use crate::chat::Resolution;

/// Clients cut longer words from a hook short.
pub const MAX_AGENT_MESSAGE_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: String,
    #[serde(flatten)]
    pub wish: Wish,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Wish {
    Answer { request_id: String, resolution: Resolution },
    Message { text: String },
    Stop { job_id: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OrderResult {
    pub id: String,
    /// Absent if the client has taken it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// What a conversation that takes orders could do with one now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Control {
    pub can_message: bool,
    pub can_stop: bool,
}
