//! Cursor.

use anyhow::Result;
use serde_json::json;

use super::{Launch, Setup, in_home};

pub fn setup(launch: &Launch) -> Result<Setup> {
    let mut server = json!({ "command": launch.program, "args": launch.arguments });
    if launch.names_token {
        server["env"] = json!({ "HEADWAY_TOKEN": "${env:HEADWAY_TOKEN}" });
    }
    Ok(Setup {
        title: "Cursor",
        server_file: in_home(".cursor/mcp.json")?,
        servers_path: &["mcpServers"],
        server,
        hooks: None,
        advice: &["Check in its MCP settings that headway is switched on."],
    })
}
