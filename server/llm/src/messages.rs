//! Our messages in the model library's terms, and back.

use genai::chat::{
    ChatMessage, ChatRequest, ContentPart, MessageContent, StopReason, StreamEnd, ToolResponse,
};
use headway_model::chat::{Body, Part, ToolCall};
use headway_model::usage::Usage;
use serde_json::{Value, json};

pub struct Request<'a> {
    pub system_prompt: &'a str,
    pub messages: Vec<&'a Entry>,
    pub tools: &'a [(&'static str, Definition)],
}

/// A tool as the model sees it.
pub struct Definition {
    pub description: &'static str,
    pub schema: Value,
}

pub struct Entry {
    pub body: Body,
    pub thoughts: Thoughts,
}

/// Signed thinking, which Anthropic wants back unchanged for the rest of the turn.
#[derive(Clone, Default)]
pub struct Thoughts(Vec<ContentPart>);

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub thoughts: Thoughts,
    /// The model did not choose to stop here, so its last call may be incomplete and still parse.
    pub is_cut_off: bool,
    pub usage: Usage,
}

impl Entry {
    pub fn user(text: String) -> Self {
        Self { body: Body::user(text), thoughts: Thoughts::default() }
    }

    fn to_message(&self) -> Option<ChatMessage> {
        match &self.body {
            Body::User { content, .. } => Some(ChatMessage::user(content)),
            Body::Assistant { content, .. } => {
                let parts = self.thoughts.0.iter().cloned().chain(content.iter().map(to_part));
                Some(ChatMessage::assistant(parts.collect::<MessageContent>()))
            }
            Body::ToolResult { tool_call_id, .. } => {
                Some(ToolResponse::new(tool_call_id, self.body.text()).into())
            }
            Body::System { .. } => None,
        }
    }
}

fn to_part(part: &Part) -> ContentPart {
    match part {
        Part::Text { text } => text.into(),
        Part::ToolCall(ToolCall { id, name, arguments }) => {
            ContentPart::ToolCall(genai::chat::ToolCall {
                call_id: id.clone(),
                fn_name: name.clone(),
                // Anthropic accepts only an object here, also for a call that was refused.
                fn_arguments: if arguments.is_object() {
                    arguments.clone()
                } else {
                    json!({ "unreadable": arguments })
                },
                thought_signatures: None,
            })
        }
    }
}

impl From<Request<'_>> for ChatRequest {
    fn from(request: Request) -> Self {
        let definition = |(name, Definition { description, schema }): &(&str, Definition)| {
            genai::chat::Tool::new(*name).with_description(*description).with_schema(schema.clone())
        };
        let chat = Self::new(request.messages.into_iter().filter_map(Entry::to_message).collect())
            .with_system(request.system_prompt);
        if request.tools.is_empty() {
            chat
        } else {
            chat.with_tools(request.tools.iter().map(definition))
        }
    }
}

impl From<StreamEnd> for Reply {
    fn from(end: StreamEnd) -> Self {
        let is_cut_off = matches!(
            end.captured_stop_reason,
            Some(StopReason::MaxTokens(_) | StopReason::ContentFilter(_) | StopReason::Other(_))
        );
        let mut reply = Self {
            text: String::new(),
            calls: Vec::new(),
            thoughts: Thoughts::default(),
            is_cut_off,
            usage: end.captured_usage.map_or_else(Usage::default, |it| Usage {
                input_tokens: it.prompt_tokens.unwrap_or_default() as u64,
                output_tokens: it.completion_tokens.unwrap_or_default() as u64,
                cached_tokens: 0,
            }),
        };
        for part in end.captured_content.into_iter().flatten() {
            match part {
                ContentPart::Text(text) => reply.text += &text,
                ContentPart::ToolCall(call) => {
                    reply.calls.push(ToolCall::new(call.call_id, call.fn_name, call.fn_arguments))
                }
                thought => reply.thoughts.0.push(thought),
            }
        }
        // The library fills a gap in the calls' indexes with copies, which must not run twice.
        reply.calls.reverse();
        reply.calls.dedup_by(|earlier, later| {
            earlier.id == later.id && earlier.name == later.name && !earlier.arguments.is_object()
        });
        reply.calls.reverse();
        reply.calls.dedup();
        reply
    }
}
