//! opencode. It has no hooks, so a plugin passes its events to `headway hook`.

use anyhow::Result;
use headway_model::outside::{Dialog, Event, MAIN_AGENT, Opening};
use serde_json::{Value, json};

use super::setup::{Edit, Launch, Setup, folder};
use super::shared_hooks::{agent, name};
use super::{Client, Context, Heading, Milestone, Sign, items, text, tools, word};

pub const CLIENT: Client = Client {
    name: "opencode",
    title: "opencode",
    programs: &["opencode"],
    setup,
    heading,
    read,
    answer,
    transcript_words: &[],
    conversation_variable: None,
    doubt: None,
};

const PLUGIN: &str = include_str!("opencode-plugin.js");
/// Its title until the model has made one.
const NO_TITLE: &str = "New session - ";

fn setup(launch: &Launch) -> Result<Setup> {
    let home = folder("XDG_CONFIG_HOME", ".config")?.join("opencode");
    let file = Some(home.join("opencode.jsonc"))
        .filter(|file| file.exists())
        .unwrap_or_else(|| home.join("opencode.json"));
    let command: Vec<_> =
        std::iter::once(&launch.program).chain(&launch.server_arguments).collect();
    let entry = json!({ "type": "local", "command": command });
    // The second version of its format nests the servers once more, and has other plugins.
    if (launch.read)(&file, &["mcp", "servers"])?.is_some_and(|it| it.get("type").is_none()) {
        let edits = vec![(file, Edit::Server { keys: &["mcp", "servers"], entry })];
        let advice = &["Headway has no plugin for opencode 2, so it shows only its cards."];
        return Ok(Setup { home, edits, grant: None, advice });
    }
    let hook = serde_json::to_string(&Vec::from_iter(launch.hook_words()))?;
    let plugin = PLUGIN.replacen(r#"["headway", "hook", "opencode"]"#, &hook, 1);
    let mut edits = vec![
        (file.clone(), Edit::Server { keys: &["mcp"], entry }),
        (home.join("plugins/headway.js"), Edit::HookFile(plugin)),
    ];
    if (launch.read)(&file, &["permission"])?.is_some_and(|it| it.is_string()) {
        let advice = &["Its permission is one word for all tools, so that decides on cards too."];
        return Ok(Setup { home, edits, grant: None, advice });
    }
    let keys = &["permission", "headway_progress_card"];
    edits.push((file, Edit::AllowedField { keys, value: "allow" }));
    Ok(Setup { home, edits, grant: Some("under permission"), advice: &[] })
}

fn heading(hook: &Value) -> Option<Heading> {
    let is_main = agent(hook) == MAIN_AGENT;
    Some(Heading {
        conversation: word(&hook["session_id"]).to_owned(),
        folder: text(&hook["cwd"]),
        pid: hook["pid"].as_u64().and_then(|pid| pid.try_into().ok()),
        milestone: (is_main && name(hook) == "session.created").then_some(Milestone::OpenedBeside),
        opening: (is_main && name(hook) == "tool.execute.after").then_some(Opening::AfterTool),
        may_stay: name(hook) == "listen",
        ..Heading::default()
    })
}

fn read(sign: &Sign, context: &Context) -> Vec<Event> {
    let Sign::Hook(hook) = sign else { return Vec::new() };
    let (agent, is_main) = (agent(hook), agent(hook) == MAIN_AGENT);
    let call = || tools::call(agent, &hook["callID"], word(&hook["tool"]), &hook["args"], context);
    let asker = || {
        let tool = word(&hook["permission"]);
        let told = tools::call(agent, &hook["tool"]["callID"], tool, &hook["metadata"], context);
        context.tracker.calls().find(|call| call.is(&told)).cloned().unwrap_or(told)
    };
    let asked = |dialog| Some(Event::Asked(Dialog { id: text(&hook["id"]), ..dialog }));
    let answered =
        |is_refusal| Some(Event::Answered { id: text(&hook["requestID"]), at: None, is_refusal });
    Vec::from_iter(match (name(hook), is_main) {
        ("tool.execute.before", _) => Some(Event::ToolStarted(call())),
        ("tool.execute.after", _) => Some(tools::ended(call())),
        // It also tells of old calls again, as when a conversation is forked.
        ("tool.failed", _) => {
            context.tracker.calls().find(|it| it.is(&call())).cloned().map(tools::ended)
        }
        ("permission.asked", _) => {
            let mut input = hook["metadata"].clone();
            if input.as_object().is_none_or(|fields| fields.is_empty()) {
                let patterns = Vec::from_iter(items(&hook["patterns"]).map(word));
                input = json!({ "permission": hook["permission"], "patterns": patterns });
            }
            if hook["permission"] == "external_directory" {
                input["permission"] = hook["permission"].clone();
            }
            asked(tools::approval(asker(), &input, context))
        }
        ("question.asked", _) => asked(tools::questions(asker(), &hook["questions"])),
        ("permission.replied", _) => answered(is_main && hook["reply"] == "reject"),
        ("question.replied", _) => answered(false),
        ("question.rejected", _) => answered(is_main),
        ("chat.message", false) => Some(Event::SubagentStarted(agent.to_owned())),
        ("session.idle", false) => Some(Event::SubagentEnded(agent.to_owned())),
        (_, false) => None,
        ("chat.message", _) if context.tracker.is_in_turn() => {
            Some(Event::Steered(text(&hook["prompt"])))
        }
        ("chat.message", _) => Some(Event::Prompted(text(&hook["prompt"]))),
        ("session.updated", _) => {
            text(&hook["title"]).filter(|title| !title.starts_with(NO_TITLE)).map(Event::Titled)
        }
        ("todo.updated", _) => tools::whole_plan(&hook["todos"], "content", &Value::Null),
        ("text.ended", _) => text(&hook["text"]).map(Event::Said),
        ("session.error", _) => match word(&hook["error"]["name"]) {
            "MessageAbortedError" => Some(Event::Stopped),
            // It compacts the conversation, and goes on.
            "ContextOverflowError" => None,
            name => Some(tools::failure(hook["error"]["data"]["message"].as_str().unwrap_or(name))),
        },
        ("session.idle", _) => Some(Event::Replied(None)),
        ("session.deleted", _) => Some(Event::Gone),
        _ => None,
    })
}

fn answer(_: &Value, words: Option<&str>) -> Option<Value> {
    Some(json!({ "words": words? }))
}
