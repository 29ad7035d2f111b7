//! The stages that ask a model or an agent.

use headway_model::{Millis, SECOND};
use serde::Deserialize;
use serde_json::Value;

use super::Order;
use super::options::{Fault, Options};
use crate::Json;

const MAX_VALIDATION_RETRIES: u32 = 10;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    pub prompt: String,
    pub input: Option<Value>,
    pub schema: Option<Value>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub timeout_ms: Option<u32>,
}

pub struct AgentTurn {
    prompt: String,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub timeout: Option<Millis>,
}

pub(super) fn invoke(options: &Options) -> Result<Order, Fault> {
    let ask = Ask {
        prompt: options.sentence(&["prompt"])?,
        provider: options.text("provider")?,
        model: options.text("model")?,
        schema: options.json("output-schema")?,
        timeout_ms: options.number("timeout-ms")?,
        temperature: options.number("temperature")?,
        max_tokens: options.number("max-output-tokens")?,
        ..Ask::default()
    };
    check_schema("output-schema", &ask)?;
    let retries = options.number("max-validation-retries")?.unwrap_or(1);
    if retries > MAX_VALIDATION_RETRIES {
        return Err(Fault(
            Some("max-validation-retries"),
            format!("it must be at most {MAX_VALIDATION_RETRIES}"),
        ));
    }
    let keeps_provenance = options.is_on("keep-provenance")?
        && options.text("keep-provenance")?.as_deref() != Some("false");
    Ok(Order::Invoke { ask, retries, keeps_provenance })
}

pub(super) fn task(options: &Options) -> Result<Order, Fault> {
    options.required("tool", |tool| expect(tool, "llm-task"))?;
    options.read("action", |action| expect(action, "json"))?;
    let ask = options.json("args-json")?.ok_or_else(|| Fault::lack("args-json"))?;
    check_schema("args-json", &ask).map(|()| Order::Task(ask))
}

pub(super) fn agent_turn(options: &Options) -> Result<Order, Fault> {
    let trimmed = |names| Ok::<_, Fault>(options.filled(names)?.map(|it| it.trim().to_owned()));
    let turn = AgentTurn {
        prompt: options.sentence(&["prompt", "message"])?.trim().to_owned(),
        agent: trimmed(&["agent"])?,
        session: trimmed(&["session-key", "sessionKey", "session-id", "sessionId"])?,
        timeout: options
            .number::<u32>("timeout")?
            .filter(|it| *it > 0)
            .map(|it| Millis::from(it) * SECOND),
    };
    match (&turn.agent, &turn.session) {
        (None, None) => Err("it needs --agent or --session-key".to_owned().into()),
        _ => Ok(Order::Agent(turn)),
    }
}

impl AgentTurn {
    pub fn message(&self, items: &[Json]) -> String {
        let lines: String = items.iter().map(|item| format!("\n{}", item.encode())).collect();
        let heading = if items.is_empty() { "" } else { "\n\nPipeline input (JSONL):" };
        format!("{}{heading}{lines}", self.prompt)
    }
}

fn expect(given: &str, only: &str) -> Result<(), String> {
    if given == only { Ok(()) } else { Err(format!("{given} is not supported, only {only}")) }
}

fn check_schema(option: &'static str, ask: &Ask) -> Result<(), Fault> {
    let validator = ask.schema.as_ref().map(jsonschema::validator_for).transpose();
    validator
        .map(drop)
        .map_err(|fault| Fault(Some(option), format!("the schema is not valid: {fault}")))
}
