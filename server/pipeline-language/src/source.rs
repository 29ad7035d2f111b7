//! Reading a pipeline file, and pointing at the line of each fault in it.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use headway_model::text::one_line;
use headway_system::text_file;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::workflow::{Finding, Workflow};

const EXTENSIONS: [&str; 4] = ["lobster", "yaml", "yml", "json"];
const MAX_DEPTH: usize = 32;
const MAX_ALIASES: usize = 200;
const MAX_ALIASED_EVENTS: usize = 20_000;
const MAX_EXPANDED_BYTES: usize = 2 << 20;

pub struct Checked {
    pub file: PathBuf,
    pub definition: Value,
    /// `None` if there is an error.
    pub workflow: Option<Workflow>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub file: String,
    pub line: Option<u64>,
    pub step: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

type KeyLines = HashMap<String, Spanned<IgnoredAny>>;

#[derive(Deserialize)]
struct StepLines {
    steps: Vec<Spanned<KeyLines>>,
}

/// Runs nothing.
pub fn check_file(file: &Path) -> Checked {
    let read = || {
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        ensure!(
            EXTENSIONS.iter().any(|known| extension == *known),
            "the name must end in .lobster, .yaml, .yml or .json"
        );
        // Opening a pipe would wait for ever.
        ensure!(file.metadata()?.is_file(), "it is no regular file");
        text_file::read(File::open(file)?)
    };
    check_text(file, read())
}

pub fn check_text(file: &Path, text: Result<String>) -> Checked {
    let diagnostic = |severity, line, step, message| Diagnostic {
        severity,
        file: file.display().to_string(),
        line,
        step,
        message,
    };
    let parsed = text.and_then(|text| Ok((parse(&text)?, text)));
    let (definition, text) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            let line = error
                .downcast_ref::<serde_saphyr::Error>()
                .and_then(|error| Some(error.location()?.line()));
            let diagnostics = vec![diagnostic(
                Severity::Error,
                line,
                None,
                error.to_string().replace(", set DuplicateKeyPolicy in Options if acceptable", ""),
            )];
            return Checked {
                file: file.to_owned(),
                definition: Value::Null,
                workflow: None,
                diagnostics,
            };
        }
    };
    let (workflow, findings) = Workflow::read(&definition);
    let (top, steps) = (
        yaml::<KeyLines>(&text).unwrap_or_default(),
        yaml::<StepLines>(&text).map(|lines| lines.steps).unwrap_or_default(),
    );
    let located = |Finding { severity, position, key, message }| {
        let step = position.and_then(|position| steps.get(position));
        let keys = if position.is_some() { step.map(|step| &step.value) } else { Some(&top) };
        let place = keys
            .and_then(|keys| keys.get(&key))
            .map(|value| value.referenced)
            .or(step.map(|step| step.referenced));
        let id = position.map(|position| {
            definition["steps"][position]["id"]
                .as_str()
                .map_or_else(|| format!("#{}", position + 1), str::to_owned)
        });
        diagnostic(severity, place.map(|place| place.line()), id, message)
    };
    let diagnostics: Vec<_> = findings.into_iter().map(located).collect();
    let is_sound = diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
    Checked {
        file: file.to_owned(),
        workflow: is_sound.then_some(workflow),
        definition,
        diagnostics,
    }
}

/// JSON is YAML, apart from a few escapes that only a JSON parser reads.
fn parse(text: &str) -> Result<Value> {
    let value: Value = serde_json::from_str(text).or_else(|_| yaml(text))?;
    ensure!(
        headway_model::flow::depth(&value) <= MAX_DEPTH,
        "it is nested more than {MAX_DEPTH} deep"
    );
    ensure!(
        value.to_string().len() <= MAX_EXPANDED_BYTES,
        "its aliases expand to more than {MAX_EXPANDED_BYTES} bytes"
    );
    Some(value)
        .filter(Value::is_object)
        .ok_or_else(|| anyhow!("it must be a mapping with a list of steps"))
}

fn yaml<T: DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
    // `no`, `on` and `0123` stay text.
    let mut options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
    };
    options.budget = serde_saphyr::budget! {
        max_depth: MAX_DEPTH,
        max_aliases: MAX_ALIASES,
        max_total_scalar_bytes: MAX_EXPANDED_BYTES,
        enforce_alias_anchor_ratio: false,
    };
    options.alias_limits.max_total_replayed_events = MAX_ALIASED_EVENTS;
    serde_saphyr::from_str_with_options(text, options)
}

impl Checked {
    /// The workflow, or all of its errors.
    pub fn sound(&self) -> Result<&Workflow, String> {
        let errors =
            self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        self.workflow
            .as_ref()
            .ok_or_else(|| errors.map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let step = self.step.as_ref().map(|step| format!("step {step}: ")).unwrap_or_default();
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        f.write_str(&one_line(&format!("{}{line}: {severity}: {step}{}", self.file, self.message)))
    }
}
