//! The values that a step can refer to, and filling them in.

pub mod condition;
pub(crate) mod conversions;
pub(crate) mod exact_json;
pub mod references;
mod results;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use headway_model::flow::StepResult;
use serde_json::{Map, Value};

pub use self::exact_json::Json;
use self::references::{Piece, Reference, argument_text, pieces};
pub use self::results::Results;

/// Pasting must not grow a text without bound.
pub(crate) const MAX_FILLED_BYTES: usize = 16 << 20;

#[derive(Clone, Default)]
pub struct Values {
    pub args: Map<String, Value>,
    results: HashMap<String, Arc<Results>>,
}

impl Values {
    pub fn new(args: Map<String, Value>) -> Self {
        Self { args, results: HashMap::new() }
    }

    pub fn add(&mut self, step: String, result: StepResult) {
        let results = Results::new(&step, result);
        self.share(step, results.into());
    }

    pub fn share(&mut self, step: String, results: Arc<Results>) {
        self.results.insert(step, results);
    }

    /// `None` is a missing value.
    fn get(&self, Reference { step, path }: &Reference) -> Option<&Json> {
        self.results.get(step)?.get(path)
    }

    /// Only a branch can lack a result by then: one that lost, or whose step did not end well.
    fn require(&self, Reference { step, .. }: &Reference) -> Result<(), String> {
        let lack = || format!("${step} is a branch that gave no result");
        self.results.get(step).map(drop).ok_or_else(lack)
    }

    /// One pass, so that what is inserted is never read as a reference.
    pub fn fill(&self, text: &str) -> Result<String, String> {
        pieces(text).try_fold(String::new(), |filled, piece| {
            let value = match piece {
                Piece::Argument(name, _) if self.args.contains_key(name) => {
                    argument_text(&self.args[name])
                }
                Piece::Reference(reference, _) if self.results.contains_key(&reference.step) => {
                    match (self.get(&reference), reference.path.as_str()) {
                        (None, "approved" | "skipped") => "false".to_owned(),
                        (value, _) => value.map(Json::to_text).unwrap_or_default(),
                    }
                }
                Piece::Text(written)
                | Piece::Argument(_, written)
                | Piece::Reference(_, written) => written.to_owned(),
            };
            Some(filled + &value)
                .filter(|filled| filled.len() <= MAX_FILLED_BYTES)
                .ok_or_else(too_long)
        })
    }

    /// Fills every string in the value, so that a quote in an argument cannot break its structure.
    pub fn fill_value(&self, value: &Value) -> Result<Value, String> {
        self.fill_within(value, &mut { MAX_FILLED_BYTES })
    }

    fn fill_within(&self, value: &Value, room: &mut usize) -> Result<Value, String> {
        Ok(match value {
            Value::String(text) => {
                let filled = self.fill(text)?;
                *room = room.checked_sub(filled.len()).ok_or_else(too_long)?;
                filled.into()
            }
            Value::Array(items) => {
                items.iter().map(|item| self.fill_within(item, room)).collect::<Result<_, _>>()?
            }
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| Ok((name.clone(), self.fill_within(value, room)?)))
                .collect::<Result<_, String>>()?,
            other => other.clone(),
        })
    }

    /// What a `stdin` or a `for_each` stands for. `None` is no input.
    pub fn input(&self, written: Option<&Value>) -> Result<Option<Cow<'_, Json>>, String> {
        let value = written.map(|written| self.value_of(written)).transpose()?;
        Ok(value.flatten().filter(|value| !value.is_nothing()))
    }

    /// `None` is a missing value.
    pub fn value_of(&self, written: &Value) -> Result<Option<Cow<'_, Json>>, String> {
        let Some(reference) = written.as_str().and_then(Reference::whole) else {
            return Ok(Some(Cow::Owned(Json::of(&self.fill_value(written)?))));
        };
        self.require(&reference)?;
        Ok(self.get(&reference).map(Cow::Borrowed))
    }

    /// The input as a command reads it.
    pub fn stdin(&self, written: Option<&Value>) -> Result<Option<String>, String> {
        Ok(self.input(written)?.map(|value| value.to_text()))
    }
}

pub(crate) fn too_long() -> String {
    format!("with its references filled in, a text exceeds {MAX_FILLED_BYTES} bytes")
}
