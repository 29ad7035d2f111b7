//! A form made from the JSON Schema of a pipeline's input. The gateway checks the answer.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A schema with more is answered as JSON.
const MAX_FIELDS: usize = 100;
const YES_AND_NO: [&str; 2] = ["Yes", "No"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    pub response_schema: Value,
    /// In the schema's order.
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    /// `None` if its value is the whole answer.
    pub name: Option<String>,
    pub label: String,
    pub hint: Option<String>,
    pub kind: FieldKind,
    /// What each is called, and its value.
    pub choices: Vec<(String, Value)>,
    pub is_required: bool,
    /// What it holds at first.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FieldKind {
    Text,
    Number,
    Choice,
    Json,
}

impl Form {
    pub fn new(schema: &Value, defaults: Option<&Value>) -> Self {
        let properties =
            schema["properties"].as_object().filter(|it| (1..=MAX_FIELDS).contains(&it.len()));
        let field = |(name, own): (&String, &Value)| {
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|names| names.iter().any(|it| it == name));
            Field::new(Some(name), own, is_required, defaults.and_then(|it| it.get(name)))
        };
        let fields = match properties {
            Some(properties) => properties.iter().map(field).collect(),
            None => vec![Field::new(None, schema, true, defaults)],
        };
        Self { response_schema: schema.clone(), fields }
    }

    /// The answer that these texts make, one for each field. An empty one is left out.
    pub fn response(&self, texts: &[String]) -> Result<Value, String> {
        let mut response = Map::new();
        for (field, text) in self.fields.iter().zip(texts) {
            match (&field.name, text.trim().is_empty()) {
                (_, true) if field.is_required => {
                    return Err(format!("{} is required", field.label));
                }
                (_, true) => {}
                (None, _) => return field.value(text),
                (Some(name), _) => _ = response.insert(name.clone(), field.value(text)?),
            }
        }
        Ok(response.into())
    }

    /// The field that is an answer by itself, so that a word or a button in a chat can give it.
    fn main_field(&self) -> Option<&Field> {
        let mut needed = self.fields.iter().filter(|it| it.is_required || self.fields.len() == 1);
        needed.next().filter(|_| needed.next().is_none())
    }

    pub fn options(&self) -> Vec<String> {
        self.main_field()
            .iter()
            .flat_map(|field| &field.choices)
            .map(|(label, _)| label.clone())
            .collect()
    }

    pub(super) fn advice(&self) -> Option<String> {
        let example = self.fields.iter().map(|it| Some((it.name.clone()?, json!("…"))));
        let example: Map<_, _> =
            example.collect::<Option<_>>().filter(|_| self.main_field().is_none())?;
        Some(format!("Answer on its page, or with JSON: {}", Value::from(example)))
    }
}

/// What `words` could mean as an answer, the likeliest first.
pub fn readings(schema: &Value, words: &str) -> Vec<Value> {
    let (form, json) = (Form::new(schema, None), serde_json::from_str::<Value>(words).ok());
    let value = |field: &Field| field.value(words).unwrap_or_else(|_| words.into());
    match (form.main_field(), json) {
        (_, Some(object @ Value::Object(_))) if form.fields[0].name.is_some() => vec![object],
        (Some(field @ Field { name: Some(name), .. }), _) => vec![json!({ name: value(field) })],
        // A form sends text as JSON.
        (Some(field), json) => json.into_iter().chain([value(field)]).collect(),
        (None, _) => Vec::new(),
    }
}

impl Field {
    fn new(
        name: Option<&String>,
        schema: &Value,
        is_required: bool,
        default: Option<&Value>,
    ) -> Self {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let choices: Vec<_> = match (schema["enum"].as_array(), schema["type"].as_str()) {
            (Some(values), _) => values.iter().map(|value| (plain(value), value.clone())).collect(),
            (None, Some("boolean")) => {
                YES_AND_NO.map(str::to_owned).into_iter().zip([json!(true), json!(false)]).collect()
            }
            _ => Vec::new(),
        };
        let kind = match schema["type"].as_str() {
            _ if !choices.is_empty() => FieldKind::Choice,
            Some("string") => FieldKind::Text,
            Some("number" | "integer") => FieldKind::Number,
            _ => FieldKind::Json,
        };
        let text = default.or(schema.get("default")).and_then(|value| match kind {
            FieldKind::Choice => {
                choices.iter().find(|(_, it)| it == value).map(|(label, _)| label.clone())
            }
            FieldKind::Json => Some(value.to_string()),
            _ => Some(plain(value)),
        });
        Self {
            name: name.cloned(),
            label: schema["title"]
                .as_str()
                .or(name.map(String::as_str))
                .unwrap_or("Answer")
                .to_owned(),
            hint: schema["description"].as_str().map(str::to_owned),
            kind,
            choices,
            is_required,
            text: text.unwrap_or_default(),
        }
    }

    fn value(&self, text: &str) -> Result<Value, String> {
        let json = || serde_json::from_str::<Value>(text).ok();
        let (value, wanted) = match self.kind {
            FieldKind::Text => return Ok(text.into()),
            FieldKind::Number => (json().filter(Value::is_number), "a number"),
            FieldKind::Json => (json(), "JSON"),
            FieldKind::Choice => {
                let exact = self.choices.iter().find(|(label, _)| label == text);
                let alike = || {
                    self.choices.iter().find(|(label, _)| label.eq_ignore_ascii_case(text.trim()))
                };
                (
                    exact.or_else(alike).map(|(_, value)| value.clone()).or_else(json),
                    "one of its choices",
                )
            }
        };
        value.ok_or_else(|| format!("{} must be {wanted}", self.label))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema() -> Value {
        json!({
            "properties": { "go": { "type": "boolean" }, "limit": { "type": "integer" }, "note": { "type": "string" } },
            "required": ["go"],
        })
    }

    #[test]
    fn texts_become_values_of_their_fields_types() {
        let form = Form::new(&schema(), Some(&json!({ "go": false, "limit": 3 })));
        assert_eq!(Vec::from_iter(form.fields.iter().map(|it| it.text.as_str())), ["No", "3", ""]);
        for (texts, expected) in [
            (["Yes", "", "7"], Ok(json!({ "go": true, "note": "7" }))),
            (["No", " 7", ""], Ok(json!({ "go": false, "limit": 7 }))),
            (["", "7", ""], Err("go is required")),
            (["No", "seven", ""], Err("limit must be a number")),
        ] {
            assert_eq!(form.response(&texts.map(str::to_owned)), expected.map_err(str::to_owned));
        }
    }

    #[test]
    fn a_word_answers_the_one_field_that_is_needed() {
        assert_eq!(Form::new(&schema(), None).options(), YES_AND_NO);
        assert_eq!(readings(&schema(), "yes")[0], json!({ "go": true }));
        assert_eq!(readings(&schema(), r#"{"go": false}"#)[0], json!({ "go": false }));
    }
}
