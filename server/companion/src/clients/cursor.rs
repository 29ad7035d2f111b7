//! Cursor, as its documentation describes it. No event says that a dialog is open.
//!
//! The hooks that run before a tool call are left out: their answer is a permission, and Headway
//! must neither give nor withhold one.

use anyhow::Result;
use headway_model::outside::{Call, Event, MAIN_AGENT, Opening};
use serde_json::{Value, json};

use super::setup::{Edit, HOOK_TIMEOUT_SECONDS, Launch, Setup, in_home, same_for_each};
use super::shared_hooks::{self, name};
use super::{Client, Context, Heading, Milestone, Sign, text, tools, word};

pub const CLIENT: Client = Client {
    name: "cursor",
    title: "Cursor",
    programs: &["cursor", "cursor-agent"],
    setup,
    heading,
    read,
    answer,
    transcript_words: &[],
    conversation_variable: None,
    doubt: Some("At work, or at a dialog: Cursor does not say which"),
};

const EVENTS: &str = "sessionStart beforeSubmitPrompt postToolUse postToolUseFailure afterAgentResponse stop sessionEnd";

fn setup(launch: &Launch) -> Result<Setup> {
    let home = in_home(".cursor")?;
    let mut entry = launch.server();
    if launch.names_token {
        entry["env"] = json!({ "HEADWAY_TOKEN": "${env:HEADWAY_TOKEN}" });
    }
    let hook = json!({ "command": launch.hook_command()?, "timeout": HOOK_TIMEOUT_SECONDS });
    Ok(Setup {
        edits: vec![
            (home.join("mcp.json"), Edit::Server { keys: &["mcpServers"], entry }),
            (home.join("hooks.json"), Edit::Version(1)),
            (home.join("hooks.json"), same_for_each(EVENTS, hook)),
        ],
        home,
        // A list in permissions.json would replace the one that the user keeps in its settings.
        grant: None,
        advice: &[
            "Check in its MCP settings that headway is switched on, and add headway:progress_card to its allowlist.",
            "Cursor does not say when a dialog is open, so it reads Working then.",
        ],
    })
}

fn heading(hook: &Value) -> Option<Heading> {
    let is_completed = name(hook) == "stop" && hook["status"] == "completed";
    let can_continue = is_completed && hook["loop_count"].as_u64().is_none_or(|count| count == 0);
    Some(Heading {
        conversation: text(&hook["conversation_id"])
            .or(text(&hook["session_id"]))
            .unwrap_or_default(),
        folder: text(&hook["workspace_roots"][0]),
        milestone: (name(hook) == "sessionStart").then_some(Milestone::Opened),
        opening: can_continue.then_some(Opening::AtEnd { wants_self_check: true }),
        ..Heading::default()
    })
}

fn read(sign: &Sign, context: &Context) -> Vec<Event> {
    let Sign::Hook(hook) = sign else { return Vec::new() };
    let call = || Call { agent: MAIN_AGENT.to_owned(), ..shared_hooks::call(hook, context) };
    Vec::from_iter(match (name(hook), word(&hook["status"])) {
        ("beforeSubmitPrompt", _) => Some(Event::Prompted(text(&hook["prompt"]))),
        ("postToolUseFailure", _) if hook["is_interrupt"] == true => None,
        ("postToolUse" | "postToolUseFailure", _) => Some(tools::ended(call())),
        ("afterAgentResponse", _) => text(&hook["text"]).map(Event::Said),
        ("stop", "aborted") => Some(Event::Stopped),
        ("stop", "error") => Some(tools::failure("Cursor reported an error")),
        ("stop", _) => Some(Event::Replied(None)),
        ("sessionEnd", _) => Some(Event::Gone),
        _ => None,
    })
}

fn answer(hook: &Value, words: Option<&str>) -> Option<Value> {
    Some(match (name(hook), words) {
        ("beforeSubmitPrompt", _) => json!({ "continue": true }),
        (_, Some(words)) => json!({ "followup_message": words }),
        (_, None) => json!({}),
    })
}
