//! Lobster is written in JavaScript, so its files count on that language's conversions.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::Json;

impl Json {
    /// JavaScript's `String(value)`, with nothing for null.
    pub(crate) fn to_loose_text(&self) -> String {
        match self {
            Self::Array(items) => Vec::from_iter(items.iter().map(Self::to_loose_text)).join(","),
            Self::Object(_) => "[object Object]".to_owned(),
            other => other.to_text(),
        }
    }

    /// JavaScript's `Number(value)`.
    pub(crate) fn to_number(&self) -> f64 {
        match self {
            Self::Missing => f64::NAN,
            Self::Bool(flag) => u8::from(*flag).into(),
            other => number_in(&other.to_loose_text()),
        }
    }

    /// As `get`, and lists and texts have a `length`.
    pub(crate) fn property(&self, name: &str) -> Cow<'_, Self> {
        let character = |text: &str| Some(text.chars().nth(name.parse().ok()?)?.to_string());
        match (self, name) {
            (Self::Array(items), "length") => Cow::Owned(Self::of(&items.len())),
            (Self::Text(text), "length") => Cow::Owned(Self::of(&width(text))),
            (Self::Text(text), _) => Cow::Owned(character(text).map_or(Self::Missing, Self::Text)),
            _ => self.get(name).map_or(Cow::Owned(Self::Missing), Cow::Borrowed),
        }
    }

    /// A path with no names in it, such as `.`, is the whole value.
    pub(crate) fn at(&self, path: &str) -> Cow<'_, Self> {
        path.split('.').filter(|name| !name.is_empty()).fold(Cow::Borrowed(self), |value, name| {
            match value {
                Cow::Borrowed(value) => value.property(name),
                Cow::Owned(value) => Cow::Owned(value.property(name).into_owned()),
            }
        })
    }
}

pub(crate) fn number_in(text: &str) -> f64 {
    let text = text.trim();
    let radix = match text.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        _ => 10,
    };
    let is_decimal = text.trim_start_matches(['+', '-']) == "Infinity"
        || text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c));
    match radix {
        _ if text.is_empty() => 0.0,
        10 => text.parse().ok().filter(|_| is_decimal).unwrap_or(f64::NAN),
        _ => u128::from_str_radix(&text[2..], radix).map_or(f64::NAN, |number| number as f64),
    }
}

/// In UTF-16 units, as is `text_order`.
pub(crate) fn width(text: &str) -> usize {
    text.encode_utf16().count()
}

pub(crate) fn text_order(left: &str, right: &str) -> Ordering {
    left.encode_utf16().cmp(right.encode_utf16())
}
