//! The schema of an answer that a person gives.

use jsonschema::{Draft, Validator};
use serde_json::Value;

/// Lobster reads a schema as draft 7, and checks no formats.
fn validator(schema: &Value) -> Result<Validator, String> {
    if !schema.is_object() {
        return Err("it must be a mapping".to_owned());
    }
    let options = jsonschema::options().should_validate_formats(false);
    let options =
        if schema.get("$schema").is_none() { options.with_draft(Draft::Draft7) } else { options };
    options.build(schema).map_err(|fault| format!("the schema is not valid: {fault}"))
}

pub fn check_schema(schema: &Value) -> Result<(), String> {
    validator(schema).map(drop)
}

pub fn check_response(schema: &Value, response: &Value) -> Result<(), String> {
    validator(schema)?.validate(response).map_err(|fault| {
        let place = Some(fault.instance_path().to_string()).filter(|it| !it.is_empty());
        let place = place.as_deref().unwrap_or("/");
        // A form shows the title, and not the name.
        let title = schema.pointer(&format!("/properties{place}/title")).and_then(Value::as_str);
        let title = title.map(|it| format!(" ({it})")).unwrap_or_default();
        format!("the answer failed schema validation at {place}{title}: {}", fault.masked())
    })
}

/// What words from a chat or a terminal mean: the first reading of them that fits.
pub fn response_in(schema: &Value, words: &str) -> Result<Value, String> {
    let readings = headway_model::chat::form::readings(schema, words);
    let fitting = readings.iter().find(|reading| check_response(schema, reading).is_ok());
    let response =
        fitting.or(readings.first()).cloned().ok_or("the answer must be a JSON object")?;
    check_response(schema, &response).map(|()| response)
}
