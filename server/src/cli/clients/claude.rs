//! Claude Code.

use anyhow::Result;
use headway_model::card::{ItemStatus, PlanItem};
use headway_model::session::{PlanChange, PlanTask};
use serde_json::{Value, json};

use super::{HookEvent, HookedClient, Hooks, Launch, Setup, folder};

pub fn setup(launch: &Launch) -> Result<Setup> {
    let events = &[
        ("SessionStart", None),
        ("UserPromptSubmit", None),
        ("PreToolUse", Some("mcp__headway__progress_card")),
        ("PermissionRequest", None),
        ("PostToolUse", None),
        ("PostToolUseFailure", None),
        ("Notification", None),
        ("SubagentStop", None),
        ("Stop", None),
        ("StopFailure", None),
        ("Interrupt", None),
        ("SessionEnd", None),
    ];
    Ok(Setup {
        title: HookedClient::Claude.title(),
        server_file: folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
        servers_path: &["mcpServers"],
        server: json!({ "type": "stdio", "command": launch.program, "args": launch.arguments }),
        hooks: Some(Hooks {
            client: HookedClient::Claude,
            file: folder("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json"),
            events,
        }),
        advice: &[
            "Hooks run only in folders that you have trusted.",
            "To spare it asking before each card, add mcp__headway__progress_card to the allowed tools in /permissions.",
            "Its own plan tools are off by default on newer models. To see those plans too, set CLAUDE_CODE_ENABLE_TODO_TOOLS=1.",
        ],
    })
}

pub fn plan_change(
    HookEvent { tool_name, tool_input: input, tool_response: response, .. }: &HookEvent,
) -> Option<PlanChange> {
    let id = |id: &Value| id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    let task =
        |task: &Value| PlanTask { id: id(&task["id"]), item: PlanItem::read(task, "subject") };
    Some(match tool_name.as_str() {
        "TodoWrite" if input["todos"].is_array() => PlanChange::Whole {
            items: PlanItem::list(&input["todos"], "content"),
            explanation: None,
        },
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
    })
}
