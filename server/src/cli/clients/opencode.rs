//! opencode.

use anyhow::Result;
use serde_json::json;

use super::{Launch, Setup, folder};
use crate::cli::config_file::ConfigFile;

pub fn setup(launch: &Launch) -> Result<Setup> {
    let folder = folder("XDG_CONFIG_HOME", ".config")?.join("opencode");
    let server_file = Some(folder.join("opencode.jsonc"))
        .filter(|file| file.exists())
        .unwrap_or_else(|| folder.join("opencode.json"));
    // The second version of the format nests the servers once more.
    let nested = ConfigFile::read(&server_file)?.get(&["mcp", "servers"])?;
    let is_nested = nested.is_some_and(|servers| servers.get("type").is_none());
    let command: Vec<_> = std::iter::once(&launch.program).chain(&launch.arguments).collect();
    Ok(Setup {
        title: "opencode",
        server_file,
        servers_path: if is_nested { &["mcp", "servers"] } else { &["mcp"] },
        server: json!({ "type": "local", "command": command }),
        hooks: None,
        advice: &[],
    })
}
