//! One step of a workflow.

use headway_model::Millis;
use serde::Deserialize;
use serde_json::Value;

use super::condition::Condition;
use super::references::is_id_char;
use super::stages::{self, Stage};
use super::workflow::Fields;

const MAX_ID_BYTES: usize = 128;
const MAX_ATTEMPTS: u32 = 1000;
const LONGEST_TIME: Millis = i32::MAX as Millis;

pub struct Step {
    pub id: String,
    pub action: Option<Action>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub stdin: Option<Value>,
    pub condition: Option<Condition>,
    pub approval: Option<Approval>,
    pub timeout: Option<Millis>,
    pub retry: Retry,
    pub on_error: OnError,
    pub is_idempotent: bool,
}

#[derive(Clone)]
pub enum Action {
    Shell(String),
    Stages(Vec<Stage>),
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
    pub(super) fn read(fields: &mut Fields) -> Self {
        let id = fields.text("id").unwrap_or_default();
        if !(1..=MAX_ID_BYTES).contains(&id.len()) || !id.chars().all(is_id_char) {
            fields.error(
                "id",
                format!("a step needs an id of 1 to {MAX_ID_BYTES} letters, digits, _ and -"),
            );
        }
        fields.text("description");
        let unsupported = ["input", "for_each", "parallel", "workflow", "cost_limit"]
            .map(|key| fields.refuse(key, &format!("{key} is not supported yet")));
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
        };
        if step.action.is_none() && step.approval.is_none() && !unsupported.contains(&true) {
            fields.error("id", "a step needs run, pipeline or approval".to_owned());
        }
        if step.approval.is_some() && step.action.is_some() && step.on_error == OnError::Continue {
            fields.warn("on_error", "if this step fails, the run goes on with nobody asked; give later steps a `when` on its approval".to_owned());
        }
        if step.timeout.is_some_and(|limit| !(1..=LONGEST_TIME).contains(&limit)) {
            fields.error("timeout_ms", format!("timeout_ms must be between 1 and {LONGEST_TIME}"));
        }
        if !(1..=MAX_ATTEMPTS).contains(&step.retry.max) {
            fields.error("retry", format!("retry.max must be between 1 and {MAX_ATTEMPTS}"));
        }
        step
    }
}

fn action(fields: &mut Fields) -> Option<Action> {
    let given = ["run", "command", "pipeline"]
        .map(|key| Some((key, fields.text(key).filter(|text| !text.trim().is_empty())?)));
    let mut given = given.into_iter().flatten();
    let (key, text) = given.next()?;
    if let Some((other, _)) = given.next() {
        fields.error(other, format!("a step has at most one of run, command and pipeline, but this has {key} and {other}"));
    }
    Some(match key {
        "pipeline" => Action::Stages(
            stages::parse(&text).map_err(|fault| fields.error(key, fault)).unwrap_or_default(),
        ),
        _ => Action::Shell(text),
    })
}

fn condition(fields: &mut Fields) -> Option<Condition> {
    let (key, text) = ["when", "condition"]
        .map(|key| Some((key, fields.text(key)?)))
        .into_iter()
        .flatten()
        .next()?;
    Condition::parse(&text)
        .map_err(|fault| fields.error(key, format!("bad condition: {fault}")))
        .ok()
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
