//! Codex.

use anyhow::Result;
use headway_model::card::PlanItem;
use headway_model::session::PlanChange;
use serde_json::json;

use super::{HookEvent, HookedClient, Hooks, Launch, Setup, folder};

/// It raises no permission request, so only the start of its call tells of the dialog.
pub const QUESTION_TOOL: &str = "request_user_input";

pub fn setup(launch: &Launch) -> Result<Setup> {
    let home = folder("CODEX_HOME", ".codex")?;
    let events = &[
        ("SessionStart", None),
        ("UserPromptSubmit", None),
        ("PreToolUse", Some(QUESTION_TOOL)),
        ("PermissionRequest", None),
        ("PostToolUse", None),
        ("SubagentStop", None),
        ("Stop", None),
        ("Interrupt", None),
        ("SessionEnd", None),
    ];
    // Its hooks inherit these, and its MCP servers only if they are named.
    let variables =
        ["HEADWAY_TOKEN", "HEADWAY_URL", "HEADWAY_STATE_DIR", "HEADWAY_SESSION", "HEADWAY_AGENT"];
    Ok(Setup {
        title: HookedClient::Codex.title(),
        server_file: home.join("config.toml"),
        servers_path: &["mcp_servers"],
        server: json!({ "command": launch.program, "args": launch.arguments, "env_vars": variables }),
        hooks: Some(Hooks { client: HookedClient::Codex, file: home.join("hooks.json"), events }),
        advice: &[
            "Run /hooks in Codex and trust Headway's hooks; until then they do not run.",
            "Its own plan tool is off by default. To see those plans too, set tools.update_plan.enabled = true in config.toml.",
        ],
    })
}

pub fn plan_change(
    HookEvent { tool_name, tool_input: input, .. }: &HookEvent,
) -> Option<PlanChange> {
    (tool_name == "update_plan" && input["plan"].is_array()).then(|| PlanChange::Whole {
        items: PlanItem::list(&input["plan"], "step"),
        explanation: input["explanation"].as_str().map(str::to_owned),
    })
}
