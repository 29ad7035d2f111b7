//! A model's reply, as it arrives and once it is whole.

use headway_model::chat::ToolCall;
use headway_model::usage::Usage;
use serde_json::{Value, json};

use crate::apis::Dialect;
use crate::failure::Failure;
use crate::{ModelName, Thoughts};

/// Mistral takes ids of this length alone.
pub const CALL_ID_LENGTH: usize = 9;
const MAX_CALLS: usize = 256;

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub thoughts: Option<Thoughts>,
    /// The model did not choose to stop here, so its last call may be incomplete and still parse.
    pub is_cut_off: bool,
    pub usage: Usage,
}

#[derive(Default)]
pub struct Gathered {
    pub text: String,
    pub calls: Vec<PartialCall>,
    /// The reply's blocks, items or parts, as its API has them.
    pub native: Vec<Value>,
    pub reasoning: String,
    pub usage: Usage,
    /// The model has said why it stops.
    pub has_ended: bool,
    pub is_cut_off: bool,
    /// Nothing more follows.
    pub is_closed: bool,
}

#[derive(Default)]
pub struct PartialCall {
    pub index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// What came with it, and has to go back with it.
    pub extra: Value,
}

impl Gathered {
    pub fn size(&self) -> usize {
        self.text.len()
            + self.calls.iter().map(|it| 1 + it.name.len() + it.arguments.len()).sum::<usize>()
    }

    pub fn add_call(&mut self, call: PartialCall) -> Result<(), Failure> {
        self.calls.push(call);
        if self.calls.len() > MAX_CALLS {
            Err(Failure::lasting(format!("its reply has more than {MAX_CALLS} tool calls")))
        } else {
            Ok(())
        }
    }

    pub fn end(&mut self, is_cut_off: bool) {
        (self.has_ended, self.is_cut_off) = (true, is_cut_off);
    }

    /// For a `reason` such as a filter's. Words that were shown already are kept.
    pub fn end_early(&mut self, reason: &str) -> Result<(), Failure> {
        self.end(true);
        if self.size() == 0 {
            Err(Failure::lasting(format!("it gave no answer, with the reason {reason:?}")))
        } else {
            Ok(())
        }
    }

    pub fn into_reply(
        self,
        dialect: &dyn Dialect,
        model: &ModelName,
        binding: Option<String>,
    ) -> Reply {
        let thoughts = dialect.thoughts(&self).map(|native| Thoughts {
            api: dialect.api(),
            model: model.to_string(),
            binding,
            native,
        });
        let calls = self.calls.into_iter().map(PartialCall::finish).collect();
        Reply { text: self.text, calls, thoughts, is_cut_off: self.is_cut_off, usage: self.usage }
    }
}

impl PartialCall {
    /// Text that is no JSON stays text, so that the call is refused and not taken for an empty one.
    pub fn parsed_arguments(&self) -> Value {
        match self.arguments.trim() {
            "" => json!({}),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        }
    }

    fn finish(self) -> ToolCall {
        let arguments = self.parsed_arguments();
        let made_up =
            || std::iter::repeat_with(fastrand::alphanumeric).take(CALL_ID_LENGTH).collect();
        ToolCall::new(
            Some(self.id).filter(|id| !id.is_empty()).unwrap_or_else(made_up),
            self.name,
            arguments,
        )
    }
}
