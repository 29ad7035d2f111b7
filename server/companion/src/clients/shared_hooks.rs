//! The hooks of Claude Code, as far as Codex, Gemini CLI and Copilot CLI took them over.

use headway_model::outside::{Call, Event, MAIN_AGENT, Opening};
use serde_json::{Value, json};

use super::{Context, Heading, Milestone, Sources, text, tools, word};

pub fn heading(hook: &Value, sources: Sources) -> Heading {
    let is_main = agent(hook) == MAIN_AGENT;
    let detail = hook["source"].as_str().unwrap_or(word(&hook["reason"]));
    let (milestone, opening) = match (name(hook), detail) {
        _ if !is_main => (None, None),
        ("SessionStart", "compact") => (None, Some(Opening::AfterCompaction)),
        ("SessionStart", "clear") => (Some(Milestone::OpenedByClear), None),
        ("SessionStart", "resume") => (Some(Milestone::Switched), None),
        ("SessionStart", _) => (Some(Milestone::Opened), None),
        ("SessionEnd", "clear") => (Some(Milestone::Cleared), None),
        ("PostToolUse" | "PostToolUseFailure" | "AfterTool", _) => (None, Some(Opening::AfterTool)),
        ("Stop" | "AfterAgent", _) if hook["stop_hook_active"] != true => {
            let wants_self_check = hook["background_tasks"].get(0).is_none();
            (None, Some(Opening::AtEnd { wants_self_check }))
        }
        _ => (None, None),
    };
    Heading {
        conversation: word(&hook["session_id"]).to_owned(),
        folder: text(&hook["cwd"]),
        milestone,
        opening,
        sources: is_main.then_some(sources),
        ..Heading::default()
    }
}

pub fn events(hook: &Value, context: &Context) -> Vec<Event> {
    let agent = agent(hook);
    let event = match (name(hook), agent == MAIN_AGENT) {
        ("PreToolUse", _) => Event::ToolStarted(call(hook, context)),
        ("PostToolUseFailure", _) if hook["is_interrupt"] == true => return Vec::new(),
        ("PostToolUse" | "PostToolUseFailure" | "PermissionDenied", _) => {
            tools::ended(call(hook, context))
        }
        ("PermissionRequest", _) => {
            let here =
                Context { folder: hook["cwd"].as_str().unwrap_or(context.folder), ..*context };
            Event::Asked(tools::approval(call(hook, context), &hook["tool_input"], &here))
        }
        ("SubagentStart" | "UserPromptSubmit", false) => Event::SubagentStarted(agent.to_owned()),
        ("SubagentStop" | "Interrupt", false) => Event::SubagentEnded(agent.to_owned()),
        ("UserPromptSubmit", true) => Event::Prompted(text(&hook["prompt"])),
        ("Stop", true) => Event::Replied(text(&hook["last_assistant_message"])),
        ("Interrupt", true) => Event::Stopped,
        ("SessionEnd", true) => Event::Gone,
        _ => return Vec::new(),
    };
    vec![event]
}

/// A subagent's end, in a client that wakes the parent with its result.
pub fn subagent_ended(agent: &str, context: &Context) -> Vec<Event> {
    match context.tracker.has_subagent(agent) {
        true => vec![Event::Unsettled, Event::SubagentEnded(agent.to_owned())],
        false => Vec::new(),
    }
}

pub fn answer(hook: &Value, words: Option<&str>) -> Option<Value> {
    Some(match (name(hook), words?) {
        ("Stop" | "AfterAgent", words) => json!({ "decision": "block", "reason": words }),
        (event, words) => {
            json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": words } })
        }
    })
}

pub fn call(hook: &Value, context: &Context) -> Call {
    let name = word(&hook["tool_name"]);
    tools::call(agent(hook), &hook["tool_use_id"], name, &hook["tool_input"], context)
}

pub fn name(hook: &Value) -> &str {
    word(&hook["hook_event_name"])
}

pub fn agent(hook: &Value) -> &str {
    word(&hook["agent_id"])
}
