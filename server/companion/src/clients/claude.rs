//! Claude Code. Besides hooks it keeps a file for each process, with its status and title.

use anyhow::Result;
use headway_model::card::{ItemStatus, PlanItem, tool};
use headway_model::outside::{Call, Dialog, Event, MAIN_AGENT, Sight};
use headway_model::session::{PlanChange, PlanTask};
use serde_json::{Value, json};

use super::setup::{Edit, HOOK_TIMEOUT_SECONDS, Launch, Setup, folder};
use super::shared_hooks::{self, agent, name};
use super::{Client, Context, Heading, Inbox, Sign, Sources, items, text, tools, word};

pub const CLIENT: Client = Client {
    name: "claude",
    title: "Claude Code",
    programs: &["claude"],
    setup,
    heading,
    read,
    answer,
    transcript_words: &[],
    conversation_variable: Some("CLAUDE_CODE_SESSION_ID"),
    doubt: None,
};

const EVENTS: &str = "SessionStart UserPromptSubmit PreToolUse PermissionRequest PermissionDenied \
    PostToolUse PostToolUseFailure Elicitation Notification SubagentStart SubagentStop Stop \
    StopFailure Interrupt SessionEnd";
/// Starts the prompt with which it wakes itself, when a subagent or a shell has ended.
const WAKE_UP: &str = "<task-notification>";
/// How long the hook of a dialog may wait for an answer from afar.
const DIALOG_SECONDS: u32 = 7 * 24 * 3600;

fn setup(launch: &Launch) -> Result<Setup> {
    let home = folder("CLAUDE_CONFIG_DIR", ".claude")?;
    let mut entry = launch.server();
    entry["type"] = "stdio".into();
    let mut hooks = launch.hook_groups(EVENTS, HOOK_TIMEOUT_SECONDS)?;
    if let Edit::Hooks(groups) = &mut hooks
        && launch.takes_orders()
    {
        let dialogs = groups.iter_mut().filter(|(event, _)| *event == "PermissionRequest");
        dialogs.for_each(|(_, group)| group["hooks"][0]["timeout"] = DIALOG_SECONDS.into());
    }
    let item = "mcp__headway__progress_card";
    Ok(Setup {
        edits: vec![
            (
                folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
                Edit::Server { keys: &["mcpServers"], entry },
            ),
            (home.join("settings.json"), hooks),
            (
                home.join("settings.json"),
                Edit::AllowedItem { keys: &["permissions", "allow"], item },
            ),
        ],
        home,
        grant: Some("in permissions.allow"),
        advice: &[
            "Hooks run only in folders that you have trusted.",
            "Its own plan tools are off by default on newer models. To see those plans too, set CLAUDE_CODE_ENABLE_TODO_TOOLS=1.",
        ],
    })
}

fn heading(hook: &Value) -> Option<Heading> {
    let status_folder = folder("CLAUDE_CONFIG_DIR", ".claude").ok().map(|it| it.join("sessions"));
    let variable = |name: &str| std::env::var(format!("CLAUDE_{name}")).ok();
    let pid = variable("PID").and_then(|pid| pid.parse().ok());
    let has_terminal = variable("CODE_SESSION_ATTENDED").is_none_or(|it| it != "0")
        && variable("CODE_ENTRYPOINT").is_none_or(|it| !it.starts_with("sdk"));
    // A hook that waits would hold up a print mode, and hide the dialog of a subagent.
    let may_stay = has_terminal && name(hook) == "PermissionRequest" && agent(hook) == MAIN_AGENT;
    let inbox = (variable("CODE_MESSAGING_SOCKET").zip(variable("CODE_MESSAGING_TOKEN")))
        .filter(|_| has_terminal)
        .map(|(socket, token)| Inbox { socket: socket.into(), token });
    let heading = shared_hooks::heading(hook, Sources { status_folder, ..Sources::default() });
    // Cursor runs these hooks beside its own.
    hook.get("cursor_version").is_none().then_some(Heading { pid, may_stay, inbox, ..heading })
}

fn read(sign: &Sign, context: &Context) -> Vec<Event> {
    match sign {
        Sign::Hook(hook) => read_hook(hook, context),
        Sign::Status(status) => read_status(status, context),
        _ => Vec::new(),
    }
}

fn read_hook(hook: &Value, context: &Context) -> Vec<Event> {
    let (is_main, input) = (agent(hook) == MAIN_AGENT, &hook["tool_input"]);
    let usual = || shared_hooks::events(hook, context).into_iter();
    let event = match (name(hook), word(&hook["notification_type"])) {
        ("PermissionRequest", _) if hook["tool_name"] == "AskUserQuestion" => {
            Event::Asked(tools::questions(shared_hooks::call(hook, context), &input["questions"]))
        }
        ("Elicitation", _) => {
            let asker = Call { agent: agent(hook).to_owned(), ..Call::default() };
            Event::Asked(tools::form(asker, &hook["message"], &hook["requested_schema"]))
        }
        ("Notification", "permission_prompt" | "elicitation_dialog") => {
            Event::Asked(Dialog::default())
        }
        ("SubagentStop" | "StopFailure", _) if !is_main => {
            return shared_hooks::subagent_ended(agent(hook), context);
        }
        _ if !is_main => return usual().collect(),
        ("Notification", "idle_prompt") if context.tracker.is_active() => Event::Replied(None),
        ("UserPromptSubmit", _) if word(&hook["prompt"]).starts_with(WAKE_UP) => Event::Resumed,
        ("UserPromptSubmit", _) => {
            return usual().chain(text(&hook["session_title"]).map(Event::Titled)).collect();
        }
        ("PostToolUse", _) => return usual().chain(plan(hook)).collect(),
        ("Stop", _) => {
            // It stays busy if another result is about to wake it.
            let is_busy = context.tracker.sight(MAIN_AGENT) == Some(Sight::Busy);
            let before = is_busy.then_some(Event::Unsettled).into_iter();
            return before.chain(background(&hook["background_tasks"])).chain(usual()).collect();
        }
        ("StopFailure", _) => match text(&hook["last_assistant_message"]) {
            Some(words) => tools::failure(&words),
            None => tools::failure(&word(&hook["error"]).replace('_', " ")),
        },
        _ => return usual().collect(),
    };
    vec![event]
}

fn background(tasks: &Value) -> Vec<Event> {
    let is_running = |task: &&Value| matches!(word(&task["status"]), "running" | "pending" | "");
    let (subagents, shells): (Vec<_>, Vec<_>) =
        items(tasks).filter(is_running).partition(|task| task["type"] == "subagent");
    let name = |task: &&Value| text(&task["command"]).or_else(|| text(&task["description"]));
    let events = [
        Event::Subagents(subagents.iter().filter_map(|task| text(&task["id"])).collect()),
        Event::Shells(shells.iter().filter_map(name).collect()),
    ];
    if tasks.is_array() { events.into() } else { Vec::new() }
}

fn read_status(status: &Value, context: &Context) -> Vec<Event> {
    let is_ours = status["sessionId"] == context.conversation;
    let sight = match (word(&status["status"]), word(&status["waitingFor"])) {
        _ if !is_ours => None,
        ("busy", _) => Some(Sight::Busy),
        // Such as its settings, which the user opened and which hide what the agent does.
        ("waiting", "dialog open") => None,
        ("waiting", _) => Some(Sight::Waiting),
        ("idle" | "shell", _) => Some(Sight::Idle),
        _ => None,
    };
    // Until it has a title, its name is made from the folder's.
    let title = text(&status["name"]).filter(|_| is_ours && status["nameSource"] != "derived");
    [Event::Seen { agent: None, sight }].into_iter().chain(title.map(Event::Titled)).collect()
}

fn plan(hook: &Value) -> Option<Event> {
    let (input, response) = (&hook["tool_input"], &hook["tool_response"]);
    let id = |id: &Value| id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    let task =
        |task: &Value| PlanTask { id: id(&task["id"]), item: PlanItem::read(task, "subject") };
    Some(Event::Planned(match word(&hook["tool_name"]) {
        "TodoWrite" => return tools::whole_plan(&input["todos"], "content", &Value::Null),
        "TaskList" => {
            PlanChange::Tasks { tasks: response["tasks"].as_array()?.iter().map(task).collect() }
        }
        "TaskCreate" => PlanChange::Add {
            task: PlanTask {
                id: id(response["task"].get("id")?),
                item: PlanItem::read(input, "subject"),
            },
        },
        "TaskUpdate" if response["success"] == false => return None,
        "TaskUpdate" if input["status"] == "deleted" => {
            PlanChange::Remove { id: id(&input["taskId"]) }
        }
        "TaskUpdate" => PlanChange::Update {
            id: id(&input["taskId"]),
            text: input["subject"].as_str().map(str::to_owned),
            status: input["status"].as_str().map(ItemStatus::of),
        },
        _ => return None,
    }))
}

fn answer(hook: &Value, words: Option<&str>) -> Option<Value> {
    let is_card = name(hook) == "PreToolUse" && tools::is_card_tool(word(&hook["tool_name"]));
    if is_card && agent(hook) != MAIN_AGENT {
        return Some(json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": tool::SUBAGENT_REFUSAL,
        } }));
    }
    shared_hooks::answer(hook, words)
}
