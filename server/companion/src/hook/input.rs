//! A hook's event, read so that no field of it can lose the rest.

use std::collections::HashMap;

use headway_model::outside::MAX_DETAIL_BYTES;
use headway_model::text::shorten;
use headway_model::wire::json;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::clients::CUT_MARK;

/// An event holds the whole result of a tool.
pub const MAX_EVENT_BYTES: u64 = 256 << 20;
/// Only a plan tool's result is read, and that is short.
const RESULT_FIELDS: [&str; 3] = ["tool_response", "tool_result", "tool_output"];
const MAX_RESULT_BYTES: usize = 128 << 10;
/// A larger object is taken apart, for the sake of its small fields.
const MAX_WHOLE_BYTES: usize = MAX_DETAIL_BYTES;
const MAX_DEPTH: usize = 3;
/// Of all that is kept.
const ROOM: usize = 4 << 20;

/// A field that is too large or nested too deep is shortened or left out, and the event marked.
pub fn parse(input: &[u8]) -> serde_json::Result<Value> {
    let input = String::from_utf8_lossy(input);
    let mut fields: HashMap<String, &RawValue> = serde_json::from_str(&input)?;
    fields.retain(|name, field| {
        field.get().len() <= MAX_RESULT_BYTES || !RESULT_FIELDS.contains(&name.as_str())
    });
    let mut room = Room { bytes: ROOM, has_run_out: false };
    let mut event = object(fields, 1, &mut room);
    if room.has_run_out {
        event[CUT_MARK] = true.into();
    }
    Ok(event)
}

struct Room {
    bytes: usize,
    has_run_out: bool,
}

fn object(fields: HashMap<String, &RawValue>, depth: usize, room: &mut Room) -> Value {
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|(_, field)| field.get().len());
    let kept = fields.into_iter().filter_map(|(name, field)| {
        let value = value(field.get(), depth, room);
        room.has_run_out |= value.is_none();
        Some((name, value?))
    });
    Value::Object(kept.collect())
}

fn value(text: &str, depth: usize, room: &mut Room) -> Option<Value> {
    if text.starts_with('{') && depth < MAX_DEPTH {
        let whole = (text.len() <= MAX_WHOLE_BYTES).then(|| value(text, MAX_DEPTH, room)).flatten();
        return whole.or_else(|| Some(object(serde_json::from_str(text).ok()?, depth + 1, room)));
    }
    room.bytes = room.bytes.checked_sub(text.len().min(MAX_WHOLE_BYTES))?;
    if text.starts_with('"') {
        let whole: String = serde_json::from_str(&json::replace_lone_surrogates(text)).ok()?;
        room.has_run_out |= whole.len() > MAX_DETAIL_BYTES;
        return Some(shorten(&whole, MAX_DETAIL_BYTES).into());
    }
    // The companion reads it within a message, which nests it once more.
    json::parse(text).ok().filter(|it| text.len() <= MAX_WHOLE_BYTES && nesting(it) <= 64)
}

fn nesting(value: &Value) -> usize {
    let inner = value.as_array().into_iter().flatten();
    let inner = inner.chain(value.as_object().into_iter().flat_map(|fields| fields.values()));
    inner.map(|inner| nesting(inner) + 1).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn small_fields_survive_large_and_deep_ones_beside_them() {
        let large = "x".repeat(5 << 20);
        for depth in [100, 127, 1000] {
            let deep = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
            let event = format!(
                r#"{{"session_id": "a\ud83d", "tool_response": "{large}",
                    "tool_input": {{"file_path": "f", "content": "{large}", "deep": {deep}}}}}"#
            );
            let content = shorten(&large, MAX_DETAIL_BYTES);
            assert!(
                parse(event.as_bytes()).unwrap()
                    == json!({
                        "session_id": "a\u{fffd}",
                        "tool_input": { "file_path": "f", "content": content },
                        CUT_MARK: true,
                    })
            );
        }
    }
}
