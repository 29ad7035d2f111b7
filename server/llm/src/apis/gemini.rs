//! Gemini's own API.

use headway_model::chat::{Body, ToolCall};
use headway_model::usage::Usage;
use serde_json::{Value, json};

use super::{
    Asking, Dialect, Outgoing, Quirk, STAND_IN_SIGNATURE, append, arguments_of, count, list,
    present, text, thinking_budget,
};
use crate::failure::Failure;
use crate::reply::{Gathered, PartialCall};
use crate::{Api, Effort, Entry};

const SIGNATURE: &str = "thoughtSignature";

pub struct Gemini;

impl Dialect for Gemini {
    fn api(&self) -> Api {
        Api::Gemini
    }

    fn outgoing(&self, asking: &Asking) -> Outgoing {
        let llm = asking.llm;
        // `parameters` takes only a part of JSON Schema.
        let tools = asking.tools(|name, description, schema| json!({ "name": name, "description": description, "parametersJsonSchema": schema }));
        let thinking = llm.effort.map(|effort| match asking.has(Quirk::ThinkingBudget) {
            true => json!({ "thinkingBudget": thinking_budget(effort) }),
            false => json!({ "thinkingLevel": effort.clamp(Effort::Minimal, Effort::High) }),
        });
        let body = json!({
            "systemInstruction": { "parts": [{ "text": asking.request.system_prompt }] },
            "contents": contents(asking),
            "tools": tools.is_array().then(|| json!([{ "functionDeclarations": tools }])),
            "generationConfig": present(json!({ "maxOutputTokens": llm.max_tokens, "temperature": llm.temperature, "thinkingConfig": thinking })),
        });
        // The name goes into the path.
        let name = llm.name.model.trim_start_matches("models/").replace(['/', '\\', '?', '#'], "_");
        Outgoing::new(&format!("models/{name}:streamGenerateContent?alt=sse"), body)
    }

    fn read(&self, gathered: &mut Gathered, _: &str, data: &Value) -> Result<(), Failure> {
        let (candidate, usage) = (&data["candidates"][0], &data["usageMetadata"]);
        if usage["promptTokenCount"].is_u64() {
            gathered.usage = Usage {
                input_tokens: count(&usage["promptTokenCount"]),
                output_tokens: count(&usage["candidatesTokenCount"])
                    .saturating_add(count(&usage["thoughtsTokenCount"])),
                cached_tokens: count(&usage["cachedContentTokenCount"]),
            };
        }
        for part in
            list(&candidate["content"]["parts"]).iter().filter(|part| part["thought"] != true)
        {
            add_part(gathered, part)?;
        }
        match candidate["finishReason"].as_str().or(data["promptFeedback"]["blockReason"].as_str())
        {
            None => {}
            Some(reason @ ("STOP" | "MAX_TOKENS")) => gathered.end(reason != "STOP"),
            Some("MALFORMED_FUNCTION_CALL") => {
                Err(Failure::passing("it wrote a tool call that cannot be read".to_owned()))?
            }
            Some(reason) => gathered.end_early(reason)?,
        }
        Ok(())
    }

    /// All of the reply's parts, since a signature belongs to the one that it came on.
    fn thoughts(&self, gathered: &Gathered) -> Option<Value> {
        gathered
            .native
            .iter()
            .any(|part| part[SIGNATURE].is_string())
            .then(|| gathered.native.clone().into())
    }

    fn quirk_in(&self, _: &Asking, words: &str) -> Option<Quirk> {
        let is_older = words.replace('_', " ").contains("thinking level");
        words
            .contains("signature")
            .then_some(Quirk::StaleThoughts)
            .or(is_older.then_some(Quirk::ThinkingBudget))
    }
}

fn add_part(gathered: &mut Gathered, part: &Value) -> Result<(), Failure> {
    let (call, is_signed) = (&part["functionCall"], part[SIGNATURE].is_string());
    gathered.text += text(&part["text"]);
    if call.is_object() {
        let [id, name] = ["id", "name"].map(|it| text(&call[it]).to_owned());
        let arguments = call.get("args").map(Value::to_string).unwrap_or_default();
        gathered.add_call(PartialCall { id, name, arguments, ..PartialCall::default() })?;
    }
    match gathered
        .native
        .last_mut()
        .filter(|last| last["text"].is_string() && last[SIGNATURE].is_null())
    {
        Some(last) if part["text"].is_string() && !is_signed => {
            append(&mut last["text"], &part["text"])
        }
        _ if call.is_object() || is_signed || !text(&part["text"]).is_empty() => {
            gathered.native.push(part.clone())
        }
        _ => {}
    }
    Ok(())
}

fn contents(asking: &Asking) -> Vec<Value> {
    let mut contents = Vec::<(&str, Vec<Value>)>::new();
    for entry in asking.messages() {
        let role = if matches!(entry.body, Body::Assistant { .. }) { "model" } else { "user" };
        let calls =
            contents.iter().rfind(|(role, _)| *role == "model").map_or(&[][..], |(_, parts)| parts);
        let parts = asking
            .thoughts(entry)
            .map_or_else(|| parts(entry, calls), |it| list(&it.native).to_vec());
        // The results of one reply's calls are one turn, which holds nothing else.
        let is_result =
            |parts: &[Value]| parts.iter().any(|part| part["functionResponse"].is_object());
        match contents
            .last_mut()
            .filter(|(last, earlier)| *last == role && is_result(earlier) == is_result(&parts))
        {
            Some((_, earlier)) => earlier.extend(parts),
            None => contents.push((role, parts)),
        }
    }
    contents.into_iter().map(|(role, parts)| json!({ "role": role, "parts": parts })).collect()
}

/// `calls` are the parts of the model's latest turn.
fn parts(entry: &Entry, calls: &[Value]) -> Vec<Value> {
    let content = entry.body.text();
    let call = |(position, call): (usize, &ToolCall)| {
        let function = json!({ "name": call.name, "args": arguments_of(call) });
        present(
            json!({ "functionCall": function, SIGNATURE: (position == 0).then_some(STAND_IN_SIGNATURE) }),
        )
    };
    match &entry.body {
        Body::ToolResult { tool_call_id: id, tool_name, is_error, .. } => {
            let response = json!({ if *is_error { "error" } else { "output" }: content });
            let id = calls.iter().any(|part| part["functionCall"]["id"] == **id).then_some(id);
            vec![
                json!({ "functionResponse": present(json!({ "id": id, "name": tool_name, "response": response })) }),
            ]
        }
        body => {
            let words = (!content.is_empty()).then(|| json!({ "text": content }));
            words.into_iter().chain(body.tool_calls().enumerate().map(call)).collect()
        }
    }
}
