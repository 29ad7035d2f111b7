//! Following a session's card in a chat app.

use super::{params, results};
use crate::channel::Channel;

params! {
    Follow { session_key: String, channel: Channel, to: String; agent_id: String }
    Unfollow { session_key: String, channel: Channel, to: String; agent_id: String }
}

results! {
    /// `changed` is false if it was so already.
    Following { ok: bool, following: bool, changed: bool }
}

/// Every field is optional, since OpenClaw's gateway describes its channels with others.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChannelHealth {
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}
