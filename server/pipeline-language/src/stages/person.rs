//! The stages that wait for a person.

use serde_json::{Value, json};

use super::Order;
use super::options::{Fault, Options};
use crate::{Json, input};

const USUAL_PREVIEW_ITEMS: usize = 5;

#[derive(Clone)]
pub struct Question {
    pub prompt: String,
    pub schema: Value,
    is_about_items: bool,
}

#[derive(Clone)]
pub struct Consent {
    pub prompt: String,
    preview_items: Option<usize>,
}

pub(super) fn question(options: &Options) -> Result<Order, Fault> {
    let usual = || {
        json!({
            "type": "object",
            "properties": {
                "decision": { "type": "string", "enum": ["approve", "reject", "redraft"] },
                "feedback": { "type": "string", "description": "Feedback for redraft" },
            },
            "required": ["decision"],
        })
    };
    let schema = options.json("schema")?.unwrap_or_else(usual);
    input::check_schema(&schema).map_err(|fault| Fault(Some("schema"), fault))?;
    Ok(Order::Ask(Question {
        prompt: options.text("prompt")?.unwrap_or_else(|| "Input required".to_owned()),
        schema,
        is_about_items: options.is_on("subject-from-stdin")?
            || options.is_on("subjectFromStdin")?,
    }))
}

pub(super) fn consent(options: &Options) -> Result<Order, Fault> {
    let has_preview = options.is_on("preview-from-stdin")? || options.is_on("previewFromStdin")?;
    let limit = options.number("limit")?.or(options.number("preview-limit")?);
    Ok(Order::Approve(Consent {
        prompt: options.text("prompt")?.unwrap_or_else(|| "Approve?".to_owned()),
        preview_items: has_preview.then_some(limit.unwrap_or(USUAL_PREVIEW_ITEMS)),
    }))
}

impl Question {
    pub fn subject(&self, items: &[Json]) -> Option<Json> {
        let text = Vec::from_iter(items.iter().map(Json::to_line)).join("\n");
        (self.is_about_items && !items.is_empty())
            .then(|| Json::object([("text", Json::Text(text))]))
    }
}

impl Consent {
    pub fn preview(&self, items: &[Json]) -> Option<String> {
        let shown =
            Some(&items[..self.preview_items?.min(items.len())]).filter(|it| !it.is_empty())?;
        let texts: Option<Vec<_>> = shown.iter().map(Json::as_str).collect();
        Some(texts.map_or_else(|| Json::Array(shown.to_vec()).pretty(), |texts| texts.join("\n")))
    }
}
