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

use super::fields::Finding;
use super::includes::{self, Include};
use super::workflow::Workflow;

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
    pub real_file: PathBuf,
    /// The sub-workflows whose paths have no references.
    pub includes: Vec<Include>,
    pub(super) included_bytes: usize,
    lines: Lines,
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

/// Where the keys of the workflow are, and those of each step and of those within it.
#[derive(Default)]
struct Lines {
    top: KeyLines,
    steps: Vec<Spanned<KeyLines>>,
    inner: Vec<Inner>,
}

#[derive(Deserialize)]
struct Listed<T> {
    steps: Vec<T>,
}

#[derive(Deserialize)]
struct Inner {
    #[serde(default, alias = "branches")]
    steps: Vec<Spanned<KeyLines>>,
    parallel: Option<Box<Inner>>,
}

/// Runs nothing.
pub fn check_file(file: &Path) -> Checked {
    let mut checked = read_file(file);
    includes::follow(&mut checked);
    checked.unless_faulty()
}

pub(super) fn read_file(file: &Path) -> Checked {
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
    Checked { real_file: file.canonicalize().unwrap_or_default(), ..check_text(file, read()) }
}

/// Looks at no sub-workflow.
pub fn check_text(file: &Path, text: Result<String>) -> Checked {
    let mut checked = Checked {
        file: file.to_owned(),
        definition: Value::Null,
        workflow: None,
        diagnostics: Vec::new(),
        real_file: PathBuf::new(),
        includes: Vec::new(),
        included_bytes: 0,
        lines: Lines::default(),
    };
    match text.and_then(|text| Ok((parse(&text)?, text))) {
        Ok((definition, text)) => {
            let (workflow, findings) = Workflow::read(&definition);
            (checked.definition, checked.workflow) = (definition, Some(workflow));
            checked.lines = Lines {
                top: yaml(&text).unwrap_or_default(),
                steps: yaml::<Listed<_>>(&text).map(|it| it.steps).unwrap_or_default(),
                inner: yaml::<Listed<_>>(&text).map(|it| it.steps).unwrap_or_default(),
            };
            for Finding { severity, position, key, message } in findings {
                checked.diagnostics.push(checked.diagnostic(severity, &position, &key, message));
            }
        }
        Err(error) => {
            let place = error.downcast_ref::<serde_saphyr::Error>().and_then(|it| it.location());
            let message =
                error.to_string().replace(", set DuplicateKeyPolicy in Options if acceptable", "");
            let fault = checked.diagnostic(Severity::Error, &[], "", message);
            checked.diagnostics.push(Diagnostic { line: place.map(|it| it.line()), ..fault });
        }
    }
    checked.unless_faulty()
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

impl Lines {
    fn of(&self, position: &[usize], key: &str) -> Option<u64> {
        let Some(outer) = position.first() else {
            return Some(self.top.get(key)?.referenced.line());
        };
        let inner = self.inner.get(*outer).map(|it| it.parallel.as_deref().unwrap_or(it));
        let inner = inner.zip(position.get(1)).and_then(|(inner, at)| inner.steps.get(*at));
        let step = inner.or(self.steps.get(*outer))?;
        Some(step.value.get(key).map_or(step.referenced, |value| value.referenced).line())
    }
}

impl Checked {
    pub(super) fn diagnostic(
        &self,
        severity: Severity,
        position: &[usize],
        key: &str,
        message: String,
    ) -> Diagnostic {
        let (mut step, mut ids) = (&self.definition, Vec::new());
        for at in position {
            step = &step["parallel"]
                .get("branches")
                .filter(|_| !ids.is_empty())
                .unwrap_or(&step["steps"])[at];
            ids.push(step["id"].as_str().map_or_else(|| format!("#{}", at + 1), str::to_owned));
        }
        Diagnostic {
            severity,
            file: self.file.display().to_string(),
            line: self.lines.of(position, key),
            step: (!ids.is_empty()).then(|| ids.join("/")),
            message,
        }
    }

    fn unless_faulty(self) -> Self {
        let is_sound = self.diagnostics.iter().all(|it| it.severity != Severity::Error);
        Self { workflow: self.workflow.filter(|_| is_sound), ..self }
    }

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
