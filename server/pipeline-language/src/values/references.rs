//! `${argument}` and `$step.path`, as they are written.

use serde_json::Value;

use super::Json;

const FLAGS: [&str; 3] = ["approved", "skipped", "error"];
const OTHER_FIELDS: [&str; 7] =
    ["id", "stdout", "json", "errorMessage", "response", "subject", "approvedBy"];

#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    pub step: String,
    pub(super) path: String,
}

/// The last field of each is the text as written.
pub enum Piece<'a> {
    Text(&'a str),
    Argument(&'a str, &'a str),
    Reference(Reference, &'a str),
}

impl Reference {
    /// Whether a step's result can have such a value at all.
    pub fn is_possible(&self) -> bool {
        self.path
            .split('.')
            .next()
            .is_some_and(|it| FLAGS.contains(&it) || OTHER_FIELDS.contains(&it))
    }

    /// Whether it is either true or missing.
    pub fn is_flag(&self) -> bool {
        FLAGS.contains(&self.path.as_str())
    }

    /// The reference that is all of `text`.
    pub fn whole(text: &str) -> Option<Self> {
        let text = text.trim();
        Self::at_start(text).filter(|(_, length)| *length == text.len()).map(|(it, _)| it)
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

/// The steps that `text` refers to.
pub fn steps_in(text: &str) -> impl Iterator<Item = String> {
    pieces(text)
        .filter_map(|piece| if let Piece::Reference(it, _) = piece { Some(it.step) } else { None })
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

/// An argument as it is pasted. A list of plain values has commas between them, as in Lobster.
pub fn argument_text(value: &Value) -> String {
    match Json::of(value) {
        Json::Array(items)
            if !items.iter().any(|it| matches!(it, Json::Array(_) | Json::Object(_))) =>
        {
            Json::Array(items).to_loose_text()
        }
        other => other.to_line(),
    }
}

pub fn variable_of(argument: &str) -> String {
    let words: Vec<_> = argument
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    format!("LOBSTER_ARG_{}", words.join("_").to_uppercase())
}
