//! The coding agents that people run themselves. Each file holds all that is particular to one.

mod claude;
mod codex;
mod cursor;
mod gemini;
mod opencode;
pub mod process;

use std::path::PathBuf;

use anyhow::{Context, Result};
use headway_model::card::tool;
use headway_model::session::{Activity, PlanChange};
use serde::Deserialize;
use serde_json::Value;

/// The name of our entry in every client's configuration.
pub const SERVER_NAME: &str = "headway";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Cursor,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum HookedClient {
    Claude,
    Codex,
}

/// How a client starts `headway mcp`.
pub struct Launch {
    pub program: String,
    pub arguments: Vec<String>,
    /// `HEADWAY_TOKEN` is in use. Some clients pass it on only if the entry names it.
    pub names_token: bool,
}

pub struct Setup {
    pub title: &'static str,
    pub server_file: PathBuf,
    /// The keys that lead to the file's table of servers.
    pub servers_path: &'static [&'static str],
    pub server: Value,
    pub hooks: Option<Hooks>,
    /// What the user still has to do.
    pub advice: &'static [&'static str],
}

pub struct Hooks {
    pub client: HookedClient,
    pub file: PathBuf,
    /// Each with the tools that it is limited to, if any.
    pub events: &'static [(&'static str, Option<&'static str>)],
}

/// What a hook reads on stdin. Claude Code and Codex share the shape.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HookEvent {
    pub hook_event_name: String,
    pub session_id: String,
    pub cwd: Option<String>,
    pub agent_id: Option<String>,
    pub source: Option<String>,
    pub reason: Option<String>,
    tool_name: String,
    tool_input: Value,
    tool_response: Value,
    notification_type: Option<String>,
    stop_hook_active: bool,
    background_tasks: Value,
    error: Value,
    last_assistant_message: Option<String>,
}

impl Client {
    pub fn setup(self, launch: &Launch) -> Result<Setup> {
        match self {
            Self::Claude => claude::setup(launch),
            Self::Codex => codex::setup(launch),
            Self::Gemini => gemini::setup(launch),
            Self::Opencode => opencode::setup(launch),
            Self::Cursor => cursor::setup(launch),
        }
    }
}

impl HookedClient {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    /// The name of the session that follows one of its conversations.
    pub fn session(self, conversation_id: &str) -> String {
        format!("{}:{conversation_id}", self.name())
    }

    fn plan_change(self, event: &HookEvent) -> Option<PlanChange> {
        match self {
            Self::Claude => claude::plan_change(event),
            Self::Codex => codex::plan_change(event),
        }
    }
}

impl HookEvent {
    /// `None` for an event that says nothing of the work.
    pub fn activity(&self, client: HookedClient, has_self_check: bool) -> Option<Activity> {
        let is_subagent = self.is_subagent();
        let detail =
            self.notification_type.as_deref().or(self.source.as_deref()).or(self.reason.as_deref());
        Some(match (self.hook_event_name.as_str(), detail) {
            ("PermissionRequest", _) => {
                Activity::Waiting { reason: Some(self.request()), is_subagent }
            }
            ("Notification", Some("permission_prompt" | "elicitation_dialog")) => {
                Activity::Waiting { reason: None, is_subagent }
            }
            ("PostToolUse" | "PostToolUseFailure", _) if is_subagent => Activity::SubagentToolUsed,
            ("SubagentStop", _) => Activity::SubagentEnded,
            _ if is_subagent => return None,
            ("PostToolUse", _) => Activity::ToolUsed {
                plan: client.plan_change(self),
                is_card_write: self.is_card_tool(),
            },
            ("PostToolUseFailure", _) => Activity::ToolUsed { plan: None, is_card_write: false },
            ("SessionStart", Some("compact")) => Activity::Compacted,
            ("SessionStart", _) => Activity::Opened,
            ("UserPromptSubmit", _) => Activity::Prompted,
            ("Stop", _) => {
                let has_handed_off =
                    self.background_tasks.as_array().is_some_and(|tasks| !tasks.is_empty());
                Activity::Answered {
                    can_continue: !self.stop_hook_active,
                    wants_self_check: has_self_check && !has_handed_off,
                }
            }
            ("Notification", Some("idle_prompt")) => {
                Activity::Answered { can_continue: false, wants_self_check: false }
            }
            ("StopFailure", _) => Activity::Failed {
                reason: self
                    .last_assistant_message
                    .clone()
                    .or(self.error.as_str().map(|error| error.replace('_', " "))),
            },
            ("SessionEnd", Some("clear")) => Activity::Cleared,
            ("Interrupt" | "SessionEnd", _) => Activity::Stopped,
            _ => return None,
        })
    }

    pub fn is_subagent(&self) -> bool {
        self.agent_id.as_ref().is_some_and(|id| !id.is_empty())
    }

    pub fn is_card_tool(&self) -> bool {
        self.tool_name.ends_with(tool::NAME)
    }

    /// Names the tool alone: its input may hold a secret, and the reason reaches every reader.
    fn request(&self) -> String {
        match self.tool_name.as_str() {
            "AskUserQuestion" => "Has a question".to_owned(),
            "" => "Asks for permission".to_owned(),
            tool => format!("Asks to use {tool}"),
        }
    }
}

/// The folder that `variable` names, else `usual` in the home directory.
fn folder(variable: &str, usual: &str) -> Result<PathBuf> {
    std::env::var_os(variable)
        .filter(|path| !path.is_empty())
        .map_or_else(|| in_home(usual), |path| Ok(path.into()))
}

fn in_home(path: &str) -> Result<PathBuf> {
    Ok(std::env::home_dir().context("there is no home directory")?.join(path))
}
