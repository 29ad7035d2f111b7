//! The built-in agent's tools. An error is text for the model to act on.

mod ask_user;
mod card;
mod dashboard;
mod exec;
mod files;
pub mod invoke;
mod lobster;
mod subagents;

use headway_llm::Definition;
use headway_model::chat::policy::{self, Conduct, Tool};
use headway_model::wire::{Cause, Error, json};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::sessions::TurnWriter;

/// How much of a file or a command's output the model gets at once.
const MAX_OUTPUT_BYTES: usize = 32 << 10;

pub struct Output {
    pub texts: Vec<String>,
    pub details: Option<Value>,
}

pub fn offered(writer: &TurnWriter) -> Vec<Tool> {
    let config = &writer.gateway.config;
    let has_workspace =
        config.agent(writer.address.agent_id()).is_ok_and(|agent| agent.workspace.is_some());
    policy::tools(&writer.address, writer.kind(), has_workspace)
        .filter(|tool| config.tools.allows(tool.name()))
        .collect()
}

pub fn definition(tool: Tool) -> Definition {
    match tool {
        Tool::ProgressCard => card::definition(),
        Tool::Dashboard => dashboard::definition(),
        Tool::AskUser => ask_user::definition(),
        Tool::SessionsSpawn => subagents::spawn_definition(),
        Tool::SessionsYield => subagents::yield_definition(),
        Tool::Read => files::read_definition(),
        Tool::List => files::list_definition(),
        Tool::Exec => exec::definition(),
        Tool::Lobster => lobster::definition(),
    }
}

pub async fn run(
    writer: &TurnWriter,
    conduct: &mut Conduct,
    name: &str,
    arguments: Value,
) -> Result<Output, Error> {
    let tool = offered(writer).into_iter().find(|tool| tool.name() == name);
    match tool.ok_or_else(|| {
        Error::invalid(format!("the tool {name:?} is not available here"))
            .because(Cause::ToolDisabled)
    })? {
        Tool::ProgressCard => card::write(writer, conduct, decode(arguments)?).await,
        Tool::Dashboard => dashboard::run(writer, decode(arguments)?).await,
        Tool::AskUser => ask_user::ask(writer, decode(arguments)?).await,
        Tool::SessionsSpawn => subagents::spawn(writer, conduct, decode(arguments)?).await,
        Tool::SessionsYield => Ok(subagents::yield_turn(conduct)),
        Tool::Read => files::read(writer, decode(arguments)?).await,
        Tool::List => files::list(writer, decode(arguments)?).await,
        Tool::Lobster => lobster::run(writer, decode(arguments)?).await,
        Tool::Exec => exec::run(writer, decode(arguments)?).await,
    }
}

/// A tool whose arguments are an object with these properties and no others.
fn define(description: &'static str, required: &[&str], properties: Value) -> Definition {
    Definition {
        description,
        schema: json!({
            "type": "object",
            "additionalProperties": false,
            "required": required,
            "properties": properties,
        }),
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { texts: vec![text], details: None }
    }
}

fn decode<T: DeserializeOwned>(arguments: Value) -> Result<T, Error> {
    json::decode(arguments).map_err(|fault| Error::invalid(format!("invalid arguments: {fault}")))
}
