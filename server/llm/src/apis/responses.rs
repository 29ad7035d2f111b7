//! OpenAI's Responses API. Nothing is stored there, so reasoning travels encrypted with each request.

use headway_model::chat::{Body, ToolCall};
use headway_model::usage::Usage;
use serde_json::{Value, json};

use super::{Asking, Dialect, Outgoing, Quirk, arguments_of, call_id, count, text};
use crate::failure::Failure;
use crate::reply::{Gathered, PartialCall};
use crate::{Api, Entry};

const MAX_CALL_ID_BYTES: usize = 64;

pub struct Responses;

impl Dialect for Responses {
    fn api(&self) -> Api {
        Api::OpenaiResponses
    }

    fn outgoing(&self, asking: &Asking) -> Outgoing {
        let llm = asking.llm;
        // Left to itself, the service makes a schema strict, and with that every argument required.
        let tool = |name: &str, description: &str, schema: &Value| json!({ "type": "function", "name": name, "description": description, "parameters": schema, "strict": false });
        let body = json!({
            "model": llm.name.model,
            "stream": true,
            "store": false,
            "include": (!asking.has(Quirk::NoEncryptedReasoning)).then_some(["reasoning.encrypted_content"]),
            "instructions": asking.request.system_prompt,
            "input": Vec::from_iter(asking.messages().flat_map(|entry| items(asking, entry))),
            "tools": asking.tools(tool),
            "reasoning": llm.effort.map(|effort| json!({ "effort": effort })),
            "temperature": llm.temperature,
            "max_output_tokens": llm.max_tokens,
        });
        Outgoing::new("responses", body)
    }

    fn read(&self, gathered: &mut Gathered, event: &str, data: &Value) -> Result<(), Failure> {
        let (item, response) = (&data["item"], &data["response"]);
        match event {
            "response.output_text.delta" | "response.refusal.delta" => {
                gathered.text += text(&data["delta"])
            }
            "response.output_item.done" if item.is_object() => {
                gathered.native.push(item.clone());
                if item["type"] == "function_call" {
                    let [id, name, arguments] =
                        ["call_id", "name", "arguments"].map(|it| text(&item[it]).to_owned());
                    gathered.add_call(PartialCall {
                        id,
                        name,
                        arguments,
                        ..PartialCall::default()
                    })?;
                }
            }
            "response.failed" => return Err(Failure::of_body(None, response)),
            "response.completed" | "response.incomplete" => {
                let usage = &response["usage"];
                gathered.usage = Usage {
                    input_tokens: count(&usage["input_tokens"]),
                    output_tokens: count(&usage["output_tokens"]),
                    cached_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
                };
                match text(&response["incomplete_details"]["reason"]) {
                    "" | "max_output_tokens" => gathered.end(event == "response.incomplete"),
                    reason => gathered.end_early(reason)?,
                }
                gathered.is_closed = true;
            }
            _ => {}
        }
        Ok(())
    }

    /// The reply's items without their ids, which would have to be found on the service or come in pairs.
    fn thoughts(&self, gathered: &Gathered) -> Option<Value> {
        let is_kept = |item: &&Value| match text(&item["type"]) {
            "reasoning" => item["encrypted_content"].is_string(),
            kind => ["message", "function_call"].contains(&kind),
        };
        let mut items = Vec::from_iter(gathered.native.iter().filter(is_kept).cloned());
        items.truncate(items.iter().rposition(|item| item["type"] != "reasoning")? + 1);
        let has_more =
            items.iter().any(|item| item["type"] == "reasoning" || item["phase"].is_string());
        for fields in items.iter_mut().filter_map(Value::as_object_mut) {
            fields.retain(|name, value| {
                !["id", "status"].contains(&name.as_str()) && !value.is_null()
            });
        }
        // Arguments that are no JSON would have every later request refused.
        let is_whole = gathered.calls.iter().all(|call| call.parsed_arguments().is_object());
        (has_more && is_whole && !gathered.is_cut_off).then(|| items.into())
    }

    fn quirk_in(&self, _: &Asking, words: &str) -> Option<Quirk> {
        let quirk = if words.contains("not supported") {
            Quirk::NoEncryptedReasoning
        } else {
            Quirk::StaleThoughts
        };
        words.contains("encrypted").then_some(quirk)
    }
}

fn items(asking: &Asking, entry: &Entry) -> Vec<Value> {
    let (content, id) =
        (entry.body.text(), |id: &str| call_id(id, |id| id.len() <= MAX_CALL_ID_BYTES));
    let call = |call: &ToolCall| json!({ "type": "function_call", "call_id": id(&call.id), "name": call.name, "arguments": arguments_of(call).to_string() });
    match (&entry.body, asking.thoughts(entry)) {
        (_, Some(thoughts)) => super::list(&thoughts.native).to_vec(),
        (Body::ToolResult { tool_call_id, .. }, _) => {
            vec![
                json!({ "type": "function_call_output", "call_id": id(tool_call_id), "output": content }),
            ]
        }
        (Body::Assistant { .. }, _) => {
            let words = (!content.is_empty())
                .then(|| json!({ "type": "message", "role": "assistant", "content": content }));
            words.into_iter().chain(entry.body.tool_calls().map(call)).collect()
        }
        _ => vec![json!({ "role": "user", "content": content })],
    }
}
