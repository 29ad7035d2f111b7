//! What a run may spend on models.

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::Json;

/// The `kind` of the item that a model stage gives, whose call is counted where it is made.
pub const MODEL_ITEM: &str = "llm.invoke";

/// Dollars for a million tokens in and out, of the models that Lobster has prices for.
const KNOWN_PRICES: [(&str, f64, f64); 9] = [
    ("claude-haiku-3-5", 0.8, 4.0),
    ("claude-opus-4-20250514", 15.0, 75.0),
    ("claude-sonnet-4-5-20250514", 3.0, 15.0),
    ("gemini-1.5-flash", 0.075, 0.3),
    ("gemini-1.5-pro", 1.25, 5.0),
    ("gpt-3.5-turbo", 0.5, 1.5),
    ("gpt-4-turbo", 10.0, 30.0),
    ("gpt-4o", 2.5, 10.0),
    ("gpt-4o-mini", 0.15, 0.6),
];

#[derive(Deserialize)]
#[serde(expecting = "a mapping such as {max_usd: 1, action: stop}")]
pub struct CostLimit {
    #[serde(deserialize_with = "dollars")]
    pub max_usd: f64,
    pub action: Option<OnExcess>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnExcess {
    Warn,
    Stop,
}

/// One use of a model.
#[derive(Clone)]
pub struct Charge {
    pub model: String,
    pub usage: headway_model::usage::Usage,
}

impl CostLimit {
    pub fn excess(&self, spent: f64) -> Option<String> {
        // A sum of floats must not pass a limit that it only reaches.
        ((spent * 1e6).round() / 1e6 > self.max_usd).then(|| {
            format!("Cost limit exceeded: ${spent:.4} spent, and ${} allowed", self.max_usd)
        })
    }
}

pub fn known_price(model: &str) -> Option<headway_model::usage::Price> {
    let (_, input, output) =
        KNOWN_PRICES.iter().find(|(name, ..)| model.rsplit('/').next() == Some(name))?;
    Some(headway_model::usage::Price { input: *input, output: *output, cached_input: None })
}

/// What a step says that it used: items with `usage`, and the `model` beside it.
pub fn charges_in(value: &Json) -> Vec<Charge> {
    let items = if let Json::Array(items) = value { items } else { std::slice::from_ref(value) };
    let charge = |item: &Json| {
        let is_counted = item.get("kind").and_then(Json::as_str) == Some(MODEL_ITEM);
        let usage = item.get("usage").filter(|it| matches!(it, Json::Object(_)) && !is_counted)?;
        let count = |names: [&str; 3]| {
            let given = names.iter().find_map(|name| usage.get(name).filter(|it| !it.is_nothing()));
            given.map(Json::to_number).filter(|count| count.is_finite()).unwrap_or_default() as u64
        };
        Some(Charge {
            model: item.get("model").map(Json::to_text).unwrap_or_default(),
            usage: headway_model::usage::Usage {
                input_tokens: count(["inputTokens", "input_tokens", "prompt_tokens"]),
                output_tokens: count(["outputTokens", "output_tokens", "completion_tokens"]),
                cached_tokens: 0,
            },
        })
    };
    items.iter().filter_map(charge).collect()
}

fn dollars<'de, D: Deserializer<'de>>(written: D) -> Result<f64, D::Error> {
    let amount = Json::of(&Value::deserialize(written)?).as_float();
    amount
        .filter(|it| it.is_finite() && *it >= 0.0)
        .ok_or_else(|| de::Error::custom("max_usd must be a number that is not negative"))
}
