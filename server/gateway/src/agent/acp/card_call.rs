//! Telling a hosted agent's card writes from its other calls. Each agent names an MCP tool in its own way.

use headway_model::card::tool;
use serde_json::{Map, Value, json};

/// The name of the MCP server that an agent is given.
pub const SERVER: &str = "headway";

/// `call` is what is known of the call, with the fields of the permission `request` on top.
/// Only what the agent's own code writes counts: the model can choose a title and an input.
pub fn needs_no_approval(request: &Value, call: &Value, agent_name: &str) -> bool {
    let asked = &request["toolCall"];
    let of_gemini = &asked["_meta"]["gemini-cli"]["mcp"];
    is_of_claude(call)
        || (is_of_codex(call) && request["_meta"]["is_mcp_tool_approval"] == true)
        || (of_gemini["server_name"] == SERVER && of_gemini["tool_name"] == tool::NAME)
        // opencode takes any other title from the request's input, so with none it is the tool's name.
        || (agent_name == "OpenCode" && is_of_opencode(asked) && asked["rawInput"] == json!({}))
}

/// Whether the transcript shows only its receipt.
pub fn is_write(call: &Value) -> bool {
    is_of_claude(call) || is_of_codex(call) || is_of_opencode(call)
}

fn is_of_claude(call: &Value) -> bool {
    let (meta, name) = (&call["_meta"]["claudeCode"], format!("mcp__{SERVER}__{}", tool::NAME));
    meta["toolName"] == name.as_str()
        && call["name"].as_str().is_none_or(|it| it == name)
        && call["kind"] == "other"
        // Any other source is a file that names a server of its own alike. Older versions give none.
        && meta.get("mcpServer").is_none_or(|server| server["source"] == "dynamic")
}

fn is_of_codex(call: &Value) -> bool {
    call["_meta"]["is_mcp_tool_call"] == true
        && call["rawInput"]["server"] == SERVER
        && call["rawInput"]["tool"] == tool::NAME
}

fn is_of_opencode(call: &Value) -> bool {
    let is_card =
        |input: &Map<String, Value>| input.keys().all(|name| name == "markdown" || name == "plan");
    call["title"] == format!("{SERVER}_{}", tool::NAME).as_str()
        && call["kind"] == "other"
        && call["rawInput"].as_object().is_some_and(is_card)
}
