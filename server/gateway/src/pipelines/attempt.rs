//! Carrying out one attempt of one step.

use std::path::{Path, PathBuf};

use headway_model::Millis;
use headway_model::flow::TaskStatus;
use headway_model::wire::json;
use headway_pipeline_language::provenance::OnStale;
use headway_pipeline_language::references::{self, Values};
use headway_pipeline_language::stages::{Order, Stage};
use headway_pipeline_language::{Action, Workflow};
use headway_store::Checkpoint;
use headway_system::clock;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::llm_step;
use super::shell::Shell;
use crate::Gateway;
use crate::flows::commands;
use crate::runtime::process::{self, Ending, RunOptions};

pub struct Attempt {
    action: Action,
    values: Values,
    stdin: Option<Value>,
    /// The workflow's, then the step's, with references still to be filled.
    env: Vec<(String, String)>,
    cwd: Option<String>,
    folder: PathBuf,
    own_env: [(&'static str, String); 3],
    timeout: Option<Millis>,
    /// By a later step, a gate, or whoever started the run.
    is_output_used: bool,
}

#[derive(Clone)]
pub enum Failure {
    Ended(TaskStatus, String),
    /// Nothing usable is left, and only a person can decide what to do.
    Blocked(String),
}

impl Attempt {
    pub fn new(
        workflow: &Workflow,
        position: usize,
        action: &Action,
        checkpoint: &Checkpoint,
        values: Values,
    ) -> Self {
        let step = &workflow.steps[position];
        Self {
            is_output_used: workflow.steps[position + 1..].iter().all(|it| it.condition.is_some())
                || step.approval.is_some()
                || workflow.sources.iter().any(|sources| sources.contains(&position)),
            action: action.clone(),
            values,
            stdin: step.stdin.clone(),
            env: workflow.env.iter().chain(&step.env).cloned().collect(),
            cwd: step.cwd.clone().or(workflow.cwd.clone()),
            folder: checkpoint.folder.clone(),
            own_env: [
                ("HEADWAY_STEP_KEY", format!("{}:{}", checkpoint.flow_id, step.id)),
                ("HEADWAY_FLOW_ID", checkpoint.flow_id.clone()),
                (
                    "HEADWAY_PIPELINE_DIR",
                    checkpoint.file.parent().unwrap_or(Path::new("/")).display().to_string(),
                ),
            ],
            timeout: step.timeout,
        }
    }

    /// The step's output.
    pub async fn run(&self, gateway: &Gateway, stop: CancellationToken) -> Result<String, Failure> {
        let input = self.values.input(self.stdin.as_ref())?;
        let limit = self.timeout.unwrap_or_default();
        let output = match &self.action {
            Action::Shell(script) => return self.run_shell(gateway, script, input, stop).await,
            Action::Stages(stages) => tokio::select! {
                output = self.run_stages(gateway, stages, input) => output?,
                () = stop.cancelled() => return Err(Ending::Stopped.into()),
                () = gateway.clock.sleep(clock::duration(limit)), if self.timeout.is_some() => {
                    return Err(Ending::TimedOut(limit).into());
                }
            },
        };
        let most = gateway.config.pipelines.max_stdout_bytes;
        if output.len() > most { Err(Ending::Overflowed(most).into()) } else { Ok(output) }
    }

    async fn run_shell(
        &self,
        gateway: &Gateway,
        script: &str,
        input: Option<String>,
        stop: CancellationToken,
    ) -> Result<String, Failure> {
        let (config, values) = (&gateway.config, &self.values);
        let variable = |(name, value): (&String, _)| {
            (references::variable_of(name), references::as_text(value))
        };
        let mut env: Vec<_> = values.args.iter().map(variable).collect();
        for (name, value) in &self.env {
            env.push((name.clone(), values.fill(value)?));
        }
        let folder = self.folder.join(values.fill(self.cwd.as_deref().unwrap_or_default())?);
        let cannot_run = |error| format!("Cannot run it in {}: {error}", folder.display());
        let mut shell = Shell::new(config, values.fill(script)?, json::encode(&values.args), env)
            .map_err(cannot_run)?;
        shell.command.envs(self.own_env.clone()).current_dir(&folder);
        let options = RunOptions {
            input,
            timeout: self.timeout,
            max_stdout_bytes: config.pipelines.max_stdout_bytes,
            needs_whole_output: true,
            stop,
        };
        let finished =
            process::run(&gateway.clock, &mut shell.command, options).await.map_err(cannot_run)?;
        match finished.failure() {
            Some(failure) => Err(Failure::Ended(commands::status(finished.ending), failure)),
            None if finished.is_stdout_altered && self.is_output_used => {
                Err("Its output is not UTF-8. Pass other bytes on as base64, or in a file."
                    .to_owned()
                    .into())
            }
            None => Ok(finished.stdout),
        }
    }

    async fn run_stages(
        &self,
        gateway: &Gateway,
        stages: &[Stage],
        input: Option<String>,
    ) -> Result<String, Failure> {
        let (mut items, mut is_list) = (references::items_of(input.as_deref()), true);
        for (place, stage) in stages.iter().enumerate() {
            let is_unfed = place == 0 && input.as_ref().is_none_or(|input| input.trim().is_empty());
            let order = stage
                .order(&self.values)
                .map_err(|(option, fault)| format!("--{option}: {fault}"))?;
            is_list = matches!(order, Order::Provenance(_));
            let given = (!items.is_empty()).then(|| Value::Array(items.clone()));
            items = match order {
                // A reference that is missing must not pass for a list with nothing stale in it.
                Order::Provenance(_) if is_unfed => {
                    return Err(
                        "provenance.check has no input: its stdin is missing, or is no JSON"
                            .to_owned()
                            .into(),
                    );
                }
                Order::Provenance(rule) => match rule.apply(items, gateway.clock.now())? {
                    fresh if fresh.is_empty() && rule.on_stale == OnStale::Drop => {
                        return Err(Failure::Blocked(
                            "No item is left: each was stale or had no source.".to_owned(),
                        ));
                    }
                    checked => checked,
                },
                Order::Invoke { mut ask, retries, keeps_provenance } => {
                    ask.input = given;
                    let (value, model) =
                        llm_step::ask(gateway, &ask, retries, keeps_provenance).await?;
                    vec![json!({
                        "kind": "llm.invoke",
                        "model": model.to_string(),
                        "output": {
                            "format": "json",
                            "text": value.to_string(),
                            "data": value,
                        },
                    })]
                }
                Order::Task(mut ask) => {
                    ask.input = ask.input.or(given);
                    let (value, model) = llm_step::ask(gateway, &ask, 0, false).await?;
                    vec![json!({
                        "content": [{ "type": "text", "text": value.to_string() }],
                        "details": {
                            "json": value,
                            "provider": model.provider,
                            "model": model.model,
                        },
                    })]
                }
            };
        }
        // A model's one item stands alone, so that `$step.json.output.data` reaches it.
        Ok(if is_list { json::encode(&items) } else { json::encode(&items.pop()) })
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Ended(TaskStatus::Failed, message)
    }
}

impl From<Ending> for Failure {
    fn from(ending: Ending) -> Self {
        Self::Ended(commands::status(ending), ending.to_string())
    }
}
