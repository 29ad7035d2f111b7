//! A workflow, read from its file's value. Reading goes on past a fault, to report them all.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::references::{self, Piece};
use super::source::Severity;
use super::step::{Action, Step};

const MAX_STEPS: usize = 500;
const CHOOSING_VARIABLES: [&str; 6] =
    ["LOBSTER_SHELL", "PATH", "HOME", "ENV", "BASH_ENV", "LD_PRELOAD"];

pub struct Workflow {
    pub name: Option<String>,
    /// Null for an argument with no default.
    pub args: Map<String, Value>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub steps: Vec<Step>,
    /// For each step, the positions of the earlier ones whose results it may refer to.
    pub sources: Vec<BTreeSet<usize>>,
}

pub struct Finding {
    pub severity: Severity,
    /// The step that it is about, and the key in that step or in the workflow.
    pub position: Option<usize>,
    pub key: String,
    pub message: String,
}

/// One mapping of the file. Whatever is not taken from it is an unknown key.
pub struct Fields<'a> {
    rest: Map<String, Value>,
    position: Option<usize>,
    findings: &'a mut Vec<Finding>,
}

impl Workflow {
    pub fn read(definition: &Value) -> (Self, Vec<Finding>) {
        let mut findings = Vec::new();
        let mut fields = Fields::of(definition, None, &mut findings);
        fields.refuse("cost_limit", "cost_limit is not supported yet");
        fields.text("description");
        let declared: Map<String, Value> = fields.take("args").unwrap_or_default();
        if let Some((name, _)) = declared.iter().find(|(_, arg)| !arg.is_null() && !arg.is_object())
        {
            fields.error(
                "args",
                format!("args.{name} must be empty or a mapping such as {{default: …}}"),
            );
        }
        let args = declared.into_iter().map(|(name, arg)| (name, arg["default"].clone())).collect();
        let mut workflow = Self {
            name: fields.text("name"),
            args,
            env: fields.env(),
            cwd: fields.text("cwd"),
            steps: Vec::new(),
            sources: Vec::new(),
        };
        let steps: Vec<Value> = fields.take("steps").unwrap_or_default();
        if !(1..=MAX_STEPS).contains(&steps.len()) {
            fields.error("steps", format!("steps must list 1 to {MAX_STEPS} steps"));
        }
        fields.finish();
        let shared = steps_named_in(&json!([definition["env"], definition["cwd"]]));
        for (position, step) in steps.iter().enumerate().take(MAX_STEPS) {
            let named = steps_named_in(step);
            let is_source = |earlier: &usize| {
                [&named, &shared].iter().any(|ids| ids.contains(&workflow.steps[*earlier].id))
            };
            workflow.sources.push((0..position).filter(is_source).collect());
            let mut fields = Fields::of(step, Some(position), &mut findings);
            let step = Step::read(&mut fields);
            let is_later = |id: &str| steps[position..].iter().any(|later| later["id"] == id);
            workflow.check_links(&step, is_later, &mut fields);
            fields.finish();
            workflow.steps.push(step);
        }
        (workflow, findings)
    }

    /// Whether the value of one of these arguments could become shell text, or choose what a shell
    /// runs. Any step's output may hold an argument.
    pub fn pastes_any(&self, args: &Map<String, Value>) -> bool {
        let folders = self.steps.iter().flat_map(|step| &step.cwd).chain(&self.cwd);
        let commands = self.steps.iter().filter_map(|step| {
            if let Some(Action::Shell(command)) = &step.action { Some(command) } else { None }
        });
        let variables = self.steps.iter().flat_map(|step| &step.env).chain(&self.env);
        let choosers = variables
            .filter(|(name, _)| CHOOSING_VARIABLES.contains(&name.as_str()))
            .map(|(_, value)| value);
        commands.chain(folders).chain(choosers).flat_map(|text| references::pieces(text)).any(
            |piece| match piece {
                Piece::Argument(name, _) => args.contains_key(name),
                Piece::Reference(reference, _) => {
                    !args.is_empty() && self.steps.iter().any(|step| step.id == reference.step)
                }
                Piece::Text(_) => false,
            },
        )
    }

    fn check_links(&self, step: &Step, is_later: impl Fn(&str) -> bool, fields: &mut Fields) {
        let is_earlier = |id: &str| self.steps.iter().any(|earlier| earlier.id == id);
        let fault = |id: &str| {
            if is_later(id) {
                format!("${id}, which has not run by then")
            } else {
                format!("${id}, which is no step")
            }
        };
        if is_earlier(&step.id) && !step.id.is_empty() {
            fields.error("id", format!("the id {} is a duplicate", step.id));
        }
        for reference in step.condition.iter().flat_map(|condition| condition.references()) {
            if !is_earlier(&reference.step) {
                fields.error("when", format!("the condition refers to {}", fault(&reference.step)));
            } else if !reference.is_possible() {
                fields.warn(
                    "when",
                    format!(
                        "the condition reads something that no result of {} has",
                        reference.step
                    ),
                );
            }
        }
        let input = &step.stdin.as_ref().map(references::as_text).unwrap_or_default();
        for piece in references::pieces(input) {
            match piece {
                Piece::Reference(reference, _) if is_earlier(&reference.step) => {}
                Piece::Reference(reference, written)
                    if is_later(&reference.step) || written == input.trim() =>
                {
                    fields.error("stdin", format!("stdin refers to {}", fault(&reference.step)));
                }
                Piece::Reference(_, written) => fields.warn(
                    "stdin",
                    format!("{written} in stdin names no step, so it stays as written"),
                ),
                _ => {}
            }
        }
        let Some(Action::Shell(command)) = &step.action else { return };
        for piece in references::pieces(command) {
            match piece {
                Piece::Argument(name, written) if self.args.contains_key(name) => {
                    fields.warn(
                        "run",
                        format!(
                            "{written} is pasted into shell text; use \"${}\"",
                            references::variable_of(name)
                        ),
                    );
                }
                Piece::Reference(reference, written) if is_earlier(&reference.step) => {
                    fields.warn(
                        "run",
                        format!(
                            "{written} is pasted into shell text; pass it through stdin or env"
                        ),
                    );
                }
                _ => {}
            }
        }
    }
}

impl<'a> Fields<'a> {
    fn of(value: &Value, position: Option<usize>, findings: &'a mut Vec<Finding>) -> Self {
        let mut rest = value.as_object().cloned().unwrap_or_default();
        rest.retain(|_, value| !value.is_null());
        Self { rest, position, findings }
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

    /// Whether the key was there.
    pub fn refuse(&mut self, key: &str, why: &str) -> bool {
        self.rest.shift_remove(key).map(|_| self.error(key, why.to_owned())).is_some()
    }

    pub fn error(&mut self, key: &str, message: String) {
        self.findings.push(Finding {
            severity: Severity::Error,
            position: self.position,
            key: key.to_owned(),
            message,
        });
    }

    pub fn warn(&mut self, key: &str, message: String) {
        self.findings.push(Finding {
            severity: Severity::Warning,
            position: self.position,
            key: key.to_owned(),
            message,
        });
    }

    fn finish(mut self) {
        for (key, _) in std::mem::take(&mut self.rest) {
            // Ignoring `Approval` or `When` would run a step that was meant to be held back.
            match ["approval", "when", "condition"]
                .into_iter()
                .find(|guard| guard.eq_ignore_ascii_case(&key))
            {
                Some(guard) if self.position.is_some() => {
                    self.error(&key, format!("the key {key} must be written {guard}"))
                }
                _ => self.warn(&key, format!("unknown key {key}")),
            }
        }
    }
}

/// Also without its quotes, which a stage's options lose before they are filled.
fn steps_named_in(part: &Value) -> BTreeSet<String> {
    let written = part.to_string();
    let unquoted = written.replace(['"', '\'', '\\'], "");
    let step = |piece| if let Piece::Reference(it, _) = piece { Some(it.step) } else { None };
    references::pieces(&written).chain(references::pieces(&unquoted)).filter_map(step).collect()
}
