//! What a hook reads on stdin, and what that says of the work. Claude Code and Codex share the shape.

use std::collections::HashMap;

use headway_model::card::tool;
use headway_model::session::Activity;
use headway_model::wire::json;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{HookedClient, codex};

pub struct HookEvent {
    pub hook_event_name: String,
    pub session_id: String,
    pub cwd: Option<String>,
    pub agent_id: Option<String>,
    pub source: Option<String>,
    pub reason: Option<String>,
    pub(super) tool_name: String,
    pub(super) tool_input: Value,
    pub(super) tool_response: Value,
    notification_type: Option<String>,
    stop_hook_active: bool,
    has_background_tasks: bool,
    error: Option<String>,
    last_assistant_message: Option<String>,
}

impl HookEvent {
    /// Reads each field by itself, so that no field can lose the event. One that is too large, too
    /// deep or of another type counts as absent.
    pub fn parse(input: &[u8]) -> serde_json::Result<Self> {
        let input = String::from_utf8_lossy(input);
        let fields: HashMap<String, &RawValue> = serde_json::from_str(&input)?;
        let value = |name: &str| {
            fields.get(name).and_then(|field| json::parse(field.get()).ok()).unwrap_or_default()
        };
        let text = |name| value(name).as_str().map(str::to_owned);
        Ok(Self {
            hook_event_name: text("hook_event_name").unwrap_or_default(),
            session_id: text("session_id").unwrap_or_default(),
            cwd: text("cwd"),
            agent_id: text("agent_id"),
            source: text("source"),
            reason: text("reason"),
            tool_name: text("tool_name").unwrap_or_default(),
            tool_input: value("tool_input"),
            tool_response: value("tool_response"),
            notification_type: text("notification_type"),
            stop_hook_active: value("stop_hook_active") == true,
            has_background_tasks: value("background_tasks").get(0).is_some(),
            error: text("error"),
            last_assistant_message: text("last_assistant_message"),
        })
    }

    /// `None` for an event that says nothing of the work.
    pub fn activity(&self, client: HookedClient, has_self_check: bool) -> Option<Activity> {
        let is_subagent = self.is_subagent();
        let detail =
            self.notification_type.as_deref().or(self.source.as_deref()).or(self.reason.as_deref());
        Some(match (self.hook_event_name.as_str(), detail) {
            ("PermissionRequest", _) => {
                Activity::Waiting { reason: Some(self.request()), is_subagent }
            }
            ("PreToolUse", _) if self.tool_name == codex::QUESTION_TOOL => {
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
            ("Stop", _) => Activity::Answered {
                can_continue: !self.stop_hook_active,
                wants_self_check: has_self_check && !self.has_background_tasks,
            },
            ("Notification", Some("idle_prompt")) => {
                Activity::Answered { can_continue: false, wants_self_check: false }
            }
            ("StopFailure", _) => Activity::Failed {
                reason: self
                    .last_assistant_message
                    .clone()
                    .or(self.error.as_ref().map(|error| error.replace('_', " "))),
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
            "AskUserQuestion" | codex::QUESTION_TOOL => "Has a question".to_owned(),
            "" => "Asks for permission".to_owned(),
            tool => format!("Asks to use {tool}"),
        }
    }
}
