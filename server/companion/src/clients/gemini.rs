//! Gemini CLI. Only its transcript tells of Esc and of a failure, and only a new process that a
//! command was allowed.

use anyhow::Result;
use headway_model::outside::{Call, Event, MAIN_AGENT};
use serde_json::{Value, json};

use super::setup::{Edit, HOOK_TIMEOUT_SECONDS, Launch, Setup, folder};
use super::shared_hooks::{self, name};
use super::{Client, Context, Heading, Sign, Sources, text, tools, word};

pub const CLIENT: Client = Client {
    name: "gemini",
    title: "Gemini CLI",
    programs: &["gemini"],
    setup,
    heading,
    read,
    answer,
    transcript_words: &["\"info\"", "\"error\""],
    conversation_variable: None,
    doubt: None,
};

const EVENTS: &str =
    "SessionStart BeforeAgent BeforeTool Notification AfterTool AfterAgent SessionEnd";
const SUBAGENT_TOOL: &str = "invoke_agent";
const NO_REPLY: &str = "[no response text]";

fn setup(launch: &Launch) -> Result<Setup> {
    let home = folder("GEMINI_CLI_HOME", "")?.join(".gemini");
    let mut entry = launch.server();
    entry["trust"] = true.into();
    if launch.names_token {
        entry["env"] = json!({ "HEADWAY_TOKEN": "$HEADWAY_TOKEN" });
    }
    Ok(Setup {
        edits: vec![
            (home.join("settings.json"), Edit::Server { keys: &["mcpServers"], entry }),
            // It counts in milliseconds.
            (home.join("settings.json"), launch.hook_groups(EVENTS, 1000 * HOOK_TIMEOUT_SECONDS)?),
        ],
        home,
        grant: Some("by trust in the server's entry"),
        advice: &["It starts hooks and MCP servers only in folders that you have trusted."],
    })
}

fn heading(hook: &Value) -> Option<Heading> {
    let transcript = text(&hook["transcript_path"]).map(Into::into);
    let sources = Sources { transcript, watches_commands: true, ..Sources::default() };
    Some(shared_hooks::heading(hook, sources))
}

fn read(sign: &Sign, context: &Context) -> Vec<Event> {
    match sign {
        Sign::Hook(hook) => read_hook(hook, context),
        Sign::Transcript(line) => match (word(&line["type"]), word(&line["content"])) {
            ("info", "Request cancelled.") => vec![Event::Stopped],
            ("error", error) if error.contains("API Error") => vec![tools::failure(error)],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn read_hook(hook: &Value, context: &Context) -> Vec<Event> {
    let input = &hook["tool_input"];
    match name(hook) {
        "BeforeAgent" => vec![Event::Prompted(text(&hook["prompt"]))],
        "BeforeTool" => {
            let call = with_agent(shared_hooks::call(hook, context), context);
            let asks = call.name == "ask_user";
            let question = asks.then(|| tools::questions(call.clone(), &input["questions"]));
            [Event::ToolStarted(call)].into_iter().chain(question.map(Event::Asked)).collect()
        }
        "Notification" if hook["notification_type"] == "ToolPermission" => {
            Vec::from_iter(permission(&hook["details"], context))
        }
        "AfterTool" => {
            let call = shared_hooks::call(hook, context);
            let is_it = |it: &&Call| (&it.name, &it.line) == (&call.name, &call.line);
            let call = context.tracker.calls().find(is_it).cloned().unwrap_or(call);
            let is_done = hook["tool_response"].get("error").is_none();
            let after = match (call.agent.as_str(), call.name.as_str()) {
                (MAIN_AGENT, "write_todos") if is_done => {
                    tools::whole_plan(&input["todos"], "description", &Value::Null)
                }
                (MAIN_AGENT, _) => None,
                (agent, _) => Some(Event::SubagentEnded(agent.to_owned())),
            };
            [tools::ended(call)].into_iter().chain(after).collect()
        }
        "AfterAgent" => {
            let reply = text(&hook["prompt_response"]).filter(|reply| reply != NO_REPLY);
            // After a failure, the transcript says so a moment later.
            let before = reply.is_none().then_some(Event::Unsettled).into_iter();
            before.chain([Event::Subagents(Vec::new()), Event::Replied(reply)]).collect()
        }
        "SessionEnd" => vec![Event::Gone],
        _ => Vec::new(),
    }
}

/// No event names a subagent, so each call that starts while one works counts as another's.
fn with_agent(call: Call, context: &Context) -> Call {
    let has_subagent = context.tracker.calls().any(|other| other.name == SUBAGENT_TOOL);
    match has_subagent && call.name != SUBAGENT_TOOL {
        true => Call { agent: format!("{} {}", call.name, call.line), ..call },
        false => call,
    }
}

/// The dialog does not name its call, which is the one that fits, or else the first without one.
fn permission(details: &Value, context: &Context) -> Option<Event> {
    if details["type"] == "ask_user" {
        return None;
    }
    let tool = text(&details["toolName"]).unwrap_or_else(|| word(&details["type"]).to_owned());
    let told = tools::call(MAIN_AGENT, &Value::Null, &tool, details, context);
    let is_open = |call: &&Call| {
        call.name != SUBAGENT_TOOL && context.tracker.dialogs().all(|it| !it.call.is(call))
    };
    let open = || context.tracker.calls().filter(is_open);
    let fitting = open().find(|call| !told.line.is_empty() && call.line == told.line);
    let call = fitting.or_else(|| open().next()).cloned();
    let call = call.unwrap_or(Call { name: String::new(), ..told });
    Some(Event::Asked(tools::approval(call, details, context)))
}

/// With nothing on stdout, it would show the user what is on stderr.
fn answer(hook: &Value, words: Option<&str>) -> Option<Value> {
    shared_hooks::answer(hook, words).or(Some(json!({})))
}
