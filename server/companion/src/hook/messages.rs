//! What crosses the companion's socket. A hook may be newer than the companion that it finds, so
//! a field that is added needs a default.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clients::Heading;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Hook(Box<HookCall>),
    /// Which session a card goes to that the asking MCP server is about to write.
    Card {
        /// The session of the conversation that the call names, if it does.
        conversation: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct HookCall {
    pub client: String,
    pub heading: Heading,
    pub event: Value,
    pub target: Target,
    pub name: GivenName,
    pub sends_text: bool,
    pub has_self_check: bool,
    #[serde(default)]
    pub takes_orders: bool,
}

/// The gateway as one terminal names it. What is absent is found in the state directory.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub url: Option<String>,
    pub token: Option<String>,
}

/// The session that the user chose for a conversation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GivenName {
    pub session: Option<String>,
    pub agent: Option<String>,
    /// It comes from variables, which a daemon has from whichever terminal started it.
    pub is_inherited: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    /// For the agent.
    pub words: Option<String>,
    /// For the user.
    pub warning: Option<String>,
    pub session: Option<String>,
    pub agent: Option<String>,
    /// The card is a subagent's.
    pub is_subagent: bool,
    /// For the client, in place of what the hook would print.
    pub output: Option<Value>,
    /// Another response will follow, whenever there is an order.
    pub is_held: bool,
}
