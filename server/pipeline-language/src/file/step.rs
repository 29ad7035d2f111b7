//! One step of a workflow.

use std::collections::BTreeSet;
use std::sync::Arc;

use headway_model::Millis;
use serde::Deserialize;
use serde_json::Value;

use super::fields::Fields;
use super::nested::{Loop, Parallel, SubWorkflow};
use crate::condition::Condition;
use crate::input;
use crate::references::is_id_char;
use crate::stages::Stages;

const ACTIONS: [&str; 7] =
    ["run", "command", "pipeline", "workflow", "parallel", "for_each", "input"];
const MAX_ID_BYTES: usize = 128;
const MAX_ATTEMPTS: u32 = 1000;
const LONGEST_TIME: Millis = i32::MAX as Millis;

pub type Steps = Arc<[Step]>;

pub struct Step {
    pub id: String,
    pub action: Option<Action>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub stdin: Option<Value>,
    /// With its text.
    pub condition: Option<(String, Condition)>,
    pub approval: Option<Approval>,
    pub timeout: Option<Millis>,
    pub retry: Retry,
    pub on_error: OnError,
    pub is_idempotent: bool,
    /// The steps whose results it may refer to.
    pub named: BTreeSet<String>,
}

pub enum Action {
    Shell(String),
    Stages(Stages),
    Input(Input),
    Loop(Loop),
    Parallel(Parallel),
    Workflow(SubWorkflow),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Workflow,
    Loop,
    Branch,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a mapping with prompt and responseSchema")]
pub struct Input {
    pub prompt: String,
    pub response_schema: Value,
    pub defaults: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "true, a prompt or a mapping")]
pub struct Approval {
    pub prompt: Option<String>,
    pub items: Option<Vec<Value>>,
    pub preview: Option<String>,
    #[serde(alias = "requiredApprover")]
    pub required_approver: Option<String>,
    #[serde(alias = "requireDifferentApprover")]
    pub require_different_approver: bool,
    #[serde(alias = "initiatedBy")]
    pub initiated_by: Option<String>,
}

#[derive(Deserialize)]
#[serde(default, expecting = "a mapping such as {max: 3}")]
pub struct Retry {
    /// Attempts in all.
    pub max: u32,
    backoff: Backoff,
    delay_ms: u32,
    max_delay_ms: u32,
    jitter: bool,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Backoff {
    Fixed,
    Exponential,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    #[default]
    Stop,
    Continue,
    SkipRest,
}

impl Step {
    pub(super) fn read_all(written: &[Value], place: Place, outer: &mut Fields) -> Steps {
        let read = |(position, value)| {
            let mut fields = outer.inner(value, position);
            let step = Self::read(&mut fields, place);
            fields.finish();
            step
        };
        written.iter().enumerate().map(read).collect()
    }

    fn read(fields: &mut Fields, place: Place) -> Self {
        let named = fields.named_steps();
        let id = fields.text("id").unwrap_or_default();
        if !(1..=MAX_ID_BYTES).contains(&id.len()) || !id.chars().all(is_id_char) {
            fields.error(
                "id",
                format!("a step needs an id of 1 to {MAX_ID_BYTES} letters, digits, _ and -"),
            );
        }
        fields.text("description");
        let has_action = ACTIONS.iter().any(|key| fields.has(key) && ACTIONS[3..].contains(key));
        place.narrow(fields);
        let step = Self {
            id,
            action: action(fields),
            env: fields.env(),
            cwd: fields.text("cwd"),
            stdin: fields.take("stdin"),
            condition: condition(fields),
            approval: approval(fields),
            timeout: fields.take("timeout_ms"),
            retry: fields.take("retry").unwrap_or_default(),
            on_error: fields.take("on_error").unwrap_or_default(),
            is_idempotent: fields.take("idempotent").unwrap_or_default(),
            named,
        };
        if step.action.is_none() && step.approval.is_none() && !has_action {
            fields.error("id", place.needs().to_owned());
        }
        if place == Place::Branch
            && matches!(&step.action, Some(Action::Stages(it)) if it.ask_a_person())
        {
            fields.error(
                "pipeline",
                "a branch cannot ask or approve; add a step after it".to_owned(),
            );
        }
        if step.approval.is_some() && step.action.is_some() && step.on_error == OnError::Continue {
            fields.warn("on_error", "if this step fails, the run goes on with nobody asked; give later steps a `when` on its approval".to_owned());
        }
        check_time(fields, "timeout_ms", step.timeout);
        if !(1..=MAX_ATTEMPTS).contains(&step.retry.max) {
            fields.error("retry", format!("retry.max must be between 1 and {MAX_ATTEMPTS}"));
        }
        step
    }

    /// The steps of a loop, or the branches.
    pub fn inner(&self) -> &[Self] {
        match &self.action {
            Some(Action::Loop(repeat)) => &repeat.steps,
            _ => self.branches(),
        }
    }

    pub fn branches(&self) -> &[Self] {
        if let Some(Action::Parallel(parallel)) = &self.action { &parallel.branches } else { &[] }
    }

    /// The names of a loop's item and index.
    pub fn variables(&self) -> Vec<&String> {
        match &self.action {
            Some(Action::Loop(repeat)) => vec![&repeat.item_var, &repeat.index_var],
            _ => Vec::new(),
        }
    }

    /// Whether doing it twice does no harm, as its author says or as its stages show.
    pub fn may_repeat(&self) -> bool {
        self.is_idempotent
            || matches!(&self.action, Some(Action::Stages(it)) if it.have_no_effect())
    }

    /// What it does, as it is written.
    pub fn command(&self) -> Option<&str> {
        match self.action.as_ref()? {
            Action::Shell(command) => Some(command),
            Action::Stages(stages) => Some(&stages.text),
            Action::Input(input) => Some(&input.prompt),
            Action::Loop(repeat) => Some(&repeat.over),
            Action::Workflow(sub) => Some(&sub.path),
            Action::Parallel(_) => None,
        }
    }
}

impl Place {
    /// Takes out the keys that do not belong here.
    fn narrow(self, fields: &mut Fields) {
        let (name, refused, ignored): (_, &[_], &[_]) = match self {
            Self::Workflow => return,
            Self::Loop => ("a step of a loop", &ACTIONS[3..6], &[]),
            Self::Branch => (
                "a branch",
                &["workflow", "parallel", "for_each", "input", "approval"],
                &["when", "condition", "retry", "on_error"],
            ),
        };
        refused.iter().for_each(|key| fields.refuse(key, &format!("{name} cannot have {key}")));
        ignored.iter().for_each(|key| fields.ignore(key, name));
    }

    fn needs(self) -> &'static str {
        match self {
            Self::Workflow => {
                "a step needs run, pipeline, workflow, parallel, for_each, approval or input"
            }
            Self::Loop => "a step of a loop needs run, pipeline, approval or input",
            Self::Branch => "a branch needs run or pipeline",
        }
    }
}

pub(super) fn check_time(fields: &mut Fields, key: &str, limit: Option<Millis>) {
    if limit.is_some_and(|limit| !(1..=LONGEST_TIME).contains(&limit)) {
        fields.error(key, format!("timeout_ms must be between 1 and {LONGEST_TIME}"));
    }
}

fn action(fields: &mut Fields) -> Option<Action> {
    let mut given = Vec::new();
    for key in ACTIONS {
        let is_there = fields.has(key);
        let filled = |fields: &mut Fields| fields.text(key).filter(|text| !text.trim().is_empty());
        let action = match key {
            _ if !is_there => None,
            "run" | "command" => filled(fields).map(Action::Shell),
            "pipeline" => filled(fields).map(|text| Action::Stages(stages(text, fields))),
            "workflow" => SubWorkflow::read(fields).map(Action::Workflow),
            "parallel" => Parallel::read(fields).map(Action::Parallel),
            "for_each" => Loop::read(fields).map(Action::Loop),
            _ => input(fields).map(Action::Input),
        };
        given.extend(action.map(|action| (key, action)));
    }
    if let [(key, _), (other, _), ..] = given[..] {
        fields.error(
            other,
            format!(
                "a step has at most one of {}, but this has {key} and {other}",
                ACTIONS.join(", ")
            ),
        );
    }
    given.into_iter().next().map(|(_, action)| action)
}

fn stages(text: String, fields: &mut Fields) -> Stages {
    let stages =
        Stages::parse(text).map_err(|fault| fields.error("pipeline", fault)).unwrap_or_default();
    stages.warnings().for_each(|warning| fields.warn("pipeline", warning));
    stages
}

fn input(fields: &mut Fields) -> Option<Input> {
    fields.refuse("approval", "a step cannot have both approval and input");
    let input: Input = fields.take("input")?;
    if let Err(fault) = input::check_schema(&input.response_schema) {
        fields.error("input", format!("input.responseSchema: {fault}"));
    }
    Some(input)
}

fn condition(fields: &mut Fields) -> Option<(String, Condition)> {
    let (key, text) = ["when", "condition"]
        .map(|key| Some((key, fields.text(key)?)))
        .into_iter()
        .flatten()
        .next()?;
    Condition::parse(&text)
        .map_err(|fault| fields.error(key, format!("bad condition: {fault}")))
        .ok()
        .map(|condition| (text, condition))
}

fn approval(fields: &mut Fields) -> Option<Approval> {
    match fields.take("approval")? {
        Value::Bool(is_needed) => is_needed.then(Approval::default),
        Value::String(prompt) => Some(Approval {
            prompt: Some(prompt)
                .filter(|prompt| !["required", ""].contains(&&*prompt.trim().to_lowercase())),
            ..Approval::default()
        }),
        settings => fields.decode("approval", settings).or(Some(Approval::default())),
    }
}

impl Retry {
    /// The wait after so many attempts; `chance` lies between 0 and 1.
    pub fn delay(&self, attempts: u32, chance: f64) -> Millis {
        let doublings = if self.backoff == Backoff::Exponential {
            attempts.saturating_sub(1).min(30)
        } else {
            0
        };
        let most = if self.backoff == Backoff::Exponential { self.max_delay_ms } else { u32::MAX };
        let delay = (Millis::from(self.delay_ms) << doublings).min(most.into());
        if self.jitter { (delay as f64 * (0.9 + 0.2 * chance)) as Millis } else { delay }
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max: 1,
            backoff: Backoff::Fixed,
            delay_ms: 1000,
            max_delay_ms: 30_000,
            jitter: false,
        }
    }
}
