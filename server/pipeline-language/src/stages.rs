//! The built-in stages of a `pipeline` step, as they are written.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::provenance::{self, OnStale};
use super::references::Values;

const MAX_VALIDATION_RETRIES: u32 = 10;

/// Its options may still hold references.
#[derive(Clone)]
pub struct Stage {
    kind: Kind,
    options: HashMap<String, String>,
}

#[derive(Clone, Copy)]
enum Kind {
    Invoke,
    Task,
    Provenance,
}

/// A stage with its references filled in.
pub enum Order {
    Invoke { ask: Ask, retries: u32, keeps_provenance: bool },
    Task(Ask),
    Provenance(provenance::Rule),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    pub prompt: String,
    pub input: Option<Value>,
    pub schema: Option<Value>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub timeout_ms: Option<u32>,
}

pub fn parse(text: &str) -> Result<Vec<Stage>, String> {
    split_at_bars(text).into_iter().map(Stage::parse).collect()
}

fn split_at_bars(text: &str) -> Vec<&str> {
    let (mut quote, mut is_escaped) = (None, false);
    let is_bar = |c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' if quote != Some('\'') => is_escaped = true,
            '\'' | '"' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => return c == '|' && quote.is_none(),
        }
        false
    };
    text.split(is_bar).collect()
}

impl Stage {
    fn parse(text: &str) -> Result<Self, String> {
        let mut words =
            shlex::split(text).ok_or("a quote in the pipeline is never closed")?.into_iter();
        let name = words.next().ok_or("the pipeline has an empty stage")?;
        let (kind, known): (_, &[&str]) = match name.as_str() {
            "llm.invoke" | "llm_task.invoke" => (
                Kind::Invoke,
                &[
                    "prompt",
                    "provider",
                    "model",
                    "output-schema",
                    "max-validation-retries",
                    "keep-provenance",
                    "timeout-ms",
                ],
            ),
            "openclaw.invoke" | "clawd.invoke" => (Kind::Task, &["tool", "action", "args-json"]),
            "provenance.check" => (Kind::Provenance, &["max-age", "on-stale"]),
            _ => {
                return Err(format!(
                    "the stage {name} is not supported; use llm.invoke, openclaw.invoke or provenance.check, or a run step"
                ));
            }
        };
        let mut options = HashMap::new();
        while let Some(word) = words.next() {
            let (flag, inline) = word
                .split_once('=')
                .map_or((&*word, None), |(flag, value)| (flag, Some(value.to_owned())));
            let option = flag
                .strip_prefix("--")
                .filter(|option| known.contains(option))
                .ok_or(format!("{name} does not support {flag}"))?;
            let value = inline.or_else(|| {
                if option == "keep-provenance" { Some("true".to_owned()) } else { words.next() }
            });
            options.insert(option.to_owned(), value.ok_or(format!("{flag} needs a value"))?);
        }
        let stage = Self { kind, options };
        match stage.order(&Values::default()) {
            Err((option, fault))
                if !stage
                    .options
                    .get(option)
                    .is_some_and(|value| option != "tool" && super::references::has_any(value)) =>
            {
                Err(format!("{name} --{option}: {fault}"))
            }
            _ => Ok(stage),
        }
    }

    /// An error names its option.
    pub fn order(&self, values: &Values) -> Result<Order, (&'static str, String)> {
        let options = Options { written: &self.options, values };
        Ok(match self.kind {
            Kind::Provenance => Order::Provenance(provenance::Rule {
                max_age: options
                    .required("max-age", |text| Ok(headway_model::time::parse_duration(text)?))?,
                on_stale: options.read("on-stale", OnStale::parse)?.unwrap_or(OnStale::Reject),
            }),
            Kind::Task => {
                options.required("tool", |tool| expect(tool, "llm-task"))?;
                options.read("action", |action| expect(action, "json"))?;
                let ask: Ask =
                    options.json("args-json")?.ok_or(("args-json", "it is required".to_owned()))?;
                ask.schema
                    .iter()
                    .try_for_each(check_schema)
                    .map_err(|fault| ("args-json", fault))?;
                Order::Task(ask)
            }
            Kind::Invoke => {
                let (text, number) = (
                    |text: &str| Ok(text.to_owned()),
                    |text: &str| {
                        text.parse::<u32>().map_err(|_| "expected a whole number".to_owned())
                    },
                );
                let ask = Ask {
                    prompt: options.required("prompt", text)?,
                    provider: options.read("provider", text)?,
                    model: options.read("model", text)?,
                    schema: options.json("output-schema")?,
                    timeout_ms: options.read("timeout-ms", number)?,
                    ..Ask::default()
                };
                ask.schema
                    .iter()
                    .try_for_each(check_schema)
                    .map_err(|fault| ("output-schema", fault))?;
                let retries = options.read("max-validation-retries", number)?.unwrap_or(1);
                if retries > MAX_VALIDATION_RETRIES {
                    return Err((
                        "max-validation-retries",
                        format!("it must be at most {MAX_VALIDATION_RETRIES}"),
                    ));
                }
                Order::Invoke {
                    ask,
                    retries,
                    keeps_provenance: options
                        .read("keep-provenance", text)?
                        .is_some_and(|flag| flag != "false"),
                }
            }
        })
    }
}

struct Options<'a> {
    written: &'a HashMap<String, String>,
    values: &'a Values,
}

impl Options<'_> {
    fn read<T>(
        &self,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, (&'static str, String)> {
        self.written
            .get(name)
            .map(|text| parse(&self.values.fill(text)?))
            .transpose()
            .map_err(|fault| (name, fault))
    }

    fn required<T>(
        &self,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, (&'static str, String)> {
        self.read(name, parse)?.ok_or((name, "it is required".to_owned()))
    }

    /// References inside strings are filled after parsing; one that stands for a whole value, before.
    fn json<T: serde::de::DeserializeOwned>(
        &self,
        name: &'static str,
    ) -> Result<Option<T>, (&'static str, String)> {
        match self.written.get(name).and_then(|text| serde_json::from_str::<Value>(text).ok()) {
            Some(value) => self
                .values
                .fill_value(&value)
                .and_then(|value| T::deserialize(value).map_err(|fault| fault.to_string()))
                .map(Some)
                .map_err(|fault| (name, fault)),
            None => self
                .read(name, |text| serde_json::from_str(text).map_err(|fault| fault.to_string())),
        }
    }
}

fn expect(given: &str, only: &str) -> Result<(), String> {
    if given == only { Ok(()) } else { Err(format!("{given} is not supported, only {only}")) }
}

fn check_schema(schema: &Value) -> Result<(), String> {
    jsonschema::validator_for(schema)
        .map(drop)
        .map_err(|fault| format!("the schema is not valid: {fault}"))
}
