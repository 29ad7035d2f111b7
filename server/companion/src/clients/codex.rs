//! Codex. Its conversations run in a daemon, which tells when a dialog is really open. Only its
//! transcript tells of a failure.

use anyhow::Result;
use headway_model::outside::{Event, MAIN_AGENT, Sight};
use serde_json::{Value, json};

use super::setup::{Edit, HOOK_TIMEOUT_SECONDS, Launch, Setup, folder};
use super::shared_hooks::{self, agent, name};
use super::{Client, Context, Heading, Sign, Sources, items, text, tools, word};

pub const CLIENT: Client = Client {
    name: "codex",
    title: "Codex",
    programs: &["codex"],
    setup,
    heading,
    read,
    answer: shared_hooks::answer,
    transcript_words: &["\"task_complete\"", "\"turn_aborted\""],
    conversation_variable: None,
    doubt: None,
};

const EVENTS: &str = "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse \
    SubagentStart SubagentStop Stop Interrupt SessionEnd";

fn setup(launch: &Launch) -> Result<Setup> {
    let home = folder("CODEX_HOME", ".codex")?;
    let mut entry = launch.server();
    // Its hooks inherit these, and its MCP servers only if they are named.
    entry["env_vars"] = json!([
        "HEADWAY_TOKEN",
        "HEADWAY_URL",
        "HEADWAY_STATE_DIR",
        "HEADWAY_SESSION",
        "HEADWAY_AGENT"
    ]);
    entry["default_tools_approval_mode"] = "approve".into();
    Ok(Setup {
        edits: vec![
            (home.join("config.toml"), Edit::Server { keys: &["mcp_servers"], entry }),
            (home.join("hooks.json"), launch.hook_groups(EVENTS, HOOK_TIMEOUT_SECONDS)?),
        ],
        home,
        grant: Some("by default_tools_approval_mode in the server's entry"),
        advice: &[
            "Trust Headway's hooks when Codex asks, or in /hooks; until then they do not run.",
            "Its own plan tool is off by default. To see those plans too, set tools.update_plan.enabled = true in config.toml.",
        ],
    })
}

fn heading(hook: &Value) -> Option<Heading> {
    let home = folder("CODEX_HOME", ".codex").ok();
    let sources = Sources {
        transcript: text(&hook["transcript_path"]).map(Into::into),
        daemon_socket: home.map(|home| home.join("app-server-control/app-server-control.sock")),
        watches_commands: true,
        ..Sources::default()
    };
    Some(shared_hooks::heading(hook, sources))
}

fn read(sign: &Sign, context: &Context) -> Vec<Event> {
    match sign {
        Sign::Hook(hook) => {
            let mut events = shared_hooks::events(hook, context);
            events.extend(read_tool(hook, context));
            events
        }
        Sign::Status(Value::Null) => vec![Event::Seen { agent: None, sight: None }],
        Sign::Status(thread) => read_thread(thread, context),
        Sign::Transcript(line) => Vec::from_iter(read_transcript(&line["payload"])),
        _ => Vec::new(),
    }
}

fn read_tool(hook: &Value, context: &Context) -> Option<Event> {
    let input = &hook["tool_input"];
    match (name(hook), word(&hook["tool_name"])) {
        // It raises no permission request, so only the start of its call tells of the dialog.
        ("PreToolUse", "request_user_input") => Some(Event::Asked(tools::questions(
            shared_hooks::call(hook, context),
            &input["questions"],
        ))),
        ("PostToolUse", "update_plan") if agent(hook) == MAIN_AGENT => {
            tools::whole_plan(&input["plan"], "step", &input["explanation"])
        }
        // The parent's turn can end before its subagent has fired a hook.
        ("PostToolUse", "spawn_agent") => {
            let spawned: Value = serde_json::from_str(hook["tool_response"].as_str()?).ok()?;
            text(&spawned["agent_id"]).map(Event::SubagentStarted)
        }
        _ => None,
    }
}

fn read_thread(thread: &Value, context: &Context) -> Vec<Event> {
    let is_main = thread["id"] == context.conversation;
    let agent = Some(if is_main { MAIN_AGENT } else { word(&thread["id"]) }.to_owned());
    let seen = thread.get("status").map(|status| {
        let waits = items(&status["activeFlags"]).any(|flag| word(flag).starts_with("waitingOn"));
        let sight = match word(&status["type"]) {
            "active" if waits => Some(Sight::Waiting),
            "active" => Some(Sight::Busy),
            "idle" | "systemError" => Some(Sight::Idle),
            // Another process has this conversation, or none any more.
            "notLoaded" if !is_main && context.tracker.sight(MAIN_AGENT).is_some() => {
                Some(Sight::Idle)
            }
            _ => None,
        };
        Event::Seen { agent, sight }
    });
    seen.into_iter().chain(text(&thread["name"]).filter(|_| is_main).map(Event::Titled)).collect()
}

fn read_transcript(event: &Value) -> Option<Event> {
    match (word(&event["type"]), text(&event["error"]["message"])) {
        ("task_complete", Some(error)) => Some(tools::failure(&error)),
        ("task_complete", None) => Some(Event::Replied(text(&event["last_agent_message"]))),
        ("turn_aborted", _) if event["reason"] == "interrupted" => Some(Event::Stopped),
        _ => None,
    }
}
