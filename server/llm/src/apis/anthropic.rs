//! Anthropic's Messages API.

use headway_model::chat::{Body, ToolCall};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    Asking, Dialect, Outgoing, Quirk, append, arguments_of, call_id, count, list, present, text,
    thinking_budget,
};
use crate::failure::Failure;
use crate::reply::{Gathered, PartialCall};
use crate::{Api, Effort, Entry};

/// The API demands a limit. Every model since Claude 4 allows this one.
const USUAL_MAX_TOKENS: u32 = 32_000;
const CLAUDE_3_MAX_TOKENS: u32 = 4096;
const LEAST_THINKING_BUDGET: u32 = 1024;

pub struct Anthropic;

impl Dialect for Anthropic {
    fn api(&self) -> Api {
        Api::Anthropic
    }

    fn outgoing(&self, asking: &Asking) -> Outgoing {
        let (llm, system_prompt) = (asking.llm, asking.request.system_prompt);
        let tools = asking.tools(|name, description, schema| json!({ "name": name, "description": description, "input_schema": schema }));
        let (mut turns, binding) =
            turns(asking, Sha256::new_with_prefix(json!([system_prompt, tools]).to_string()));
        // The end of this request and of the one before, which is where the cache was last written.
        let ends = turns.iter_mut().rev().filter(|(role, _)| *role == "user").take(2);
        ends.filter_map(|(_, blocks)| blocks.last_mut())
            .for_each(|block| block["cache_control"] = cache_mark());
        let usual = if llm.name.model.starts_with("claude-3") {
            CLAUDE_3_MAX_TOKENS
        } else {
            USUAL_MAX_TOKENS
        };
        let max_tokens = llm.max_tokens.unwrap_or(usual);
        let (thinking, effort) = match llm.effort {
            None => (None, None),
            Some(Effort::None) if !asking.has(Quirk::AlwaysThinks) => {
                (Some(json!({ "type": "disabled" })), None)
            }
            Some(effort) if asking.has(Quirk::ThinkingBudget) => {
                let budget = Some(thinking_budget(effort).min(max_tokens / 4 * 3))
                    .filter(|it| *it >= LEAST_THINKING_BUDGET);
                (
                    budget
                        .filter(|_| may_think(&turns))
                        .map(|it| json!({ "type": "enabled", "budget_tokens": it })),
                    None,
                )
            }
            Some(effort) => (Some(json!({ "type": "adaptive" })), Some(effort.max(Effort::Low))),
        };
        let body = json!({
            "model": llm.name.model,
            "stream": true,
            "max_tokens": max_tokens,
            "system": [{ "type": "text", "text": system_prompt, "cache_control": cache_mark() }],
            "messages": Vec::from_iter(turns.into_iter().map(|(role, blocks)| json!({ "role": role, "content": blocks }))),
            "tools": tools,
            "thinking": thinking,
            "output_config": effort.map(|effort| json!({ "effort": effort })),
            "temperature": llm.temperature,
        });
        Outgoing { binding: Some(binding), ..Outgoing::new("messages", body) }
    }

    fn read(&self, gathered: &mut Gathered, event: &str, data: &Value) -> Result<(), Failure> {
        let (block, delta) = (&data["content_block"], &data["delta"]);
        match event {
            "message_start" => add_usage(gathered, &data["message"]["usage"]),
            "content_block_start" if block.is_object() => {
                gathered.text += text(&block["text"]);
                gathered.native.push(block.clone());
                if block["type"] == "tool_use" {
                    let (index, [id, name]) = (
                        data["index"].as_u64(),
                        ["id", "name"].map(|it| text(&block[it]).to_owned()),
                    );
                    gathered.add_call(PartialCall { index, id, name, ..PartialCall::default() })?;
                }
            }
            "content_block_delta" => {
                gathered.text += text(&delta["text"]);
                let index = data["index"].as_u64();
                if let Some(call) = gathered.calls.iter_mut().rfind(|call| call.index == index) {
                    call.arguments += text(&delta["partial_json"]);
                }
                let position =
                    index.map_or(gathered.native.len().saturating_sub(1), |it| it as usize);
                if let Some(block) = gathered.native.get_mut(position) {
                    for field in ["text", "thinking", "signature"]
                        .into_iter()
                        .filter(|it| delta[it].is_string())
                    {
                        append(&mut block[field], &delta[field]);
                    }
                }
            }
            // Some servers send a call's input whole, at its start.
            "content_block_stop" => {
                let input =
                    gathered.native.last().map(|block| &block["input"]).filter(|it| it.is_object());
                if let Some((call, input)) =
                    gathered.calls.last_mut().filter(|it| it.arguments.is_empty()).zip(input)
                {
                    call.arguments = input.to_string();
                }
            }
            "message_delta" => {
                add_usage(gathered, &data["usage"]);
                match text(&delta["stop_reason"]) {
                    "" => {}
                    "refusal" => gathered.end_early("refusal")?,
                    reason => {
                        gathered.end(!["end_turn", "tool_use", "stop_sequence"].contains(&reason))
                    }
                }
            }
            "message_stop" => (gathered.has_ended, gathered.is_closed) = (true, true),
            _ => {}
        }
        Ok(())
    }

    /// All of the reply's blocks, since thinking has to keep its place among them.
    fn thoughts(&self, gathered: &Gathered) -> Option<Value> {
        let mut calls = gathered.calls.iter();
        let block = |block: &Value| match text(&block["type"]) {
            "thinking" => Some(
                json!({ "type": "thinking", "thinking": text(&block["thinking"]), "signature": text(&block["signature"]) }),
            ),
            "redacted_thinking" => Some(block.clone()),
            "text" => text_block(text(&block["text"])),
            "tool_use" => calls.next().map(|it| {
                tool_use(&ToolCall::new(it.id.clone(), it.name.clone(), it.parsed_arguments()))
            }),
            _ => None,
        };
        let blocks = Vec::from_iter(gathered.native.iter().filter_map(block));
        (blocks.iter().any(is_thinking) && !gathered.is_cut_off).then(|| blocks.into())
    }

    fn quirk_in(&self, asking: &Asking, words: &str) -> Option<Quirk> {
        if asking.llm.effort == Some(Effort::None) && words.contains("disabled") {
            return Some(Quirk::AlwaysThinks);
        }
        let is_older =
            words.contains("adaptive") || (words.contains("effort") && words.contains("support"));
        words
            .contains("signature")
            .then_some(Quirk::StaleThoughts)
            .or(is_older.then_some(Quirk::ThinkingBudget))
    }
}

type Turn = (&'static str, Vec<Value>);

/// A signature covers all that precedes its block, so the block goes back only while that is unchanged.
/// Also returns the digest of it all.
fn turns(asking: &Asking, mut before: Sha256) -> (Vec<Turn>, String) {
    let (mut turns, digest) =
        (Vec::<Turn>::new(), |before: &Sha256| hex::encode(before.clone().finalize()));
    for entry in asking.messages() {
        let role = if matches!(entry.body, Body::Assistant { .. }) { "assistant" } else { "user" };
        let thoughts = asking.thoughts(entry).filter(|it| it.binding == Some(digest(&before)));
        let blocks = thoughts.map_or_else(|| blocks(entry), |it| list(&it.native).to_vec());
        before.update(json!([role, blocks]).to_string());
        match turns.last_mut().filter(|(last, _)| *last == role) {
            Some((_, earlier)) => earlier.extend(blocks),
            None => turns.push((role, blocks)),
        }
    }
    (turns, digest(&before))
}

fn blocks(entry: &Entry) -> Vec<Value> {
    let content = entry.body.text();
    match &entry.body {
        Body::ToolResult { tool_call_id, is_error, .. } => vec![present(json!({
            "type": "tool_result",
            "tool_use_id": id(tool_call_id),
            "content": Some(content).filter(|it| !it.is_empty()),
            "is_error": is_error.then_some(true),
        }))],
        body => text_block(&content).into_iter().chain(body.tool_calls().map(tool_use)).collect(),
    }
}

/// Under a budget, a reply whose calls are being answered must have begun with thinking.
fn may_think(turns: &[Turn]) -> bool {
    let opening = turns.iter().rposition(|(role, blocks)| {
        *role == "user" && blocks.iter().all(|it| it["type"] == "text")
    });
    turns
        .get(opening.map_or(0, |it| it + 1))
        .is_none_or(|(_, blocks)| blocks.first().is_some_and(is_thinking))
}

fn is_thinking(block: &Value) -> bool {
    text(&block["type"]).ends_with("thinking")
}

fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn tool_use(call: &ToolCall) -> Value {
    json!({ "type": "tool_use", "id": id(&call.id), "name": call.name, "input": arguments_of(call) })
}

fn id(id: &str) -> String {
    call_id(id, |id| id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)))
}

fn cache_mark() -> Value {
    json!({ "type": "ephemeral" })
}

/// Later counts replace earlier ones, and may be left out. `input_tokens` is without the cache's.
fn add_usage(gathered: &mut Gathered, counts: &Value) {
    let usage = &mut gathered.usage;
    let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]
        .map(|it| count(&counts[it]));
    usage.input_tokens = usage.input_tokens.max(input.into_iter().fold(0, u64::saturating_add));
    usage.cached_tokens = usage.cached_tokens.max(input[1]);
    usage.output_tokens = usage.output_tokens.max(count(&counts["output_tokens"]));
}
