//! JSON as the protocol reads it: closed objects, no `null` for "absent", errors that name the field.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::Error;

pub const MAX_PARAMS_BYTES: usize = 4 << 20;

/// The params in which `null` means something: it clears the field, or is the value.
const NULLABLE: [&str; 7] = [
    "currentStep",
    "stateJson",
    "waitJson",
    "blockedTaskId",
    "blockedSummary",
    "payload",
    "response",
];

/// Encodes one of our own types.
pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("wire types have string keys and no failing serializers")
}

/// Decodes a method's params.
pub fn params<T: DeserializeOwned>(method: &str, text: &str) -> Result<T, Error> {
    parse(text).and_then(decode).map_err(|fault| invalid_params(method, &fault))
}

fn invalid_params(method: &str, fault: &str) -> Error {
    Error::invalid(format!("invalid {method} params: {fault}"))
}

/// Parses at most `MAX_PARAMS_BYTES`, nested at most 128 deep.
pub fn parse(text: &str) -> Result<Value, String> {
    if text.len() > MAX_PARAMS_BYTES {
        return Err(format!("the JSON exceeds {MAX_PARAMS_BYTES} bytes"));
    }
    serde_json::from_str(&replace_lone_surrogates(text)).map_err(|error| error.to_string())
}

/// Decodes an object of named arguments.
pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    check_arguments(&value)?;
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

fn check_arguments(value: &Value) -> Result<(), String> {
    let fields = value.as_object().ok_or("expected a JSON object")?;
    if let Some((name, _)) =
        fields.iter().find(|(name, value)| value.is_null() && !NULLABLE.contains(&name.as_str()))
    {
        return Err(format!("{name} must not be null; leave it out instead"));
    }
    Ok(())
}

/// For an optional field in which `null` is a value, and not the same as absence.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// JavaScript clients that cut a string inside an emoji send half of a surrogate pair.
pub fn replace_lone_surrogates(text: &str) -> Cow<'_, str> {
    const ESCAPE: usize = r"\ud800".len();
    let unit =
        |at: usize| u16::from_str_radix(text.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok();
    let mut mended = Cow::Borrowed(text);
    let mut next = 0;
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + ESCAPE)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 2 * ESCAPE,
            (Some(0xd800..=0xdfff), _) => mended.to_mut().replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::card::tool::Arguments;

    #[test]
    fn half_a_surrogate_pair_reads_as_a_replacement_character() {
        assert_eq!(
            parse(r#""\ud83d \ud83d\ude00 \ude00 \\ud83d""#).unwrap(),
            "\u{fffd} 😀 \u{fffd} \\ud83d"
        );
    }

    #[test]
    fn errors_name_the_field() {
        for (arguments, expected) in [
            (json!({ "markdown": null }), "markdown must not be null"),
            (json!({ "title": "x" }), "unknown field `title`"),
            (
                json!({ "plan": [{ "step": "a", "status": "done" }] }),
                "plan[0].status: unknown variant `done`",
            ),
            (json!([]), "expected a JSON object"),
        ] {
            let error = decode::<Arguments>(arguments).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
