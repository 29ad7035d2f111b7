//! The gateway itself, and its tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ChannelHealth, params, results};
use crate::Millis;
use crate::address::home_agent;

/// Unlike other params, these ignore unknown fields.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetHealth {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Health {
    pub ok: bool,
    pub ts: Millis,
    pub duration_ms: Millis,
    pub agents: Vec<AgentHealth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_agent_id: Option<String>,
    /// Absent from the handshake's snapshot, which never waits for the database.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sessions: Option<SessionCount>,
    pub channels: BTreeMap<String, ChannelHealth>,
    /// Tools that the configuration has switched off.
    pub disabled_tools: Vec<String>,
    /// All of its work is made up.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_demo: bool,
}

params! {
    ListAgents {}

    InvokeTool { name: String, session_key: String; agent_id: String, args: Value }
}

results! {
    AgentHealth { agent_id: String }

    AgentList { agents: Vec<AgentInfo>; default_id: String }

    AgentInfo { id: String; acp: bool, model: String, utility_model: String, workspace: String }

    SessionCount { count: i64 }

    InvokedTool { ok: bool, tool_name: String; output: Value, error: ToolFailure }

    ToolFailure { code: String, message: String }
}

impl Health {
    pub fn home_agent(&self) -> &str {
        home_agent(
            self.default_agent_id.as_deref(),
            self.agents.iter().map(|agent| agent.agent_id.as_str()),
        )
    }
}

params! {
    ReloadConfig {}
}

results! {
    /// Both lists name top-level keys of the file.
    Reloaded { applied: Vec<String>, needs_restart: Vec<String>; file: String }
}

impl std::fmt::Display for Reloaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.file, self.applied.join(", ")) {
            (None, _) => write!(f, "There is no headway.toml, so the defaults stay.")?,
            (Some(file), keys) if keys.is_empty() => {
                write!(f, "Read {file}, and applied nothing new.")?
            }
            (Some(file), keys) => write!(f, "Read {file}, and applied: {keys}.")?,
        }
        match self.needs_restart.join(", ") {
            keys if keys.is_empty() => Ok(()),
            keys => write!(f, " These need a restart: {keys}."),
        }
    }
}
