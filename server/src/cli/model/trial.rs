//! Seeing whether a model can do the agent's work: call a tool, and take its result.

use anyhow::{Context, Result, ensure};
use headway_llm::{Definition, Endpoint, Entry, Llm, ModelName, Request};
use headway_model::chat::{Body, Part, StopReason};
use headway_model::text::{one_line, shorten};
use headway_model::wire::Error;
use headway_system::clock::Clock;
use serde_json::json;

const TOOL: &str = "report_progress";
const QUOTED_BYTES: usize = 160;

pub async fn call_a_tool(name: &ModelName, endpoint: Endpoint<'_>) -> Result<()> {
    let schema = json!({ "type": "object", "properties": { "note": { "type": "string" } }, "required": ["note"] });
    let tools = [(
        TOOL,
        Definition { description: "Shows the user a short note on your progress.", schema },
    )];
    let (llm, system_prompt) = (
        Llm::new(name, endpoint, &Clock::SYSTEM),
        "You are an agent. Use your tools when you are asked to.",
    );
    let mut messages = vec![Entry::user(format!("Call the tool {TOOL} with the note \"ready\"."))];
    let ask = async |messages: &[Entry]| {
        llm.ask(
            Request { system_prompt, messages: messages.iter().collect(), tools: &tools },
            |_| {},
        )
        .await
        .map_err(Error::from)
    };
    let reply = ask(&messages).await?;
    let call = reply.calls.iter().find(|call| call.name == TOOL).with_context(|| {
        format!(
            "{name} called no tool, and said {:?}. Choose a model that can call tools; an older llama-server also needs --jinja",
            shorten(&one_line(&reply.text), QUOTED_BYTES)
        )
    })?;
    ensure!(
        call.arguments["note"].is_string() && !reply.is_cut_off,
        "{name} called the tool with arguments that do not fit: {}",
        shorten(&call.arguments.to_string(), QUOTED_BYTES)
    );
    let results = Vec::from_iter(reply.calls.iter().map(|call| Body::ToolResult {
        content: vec![Part::Text { text: "Shown. Now answer with one word.".to_owned() }],
        tool_call_id: call.id.clone(),
        tool_name: call.name.clone(),
        is_error: false,
    }));
    messages.push(Entry {
        body: Body::assistant(reply.text, reply.calls, StopReason::ToolUse),
        thoughts: reply.thoughts,
    });
    messages.extend(results.into_iter().map(|body| Entry { body, thoughts: None }));
    ask(&messages).await.map(drop).context("it called the tool, but did not take the result")
}
