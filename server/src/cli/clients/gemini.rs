//! Gemini CLI.

use anyhow::Result;
use serde_json::json;

use super::{Launch, Setup, folder};

pub fn setup(launch: &Launch) -> Result<Setup> {
    let mut server = json!({ "command": launch.program, "args": launch.arguments });
    if launch.names_token {
        server["env"] = json!({ "HEADWAY_TOKEN": "$HEADWAY_TOKEN" });
    }
    Ok(Setup {
        title: "Gemini CLI",
        server_file: folder("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json"),
        servers_path: &["mcpServers"],
        server,
        hooks: None,
        advice: &["It starts MCP servers only in folders that you have trusted."],
    })
}
