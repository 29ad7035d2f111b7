//! What differs between the APIs: how a request is written, and how its events are read.

mod anthropic;
mod chat_completions;
mod gemini;
mod responses;

use headway_model::chat::{Body, ToolCall};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::failure::Failure;
use crate::reply::{CALL_ID_LENGTH, Gathered};
use crate::{Api, Effort, Entry, Llm, Request, Thoughts};

/// Gemini's documented signature for a call that another model made.
const STAND_IN_SIGNATURE: &str = "skip_thought_signature_validator";

pub trait Dialect: Sync {
    fn api(&self) -> Api;

    fn outgoing(&self, asking: &Asking) -> Outgoing;

    /// Unknown events and fields are passed over.
    fn read(&self, gathered: &mut Gathered, event: &str, data: &Value) -> Result<(), Failure>;

    /// What of a whole reply has to go back with it.
    fn thoughts(&self, gathered: &Gathered) -> Option<Value>;

    /// What would get past a refusal with these `words`.
    fn quirk_in(&self, asking: &Asking, words: &str) -> Option<Quirk>;
}

/// A way in which services and models that share an API differ, which shows only when they refuse.
#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    /// It no longer takes the reasoning that it gave, as after a change of the key.
    StaleThoughts,
    /// Every call needs reasoning, also one that another model made.
    NeedsReasoning,
    NeedsSignatures,
    /// An older model, which thinks within a budget of tokens.
    ThinkingBudget,
    /// A newer one, whose thinking cannot be turned off.
    AlwaysThinks,
    CompletionTokens,
    NoStreamOptions,
    NoEncryptedReasoning,
}

pub struct Asking<'a> {
    pub llm: &'a Llm<'a>,
    pub request: &'a Request<'a>,
    pub quirks: Vec<Quirk>,
}

pub struct Outgoing {
    pub path: String,
    pub body: Value,
    /// For the thoughts of the reply.
    pub binding: Option<String>,
}

impl Api {
    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Openai => &chat_completions::ChatCompletions,
            Self::OpenaiResponses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

impl Asking<'_> {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// Those that have something to say, since every API refuses an empty message.
    fn messages(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.request.messages.iter().copied().filter(|entry| match &entry.body {
            Body::System { .. } => false,
            Body::ToolResult { .. } => true,
            body => {
                body.tool_calls().next().is_some() || body.texts().any(|it| !it.trim().is_empty())
            }
        })
    }

    fn thoughts<'e>(&self, entry: &'e Entry) -> Option<&'e Thoughts> {
        let is_own = |it: &&Thoughts| {
            it.api == self.llm.endpoint.api && it.model == self.llm.name.to_string()
        };
        entry.thoughts.as_ref().filter(is_own).filter(|_| !self.has(Quirk::StaleThoughts))
    }

    /// Each tool as `describe` has it, from its name, description and schema. Null if there is none.
    fn tools(&self, describe: impl Fn(&str, &str, &Value) -> Value) -> Value {
        let tools =
            self.request.tools.iter().map(|(name, it)| describe(name, it.description, &it.schema));
        json!(Some(Vec::from_iter(tools)).filter(|tools| !tools.is_empty()))
    }
}

impl Outgoing {
    /// Leaves out the fields of `body` that are null.
    fn new(path: &str, body: Value) -> Self {
        Self { path: path.to_owned(), body: present(body), binding: None }
    }
}

fn present(mut object: Value) -> Value {
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds to a field that is text.
fn append(field: &mut Value, more: &Value) {
    match field {
        Value::String(so_far) => so_far.push_str(text(more)),
        _ if more.is_string() => *field = more.clone(),
        _ => {}
    }
}

/// Only an object is taken back, also for a call that was refused.
fn arguments_of(call: &ToolCall) -> Value {
    if call.arguments.is_object() {
        call.arguments.clone()
    } else {
        json!({ "unreadable": call.arguments })
    }
}

/// An id that another service made may not fit, and then gets a stand-in that fits them all.
fn call_id(id: &str, fits: impl Fn(&str) -> bool) -> String {
    if fits(id) {
        id.to_owned()
    } else {
        hex::encode(Sha256::digest(id))[..CALL_ID_LENGTH].to_owned()
    }
}

/// Tokens of thinking, for the models that take no effort.
fn thinking_budget(effort: Effort) -> u32 {
    match effort {
        Effort::None => 0,
        Effort::Minimal | Effort::Low => 1024,
        Effort::Medium => 8192,
        Effort::High | Effort::Xhigh | Effort::Max => 24_576,
    }
}
