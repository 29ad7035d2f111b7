//! JSON whose numbers stay as they were written wherever a float would round an id or an amount.

use std::cmp::Ordering;

use headway_model::flow::MAX_VALUE_DEPTH;
use headway_model::wire::json::encode;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Json {
    /// What a stage makes of a field that is not there. An object leaves it out, a list has null.
    Missing,
    Null,
    Bool(bool),
    Number(Box<RawValue>),
    Text(String),
    Array(Vec<Json>),
    #[serde(serialize_with = "present_fields")]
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
            _ => Self::number(raw),
        })
    }

    /// `1.50` is written `1.5`, as Lobster does, but only if that is the same number.
    fn number(raw: &RawValue) -> Self {
        let shortest = raw.get().parse().ok().filter(|it: &f64| it.is_finite()).map(float_text);
        let same =
            shortest.filter(|it| it != raw.get() && Decimal::of(it) == Decimal::of(raw.get()));
        Self::Number(
            same.and_then(|it| RawValue::from_string(it).ok()).unwrap_or_else(|| raw.to_owned()),
        )
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::parse(&encode(value)).unwrap_or(Self::Missing)
    }

    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// One item stands alone, and any other number of them is a list.
    pub fn gathered(mut items: Vec<Self>) -> Self {
        if items.len() == 1 { items.remove(0) } else { Self::Array(items) }
    }

    pub fn into_items(self) -> Vec<Self> {
        match self {
            Self::Missing => Vec::new(),
            Self::Array(items) => items,
            item => vec![item],
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Missing | Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn encode(&self) -> String {
        encode(self)
    }

    pub fn pretty(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are text")
    }

    /// Text without its quotes, and anything else as JSON.
    pub fn to_line(&self) -> String {
        self.as_str().map_or_else(|| self.encode(), str::to_owned)
    }

    /// A field, or an item by its index.
    pub fn get(&self, part: &str) -> Option<&Self> {
        let found = match self {
            Self::Object(fields) => fields.get(part),
            Self::Array(items) => items.get(part.parse::<usize>().ok()?),
            _ => None,
        };
        found.filter(|it| !matches!(it, Self::Missing))
    }

    /// A command's output is text, so text that is a number counts as one.
    pub fn as_float(&self) -> Option<f64> {
        let is_numeric = match self {
            Self::Text(text) => !text.trim().is_empty(),
            other => matches!(other, Self::Number(_)),
        };
        is_numeric.then(|| self.to_number()).filter(|number| !number.is_nan())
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
        if self.is_nothing() { String::new() } else { self.to_line() }
    }

    /// A number that would be rounded becomes text.
    pub fn into_value(self) -> Value {
        match self {
            Self::Missing | Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Text(text) => text.into(),
            Self::Array(items) => items.into_iter().map(Self::into_value).collect(),
            Self::Object(fields) => {
                let present = fields.into_iter().filter(|(_, it)| !matches!(it, Self::Missing));
                present.map(|(name, value)| (name, value.into_value())).collect()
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

fn present_fields<S: Serializer>(
    fields: &IndexMap<String, Json>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(fields.iter().filter(|(_, value)| !matches!(value, Json::Missing)))
}

pub(crate) fn float_text(number: f64) -> String {
    ryu_js::Buffer::new().format(number).to_owned()
}

/// `1` and `1.0` are one number.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Missing, Self::Missing) | (Self::Null, Self::Null) => true,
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
