//! JSON whose numbers stay as they were written, where a float would round an id or an amount.

use std::cmp::Ordering;

use headway_model::flow::MAX_VALUE_DEPTH;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Json {
    Null,
    Bool(bool),
    Number(Box<RawValue>),
    Text(String),
    Array(Vec<Json>),
    Object(IndexMap<String, Json>),
}

/// A number in one form, however it was written: 0.`digits` times ten to the `exponent`.
#[derive(PartialEq, Default)]
struct Decimal {
    is_negative: bool,
    digits: String,
    exponent: i64,
}

impl Json {
    /// `None` also for a value nested too deeply to be stored inside a record.
    pub fn parse(text: &str) -> Option<Self> {
        Self::read(serde_json::from_str(text.trim()).ok()?, MAX_VALUE_DEPTH)
    }

    fn read(raw: &RawValue, depth_left: usize) -> Option<Self> {
        let (text, inner) = (raw.get(), |raw| Self::read(raw, depth_left - 1));
        Some(match text.as_bytes()[0] {
            b'[' | b'{' if depth_left == 0 => return None,
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                Self::Array(items.into_iter().map(inner).collect::<Option<_>>()?)
            }
            b'{' => {
                let fields: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
                let field = |(name, raw)| Some((name, inner(raw)?));
                Self::Object(fields.into_iter().map(field).collect::<Option<_>>()?)
            }
            b'"' => Self::Text(serde_json::from_str(text).ok()?),
            b'n' => Self::Null,
            first @ (b't' | b'f') => Self::Bool(first == b't'),
            _ => Self::Number(raw.to_owned()),
        })
    }

    /// A field, or an item by its index.
    pub fn get(&self, part: &str) -> Option<&Self> {
        match self {
            Self::Object(fields) => fields.get(part),
            Self::Array(items) => items.get(part.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// A command's output is text, so text that is a number counts as one.
    pub fn as_float(&self) -> Option<f64> {
        let text = match self {
            Self::Number(number) => number.get(),
            Self::Text(text) => text.trim(),
            _ => return None,
        };
        text.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Two numbers are compared exactly.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        let (Self::Number(left), Self::Number(right)) = (self, other) else {
            return self.as_float()?.partial_cmp(&other.as_float()?);
        };
        let (left, right) = (Decimal::of(left.get()), Decimal::of(right.get()));
        let size = |it: Decimal| (!it.digits.is_empty(), it.exponent, it.digits);
        Some(match (left.is_negative, right.is_negative) {
            (false, false) => size(left).cmp(&size(right)),
            (true, true) => size(right).cmp(&size(left)),
            (left, right) => right.cmp(&left),
        })
    }

    /// As it is pasted: text without its quotes, and nothing for null.
    pub fn to_text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Text(text) => text.clone(),
            other => headway_model::wire::json::encode(other),
        }
    }

    /// A number that would be rounded becomes text.
    pub fn into_value(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Text(text) => text.into(),
            Self::Array(items) => items.into_iter().map(Self::into_value).collect(),
            Self::Object(fields) => {
                fields.into_iter().map(|(name, value)| (name, value.into_value())).collect()
            }
            Self::Number(number) => {
                let written = Decimal::of(number.get());
                // C prints a float with 17 digits, where fewer would name it too.
                let is_exact = |value: &Value| {
                    let in_full = value.as_f64().map(|float| format!("{float:.16e}"));
                    in_full
                        .into_iter()
                        .chain([value.to_string()])
                        .any(|it| Decimal::of(&it) == written)
                };
                let value = serde_json::from_str(number.get()).ok();
                value.filter(is_exact).unwrap_or_else(|| number.get().into())
            }
        }
    }
}

/// `1` and `1.0` are one number.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Number(left), Self::Number(right)) => {
                Decimal::of(left.get()) == Decimal::of(right.get())
            }
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Array(left), Self::Array(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => left == right,
            _ => false,
        }
    }
}

impl Decimal {
    fn of(number: &str) -> Self {
        let (mantissa, power) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let digits = all.trim_start_matches('0');
        if digits.is_empty() {
            return Self::default();
        }
        let shift = digits.len() as i64 - fraction.len() as i64;
        Self {
            is_negative: mantissa.starts_with('-'),
            digits: digits.trim_end_matches('0').to_owned(),
            exponent: power.parse().unwrap_or(i64::MAX).saturating_add(shift),
        }
    }
}
