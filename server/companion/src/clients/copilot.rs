//! GitHub Copilot CLI. Its transcript has the replies, the answers to dialogs and Esc, but is
//! written up to a second after the hooks. Its plan is a table in a SQLite file.

use anyhow::Result;
use headway_model::card::tool;
use headway_model::outside::{Call, Event, MAIN_AGENT};
use serde_json::{Value, json};

use super::setup::{Edit, HOOK_TIMEOUT_SECONDS, Launch, Setup, folder};
use super::shared_hooks::{self, agent, name};
use super::{Client, Context, Heading, Sign, Sources, text, time_of, tools, word};

pub const CLIENT: Client = Client {
    name: "copilot",
    title: "Copilot CLI",
    programs: &["copilot"],
    setup,
    heading,
    read,
    answer,
    transcript_words: &[
        "\"assistant.message\"",
        "\"permission.completed\"",
        "\"abort\"",
        "\"session.error\"",
        "\"session.title_changed\"",
        "\"subagent.completed\"",
        "\"subagent.failed\"",
    ],
    conversation_variable: Some("COPILOT_AGENT_SESSION_ID"),
    doubt: None,
};

const EVENTS: &str = "SessionStart UserPromptSubmit PreToolUse PermissionRequest Notification \
    PostToolUse PostToolUseFailure SubagentStop Stop ErrorOccurred SessionEnd";
/// Starts the prompt with which it wakes itself, when a subagent or a shell has ended.
const WAKE_UP: &str = "<system_notification>";
/// As a permission request names it.
const CARD_TOOL: &str = "headway/progress_card";

fn setup(launch: &Launch) -> Result<Setup> {
    let home = folder("COPILOT_HOME", ".copilot")?;
    let mut entry = launch.server();
    (entry["type"], entry["tools"]) = ("local".into(), json!(["*"]));
    // It denies a call whose hook fails, as this one would if Headway were moved.
    let command = format!("{} || true", launch.hook_command()?);
    let hook = json!([{ "type": "command", "bash": command, "timeoutSec": HOOK_TIMEOUT_SECONDS }]);
    let hooks = Value::from_iter(EVENTS.split_whitespace().map(|event| (event, hook.clone())));
    let file = format!("{:#}\n", json!({ "version": 1, "hooks": hooks }));
    Ok(Setup {
        edits: vec![
            (home.join("mcp-config.json"), Edit::Server { keys: &["mcpServers"], entry }),
            (home.join("hooks/headway.json"), Edit::HookFile(file)),
        ],
        home,
        grant: Some("through the PermissionRequest hook"),
        advice: &[],
    })
}

fn heading(hook: &Value) -> Option<Heading> {
    // A subagent's events have its own id for the session's, and some events spell the field anew.
    let ids = ["parent_agent_id", "session_id", "sessionId"];
    let conversation = ids.iter().find_map(|field| text(&hook[field])).unwrap_or_default();
    let state = folder("COPILOT_HOME", ".copilot").ok()?.join("session-state").join(&conversation);
    let sources = Sources { transcript: Some(state.join("events.jsonl")), ..Sources::default() };
    let is_sql = name(hook) == "PostToolUse" && hook["tool_name"] == "sql";
    let todo_database = (is_sql && agent(hook) == MAIN_AGENT).then(|| state.join("session.db"));
    Some(Heading { conversation, todo_database, ..shared_hooks::heading(hook, sources) })
}

fn read(sign: &Sign, context: &Context) -> Vec<Event> {
    match sign {
        Sign::Hook(hook) => read_hook(hook, context),
        Sign::Status(todos) => Vec::from_iter(tools::whole_plan(todos, "title", &Value::Null)),
        Sign::Transcript(line) => read_transcript(line, context),
        // Esc before the model's first word takes the whole turn out of it.
        Sign::TranscriptRewritten => vec![Event::Stopped],
        _ => Vec::new(),
    }
}

fn read_hook(hook: &Value, context: &Context) -> Vec<Event> {
    let (is_main, input) = (agent(hook) == MAIN_AGENT, &hook["tool_input"]);
    let usual = || shared_hooks::events(hook, context).into_iter();
    let shells = || context.tracker.shells().iter().cloned();
    let event = match (name(hook), word(&hook["notification_type"])) {
        ("PreToolUse", _) if hook["tool_name"] == "AskUserQuestion" => {
            let call = shared_hooks::call(hook, context);
            let dialog = tools::form(call, &input["message"], &input["requestedSchema"]);
            return usual().chain([Event::Asked(dialog)]).collect();
        }
        ("PostToolUse", _) if hook["tool_name"] == "Bash" && input["mode"] == "async" => {
            let shell = format!("{}: {}", word(&input["description"]), word(&input["command"]));
            return usual().chain([Event::Shells(shells().chain([shell]).collect())]).collect();
        }
        ("Notification", "shell_completed") => {
            let mut shells: Vec<_> = shells().collect();
            let place = shells.iter().position(|shell| shell.starts_with(word(&hook["title"])));
            place.map(|place| shells.remove(place));
            Event::Shells(shells)
        }
        // This request also comes for calls that a rule then decides.
        ("PermissionRequest", _) => return Vec::new(),
        ("Notification", "permission_prompt") => permission(word(&hook["message"]), context),
        ("SubagentStop", _) => return shared_hooks::subagent_ended(agent(hook), context),
        _ if !is_main => return usual().collect(),
        ("UserPromptSubmit", _) if word(&hook["prompt"]).starts_with(WAKE_UP) => Event::Resumed,
        ("Stop", _) => return vec![Event::Unsettled, Event::Replied(None)],
        ("ErrorOccurred", _) if hook["recoverable"] == false => {
            tools::failure(word(&hook["error"]["message"]))
        }
        _ => return usual().collect(),
    };
    vec![event]
}

/// The dialog names neither its call nor its agent.
fn permission(message: &str, context: &Context) -> Event {
    let is_open = |call: &&Call| context.tracker.dialogs().all(|it| !it.call.is(call));
    let open = || context.tracker.calls().filter(is_open);
    let fitting = open().find(|call| !call.line.is_empty() && message.ends_with(&call.line));
    let call = fitting.or_else(|| open().next_back()).cloned().unwrap_or_default();
    let command = message.strip_prefix("Run command: ").unwrap_or(message);
    Event::Asked(tools::approval(call, &json!({ "command": command }), context))
}

fn read_transcript(line: &Value, context: &Context) -> Vec<Event> {
    let (data, agent) = (&line["data"], word(&line["agentId"]));
    Vec::from_iter(match (word(&line["type"]), agent == MAIN_AGENT) {
        ("permission.completed", _) if data["decisionSource"] == "human_response" => {
            Some(Event::Answered { id: None, at: time_of(line), is_refusal: false })
        }
        ("subagent.completed", false) if data["cancelled"] == true => Some(Event::Stopped),
        ("subagent.completed" | "subagent.failed", false) => {
            return shared_hooks::subagent_ended(agent, context);
        }
        ("abort", true) => Some(Event::Stopped),
        ("session.error", true) => Some(tools::failure(word(&data["message"]))),
        ("session.title_changed", true) => text(&data["title"]).map(Event::Titled),
        ("assistant.message", true) if data["toolRequests"].get(0).is_none() => {
            text(&data["content"]).map(Event::Said)
        }
        _ => None,
    })
}

fn answer(hook: &Value, words: Option<&str>) -> Option<Value> {
    match (word(&hook["hookName"]), word(&hook["toolName"]), agent(hook)) {
        ("permissionRequest", CARD_TOOL, MAIN_AGENT) => Some(json!({ "behavior": "allow" })),
        ("permissionRequest", CARD_TOOL, _) => {
            Some(json!({ "behavior": "deny", "message": tool::SUBAGENT_REFUSAL }))
        }
        _ if name(hook) == "Stop" => shared_hooks::answer(hook, words),
        _ => Some(json!({ "additionalContext": words? })),
    }
}
