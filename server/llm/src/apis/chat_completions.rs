//! OpenAI's chat completions, which most other services and local servers speak too.

use headway_model::chat::{Body, ToolCall};
use headway_model::usage::Usage;
use serde_json::{Value, json};

use super::{
    Asking, Dialect, Outgoing, Quirk, STAND_IN_SIGNATURE, append, arguments_of, call_id, count,
    list, present, text,
};
use crate::failure::Failure;
use crate::reply::{CALL_ID_LENGTH, Gathered, PartialCall};
use crate::{Api, Entry};

const MAX_CALL_ID_BYTES: usize = 40;
/// Mistral takes no word from the user straight after a tool's result.
const BETWEEN_TOOL_AND_USER: &str = "I have the result.";

pub struct ChatCompletions;

impl Dialect for ChatCompletions {
    fn api(&self) -> Api {
        Api::Openai
    }

    fn outgoing(&self, asking: &Asking) -> Outgoing {
        let llm = asking.llm;
        let limit = if asking.has(Quirk::CompletionTokens) {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        let tool = |name: &str, description: &str, schema: &Value| json!({ "type": "function", "function": { "name": name, "description": description, "parameters": schema } });
        let body = json!({
            "model": llm.name.model,
            "stream": true,
            "stream_options": (!asking.has(Quirk::NoStreamOptions)).then(|| json!({ "include_usage": true })),
            "messages": messages(asking),
            "tools": asking.tools(tool),
            "reasoning_effort": llm.effort,
            "temperature": llm.temperature,
            limit: llm.max_tokens,
        });
        Outgoing::new("chat/completions", body)
    }

    fn read(&self, gathered: &mut Gathered, _: &str, data: &Value) -> Result<(), Failure> {
        if let Some(usage) =
            [&data["usage"], &data["x_groq"]["usage"]].into_iter().find(|it| it.is_object())
        {
            gathered.usage = usage_of(usage);
        }
        let (choice, delta) = (&data["choices"][0], &data["choices"][0]["delta"]);
        // Mistral's reasoning models send a list of parts.
        let parts = list(&delta["content"]).iter().map(|part| &part["text"]);
        gathered
            .text
            .extend([&delta["content"], &delta["refusal"]].into_iter().chain(parts).map(text));
        gathered.reasoning += text(&delta["reasoning_content"]);
        list(&delta["reasoning_details"])
            .iter()
            .for_each(|detail| add_detail(&mut gathered.native, detail));
        list(&delta["tool_calls"]).iter().try_for_each(|piece| add_piece(gathered, piece))?;
        match text(&choice["finish_reason"]) {
            "" => {}
            "length" | "model_length" => gathered.end(true),
            "content_filter" => gathered.end_early("content_filter")?,
            reason @ ("error" | "insufficient_system_resource") => {
                Err(Failure::passing(format!("its reply ended with {reason:?}")))?
            }
            _ => gathered.end(false),
        }
        Ok(())
    }

    fn thoughts(&self, gathered: &Gathered) -> Option<Value> {
        // OpenRouter refuses a text of Anthropic's that has no signature.
        let is_unsigned = |it: &Value| {
            text(&it["format"]).starts_with("anthropic")
                && it["type"] == "reasoning.text"
                && text(&it["signature"]).is_empty()
        };
        let details = Vec::from_iter(gathered.native.iter().filter(|it| !is_unsigned(it)));
        let extras = Vec::from_iter(gathered.calls.iter().map(|call| &call.extra));
        let thoughts = present(json!({
            "reasoning": Some(&gathered.reasoning).filter(|it| !it.is_empty()),
            "details": Some(details).filter(|it| !it.is_empty()),
            "extras": extras.iter().any(|it| !it.is_null()).then_some(extras),
        }));
        Some(thoughts).filter(|it| *it != json!({}))
    }

    fn quirk_in(&self, _: &Asking, words: &str) -> Option<Quirk> {
        let has = |part| words.contains(part);
        Some(match () {
            () if has("max_completion_tokens") => Quirk::CompletionTokens,
            () if has("stream_options") => Quirk::NoStreamOptions,
            () if has("reasoning_content") && (has("passed back") || has("missing")) => {
                Quirk::NeedsReasoning
            }
            () if has("missing a thought_signature") => Quirk::NeedsSignatures,
            () if has("signature") || has("reasoning_content") || has("reasoning_details") => {
                Quirk::StaleThoughts
            }
            () => return None,
        })
    }
}

fn messages(asking: &Asking) -> Vec<Value> {
    // Mistral, Mixtral, Devstral, Codestral and their kin, whoever serves them.
    let is_mistral = asking.llm.name.model.to_lowercase().contains("tral");
    let id = |id: &str| {
        call_id(id, |id| match is_mistral {
            true => id.len() == CALL_ID_LENGTH && id.chars().all(|c| c.is_ascii_alphanumeric()),
            false => id.len() <= MAX_CALL_ID_BYTES,
        })
    };
    let native =
        |entry: &Entry| asking.thoughts(entry).map(|it| it.native.clone()).unwrap_or_default();
    // DeepSeek wants the field on every message, if only an empty one.
    let needs_reasoning = asking.has(Quirk::NeedsReasoning)
        || asking.messages().any(|entry| {
            asking.thoughts(entry).is_some_and(|it| it.native["reasoning"].is_string())
        });
    let mut messages = vec![json!({ "role": "system", "content": asking.request.system_prompt })];
    for entry in asking.messages() {
        let (content, native) = (entry.body.text(), native(entry));
        let call = |(position, call): (usize, &ToolCall)| {
            let stand_in = (position == 0 && asking.has(Quirk::NeedsSignatures))
                .then(|| json!({ "google": { "thought_signature": STAND_IN_SIGNATURE } }));
            present(json!({
                "id": id(&call.id),
                "type": "function",
                "function": { "name": call.name, "arguments": arguments_of(call).to_string() },
                "extra_content": Some(&native["extras"][position]).filter(|it| !it.is_null()).or(stand_in.as_ref()),
            }))
        };
        let message = match &entry.body {
            Body::ToolResult { tool_call_id, .. } => {
                json!({ "role": "tool", "tool_call_id": id(tool_call_id), "content": content })
            }
            Body::Assistant { .. } => present(json!({
                "role": "assistant",
                "content": content,
                "tool_calls": Some(Vec::from_iter(entry.body.tool_calls().enumerate().map(call))).filter(|it| !it.is_empty()),
                "reasoning_content": needs_reasoning.then(|| text(&native["reasoning"])),
                "reasoning_details": native["details"],
            })),
            _ => json!({ "role": "user", "content": content }),
        };
        if is_mistral
            && message["role"] == "user"
            && messages.last().is_some_and(|it| it["role"] == "tool")
        {
            messages.push(json!({ "role": "assistant", "content": BETWEEN_TOOL_AND_USER }));
        }
        messages.push(message);
    }
    messages
}

/// Gemini's calls come whole, with no index and perhaps no id.
fn add_piece(gathered: &mut Gathered, piece: &Value) -> Result<(), Failure> {
    let (index, id, function) = (piece["index"].as_u64(), text(&piece["id"]), &piece["function"]);
    let name = text(&function["name"]);
    let is_whole = |call: &PartialCall| serde_json::from_str::<Value>(&call.arguments).is_ok();
    let known = gathered.calls.iter().rposition(|call| index.is_none_or(|_| call.index == index));
    let is_new = |call: &PartialCall| match id {
        "" => !name.is_empty() && (index.is_none() || is_whole(call)),
        // Some servers give each piece of one call an id of its own.
        id => id != call.id && !name.is_empty(),
    };
    let position = known.filter(|it| !is_new(&gathered.calls[*it])).unwrap_or(gathered.calls.len());
    if position == gathered.calls.len() {
        gathered.add_call(PartialCall { index, id: id.to_owned(), ..PartialCall::default() })?;
    }
    let call = &mut gathered.calls[position];
    if call.name.is_empty() {
        call.name = name.to_owned();
    }
    match &function["arguments"] {
        whole @ Value::Object(_) => call.arguments = whole.to_string(),
        part => call.arguments += text(part),
    }
    if piece["extra_content"].is_object() {
        call.extra = piece["extra_content"].clone();
    }
    Ok(())
}

/// OpenRouter streams a reasoning's text in pieces, with the signature in the last.
fn add_detail(details: &mut Vec<Value>, detail: &Value) {
    match details
        .last_mut()
        .filter(|it| it["type"] == "reasoning.text" && detail["type"] == it["type"])
    {
        Some(last) => ["text", "signature"]
            .into_iter()
            .for_each(|field| append(&mut last[field], &detail[field])),
        None => details.push(detail.clone()),
    }
}

fn usage_of(usage: &Value) -> Usage {
    let input_tokens = count(&usage["prompt_tokens"]);
    Usage {
        input_tokens,
        // Gemini counts thinking only in the total.
        output_tokens: count(&usage["completion_tokens"])
            .max(count(&usage["total_tokens"]).saturating_sub(input_tokens)),
        cached_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"])
            .max(count(&usage["prompt_cache_hit_tokens"])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_find_their_call_with_or_without_an_index() {
        let piece = |index: Option<u64>, id: &str, name: &str, arguments: &str| json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } });
        let (first, second) = (Some(0), Some(1));
        for pieces in [
            vec![
                piece(first, "1", "a", "{"),
                piece(second, "2", "b", "["),
                piece(first, "", "", "}"),
                piece(second, "2", "b", "]"),
            ],
            vec![piece(None, "1", "a", "{}"), piece(None, "2", "b", "[]")],
            vec![piece(None, "", "a", "{"), piece(None, "", "", "}"), piece(None, "", "b", "[]")],
            vec![piece(first, "", "a", "{}"), piece(first, "", "b", "[]")],
            vec![
                piece(first, "1", "a", "{"),
                piece(first, "3", "", "}"),
                piece(first, "2", "b", "[]"),
            ],
        ] {
            let mut gathered = Gathered::default();
            assert!(pieces.iter().all(|piece| add_piece(&mut gathered, piece).is_ok()));
            let calls = Vec::from_iter(
                gathered.calls.iter().map(|it| format!("{}{}", it.name, it.arguments)),
            );
            assert_eq!(calls, ["a{}", "b[]"], "{pieces:?}");
        }
    }
}
