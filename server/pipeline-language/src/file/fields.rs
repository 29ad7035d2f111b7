//! One mapping of a file. Reading goes on past a fault, to report them all.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::source::Severity;
use crate::references;

pub struct Finding {
    pub severity: Severity,
    /// The step that it is about and any within that, and the key there or in the workflow.
    pub position: Vec<usize>,
    pub key: String,
    pub message: String,
}

/// Whatever is not taken from it is an unknown key.
pub struct Fields<'a> {
    rest: Map<String, Value>,
    position: Vec<usize>,
    findings: &'a mut Vec<Finding>,
}

impl<'a> Fields<'a> {
    pub fn of(value: &Value, position: Vec<usize>, findings: &'a mut Vec<Finding>) -> Self {
        let mut rest = value.as_object().cloned().unwrap_or_default();
        rest.retain(|_, value| !value.is_null());
        Self { rest, position, findings }
    }

    /// A step or a branch within this step.
    pub fn inner(&mut self, value: &Value, position: usize) -> Fields<'_> {
        Fields::of(value, [&self.position[..], &[position]].concat(), self.findings)
    }

    pub fn has(&self, key: &str) -> bool {
        self.rest.contains_key(key)
    }

    /// The steps that it refers to, apart from those within it.
    pub fn named_steps(&self) -> BTreeSet<String> {
        let own =
            self.rest.iter().filter(|(key, _)| !["steps", "parallel"].contains(&key.as_str()));
        own.flat_map(|(_, value)| Vec::from_iter(references::steps_in(&value.to_string())))
            .collect()
    }

    pub fn take<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        let value = self.rest.shift_remove(key)?;
        self.decode(key, value)
    }

    pub fn decode<T: DeserializeOwned>(&mut self, key: &str, value: Value) -> Option<T> {
        let mut unknown = Vec::new();
        let read = serde_ignored::deserialize(value, |path| {
            unknown.push(format!("unknown key {key}.{path}"))
        });
        unknown.into_iter().for_each(|message| self.warn(key, message));
        read.map_err(|fault| self.error(key, format!("{key}: {fault}"))).ok()
    }

    /// YAML reads `run: true` and `id: 1` as other types, and they are meant as text.
    pub fn text(&mut self, key: &str) -> Option<String> {
        let value: Value = self.take(key)?;
        if value.is_array() || value.is_object() {
            self.error(key, format!("{key} must be text"));
        }
        Some(references::as_text(&value))
    }

    pub fn env(&mut self) -> Vec<(String, String)> {
        let env: Map<String, Value> = self.take("env").unwrap_or_default();
        if let Some(name) = env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
            self.error("env", format!("{name:?} cannot name a variable"));
        }
        env.iter().map(|(name, value)| (name.clone(), references::as_text(value))).collect()
    }

    pub fn refuse(&mut self, key: &str, why: &str) {
        if self.rest.shift_remove(key).is_some_and(|value| value != false) {
            self.error(key, why.to_owned());
        }
    }

    pub fn ignore(&mut self, key: &str, place: &str) {
        if self.rest.shift_remove(key).is_some() {
            self.warn(key, format!("{key} has no effect on {place}"));
        }
    }

    pub fn error(&mut self, key: &str, message: String) {
        self.findings.push(Finding {
            severity: Severity::Error,
            position: self.position.clone(),
            key: key.to_owned(),
            message,
        });
    }

    pub fn warn(&mut self, key: &str, message: String) {
        self.findings.push(Finding {
            severity: Severity::Warning,
            position: self.position.clone(),
            key: key.to_owned(),
            message,
        });
    }

    pub fn finish(mut self) {
        for (key, _) in std::mem::take(&mut self.rest) {
            // Ignoring `Approval` or `When` would run a step that was meant to be held back.
            match ["approval", "input", "when", "condition"]
                .into_iter()
                .find(|guard| guard.eq_ignore_ascii_case(&key))
            {
                Some(guard) if !self.position.is_empty() => {
                    self.error(&key, format!("the key {key} must be written {guard}"))
                }
                _ => self.warn(&key, format!("unknown key {key}")),
            }
        }
    }
}
