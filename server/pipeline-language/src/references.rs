//! `${argument}` and `$step.path`, and the values that they stand for.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use headway_model::flow::StepResult;
use serde_json::{Map, Value};

use super::exact_json::Json;

/// Pasting must not grow a text without bound.
const MAX_FILLED_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    pub step: String,
    path: String,
}

/// The last field of each is the text as written.
pub enum Piece<'a> {
    Text(&'a str),
    Argument(&'a str, &'a str),
    Reference(Reference, &'a str),
}

#[derive(Clone, Default)]
pub struct Values {
    pub args: Map<String, Value>,
    results: HashMap<String, Arc<Fields>>,
}

/// What references can name of a step's result. Its output is parsed at most once.
struct Fields {
    stdout: Option<Json>,
    json: OnceLock<Option<Json>>,
    approved: Json,
    skipped: Json,
    error: Json,
    error_message: Option<Json>,
}

impl Reference {
    /// Whether a step's result can have such a value at all.
    pub fn is_possible(&self) -> bool {
        matches!(
            self.path.split('.').next(),
            Some("stdout" | "json" | "approved" | "skipped" | "error" | "errorMessage")
        )
    }

    /// The reference that `text` starts with, and its length.
    pub fn at_start(text: &str) -> Option<(Self, usize)> {
        let rest = text.strip_prefix('$')?;
        let (step, rest) = rest.split_at(rest.find(|c| !is_id_char(c)).filter(|end| *end > 0)?);
        let is_path_char = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
        let path = rest
            .strip_prefix('.')?
            .split(|c| !is_path_char(c))
            .next()?
            .split("..")
            .next()?
            .trim_end_matches('.');
        (!path.is_empty()).then(|| {
            (Self { step: step.to_owned(), path: path.to_owned() }, step.len() + path.len() + 2)
        })
    }
}

pub fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let name = text
            .strip_prefix("${")
            .and_then(|rest| rest.split_at_checked(rest.find(|c| !is_id_char(c))?))
            .filter(|(_, rest)| rest.starts_with('}'));
        let (piece, length) = match (name, Reference::at_start(text)) {
            (Some((name, _)), _) => {
                (Piece::Argument(name, &text[..name.len() + 3]), name.len() + 3)
            }
            (_, Some((reference, length))) => {
                (Piece::Reference(reference, &text[..length]), length)
            }
            _ => {
                let first = text.chars().next()?.len_utf8();
                let length = text[first..].find('$').map_or(text.len(), |at| first + at);
                (Piece::Text(&text[..length]), length)
            }
        };
        text = &text[length..];
        Some(piece)
    })
}

pub fn has_any(text: &str) -> bool {
    pieces(text).any(|piece| !matches!(piece, Piece::Text(_)))
}

impl Values {
    pub fn new(args: Map<String, Value>) -> Self {
        Self { args, results: HashMap::new() }
    }

    pub fn has(&self, step: &str) -> bool {
        self.results.contains_key(step)
    }

    pub fn add(&mut self, step: String, result: StepResult) {
        let fields = Fields {
            stdout: result.stdout.map(Json::Text),
            json: OnceLock::new(),
            approved: Json::Bool(result.approved),
            skipped: Json::Bool(result.skipped),
            error: Json::Bool(result.error_message.is_some()),
            error_message: result.error_message.map(Json::Text),
        };
        self.results.insert(step, fields.into());
    }

    /// `None` is a missing value.
    pub(super) fn get(&self, Reference { step, path }: &Reference) -> Option<&Json> {
        let (fields, mut parts) = (self.results.get(step)?, path.split('.'));
        let root = match (parts.next()?, &fields.stdout) {
            ("stdout", Some(stdout)) => stdout,
            ("json", Some(Json::Text(stdout))) => {
                fields.json.get_or_init(|| Json::parse(stdout)).as_ref()?
            }
            ("approved", _) => &fields.approved,
            ("skipped", _) => &fields.skipped,
            ("error", _) => &fields.error,
            ("errorMessage", _) => fields.error_message.as_ref()?,
            _ => return None,
        };
        parts.try_fold(root, Json::get)
    }

    /// One pass, so that what is inserted is never read as a reference.
    pub fn fill(&self, text: &str) -> Result<String, String> {
        pieces(text).try_fold(String::new(), |filled, piece| {
            let value = match piece {
                Piece::Argument(name, _) if self.args.contains_key(name) => {
                    as_text(&self.args[name])
                }
                Piece::Reference(reference, _) if self.results.contains_key(&reference.step) => {
                    self.get(&reference).map(Json::to_text).unwrap_or_default()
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

    /// `None` is no input.
    pub fn input(&self, stdin: Option<&Value>) -> Result<Option<String>, String> {
        let Some(stdin) = stdin else { return Ok(None) };
        let text = stdin.as_str().unwrap_or_default().trim();
        match Reference::at_start(text).filter(|(_, length)| *length == text.len()) {
            Some((reference, _)) => Ok(self.get(&reference).map(|value| {
                if *value == Json::Null { "null".to_owned() } else { value.to_text() }
            })),
            None => Ok(Some(as_text(&self.fill_value(stdin)?))),
        }
    }
}

fn too_long() -> String {
    format!("with its references filled in, a text exceeds {MAX_FILLED_BYTES} bytes")
}

pub fn is_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Values nested too deeply to be stored inside a record count as text.
pub fn json_of(output: &str) -> Option<Value> {
    Json::parse(output).map(Json::into_value)
}

/// An output as a list: its JSON, else its text, else nothing.
pub fn items_of(output: Option<&str>) -> Vec<Value> {
    match output.map(|text| (json_of(text), text)) {
        Some((Some(Value::Array(items)), _)) => items,
        Some((Some(item), _)) => vec![item],
        Some((None, text)) if !text.is_empty() => vec![text.into()],
        _ => Vec::new(),
    }
}

pub fn variable_of(argument: &str) -> String {
    let words: Vec<_> = argument
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    format!("LOBSTER_ARG_{}", words.join("_").to_uppercase())
}
