//! Carrying out one attempt of one step.

mod commands;
mod kept_state;
mod llm_step;
mod shell;
mod stages;

use std::path::PathBuf;

use headway_model::Millis;
use headway_model::flow::{StepResult, TaskStatus};
use headway_model::wire::methods::{ApprovalRequest, InputRequest};
use headway_pipeline_language::cost::Charge;
use headway_pipeline_language::stages::Command;
use headway_pipeline_language::{Action, Include, Steps, Values};
use headway_store::{CheckedAddress, Continuation, Included};
use headway_system::clock;
use tokio_util::sync::CancellationToken;

pub use self::commands::Surroundings;
use super::levels;
use crate::Gateway;
use crate::runtime::process::{self, Ending};

pub struct Attempt {
    pub steps: Steps,
    pub position: usize,
    pub values: Values,
    pub surroundings: Surroundings,
    pub flow_id: String,
    /// The same for every attempt.
    pub step_key: String,
    pub file_folder: PathBuf,
    pub timeout: Option<Millis>,
    /// By a later step, a gate, or whoever started the run.
    pub is_output_used: bool,
    pub continuation: Option<Continuation>,
    /// The session of the agent that started the run, and waits for it.
    pub waiting_agent: Option<CheckedAddress>,
}

#[derive(Clone)]
pub struct Ended {
    pub outcome: Outcome,
    /// Its calls of models, also if it failed.
    pub charges: Vec<Charge>,
    /// An agent was given work, which no retry is to repeat.
    pub is_final: bool,
}

#[derive(Clone)]
pub enum Outcome {
    Done(StepResult),
    Asks(Continuation, Box<Asked>),
    /// The file of a sub-workflow, and those that it includes.
    Read(Vec<(String, Included)>),
    Failed(TaskStatus, String),
    /// Nothing usable is left, and only a person can decide what to do.
    Blocked(String),
}

#[derive(Clone)]
pub enum Asked {
    Approval(ApprovalRequest),
    Input(InputRequest),
}

/// An attempt while it runs.
struct Work<'a> {
    attempt: &'a Attempt,
    gateway: &'a Gateway,
    task_id: &'a str,
    stop: CancellationToken,
    charges: Vec<Charge>,
    is_final: bool,
}

impl Attempt {
    pub async fn run(&self, gateway: &Gateway, task_id: &str, stop: CancellationToken) -> Ended {
        let mut work = Work {
            attempt: self,
            gateway,
            task_id,
            stop: stop.child_token(),
            charges: Vec::new(),
            is_final: false,
        };
        let (limit, stop) = (self.timeout.unwrap_or_default(), work.stop.clone());
        let outcome = {
            let mut done = std::pin::pin!(work.carry_out());
            tokio::select! {
                outcome = &mut done => outcome,
                () = gateway.clock.sleep(clock::duration(limit)), if self.timeout.is_some() => {
                    stop.cancel();
                    Err(timed_out(limit, done.await))
                }
            }
        };
        Ended {
            outcome: outcome.map_or_else(|it| *it, Outcome::Done),
            charges: work.charges,
            is_final: work.is_final,
        }
    }
}

/// Anything but a result ends the step's work at once.
type Worked<T> = Result<T, Box<Outcome>>;

impl Work<'_> {
    async fn carry_out(&mut self) -> Worked<StepResult> {
        let (step, values) = (&self.attempt.steps[self.attempt.position], &self.attempt.values);
        let result = match &step.action {
            Some(Action::Stages(stages)) => self.run_stages(stages).await?,
            _ => {
                let script = Command::Shell(values.fill(step.command().unwrap_or_default())?);
                let input = values.stdin(step.stdin.as_ref())?;
                StepResult::printed(
                    self.run_command(&script, input, self.attempt.is_output_used).await?,
                )
            }
        };
        let most = self.gateway.config.pipelines.max_stdout_bytes;
        if result.text().unwrap_or_default().len() > most {
            Err(Ending::Overflowed(most).into())
        } else {
            Ok(result)
        }
    }
}

fn timed_out(limit: Millis, stopped: Worked<StepResult>) -> Box<Outcome> {
    let why = match stopped.err().as_deref() {
        Some(Outcome::Failed(_, why)) => process::timed_out(limit, why),
        _ => Ending::TimedOut(limit).to_string(),
    };
    Outcome::Failed(TaskStatus::TimedOut, why).into()
}

pub async fn read_workflow(file: PathBuf) -> Ended {
    let read = super::load(file.clone()).await.map_err(|error| error.message).and_then(|checked| {
        if !checked.file.exists() {
            return Err(format!("The workflow file was not found: {}", file.display()));
        }
        checked.sound()?;
        let own = Include { file, real_file: checked.real_file, definition: checked.definition };
        Ok(checked.includes.iter().chain([&own]).map(levels::included).collect())
    });
    let outcome = read.map_or_else(|why| Outcome::Failed(TaskStatus::Failed, why), Outcome::Read);
    Ended { outcome, charges: Vec::new(), is_final: false }
}

impl From<String> for Box<Outcome> {
    fn from(message: String) -> Self {
        Outcome::Failed(TaskStatus::Failed, message).into()
    }
}

impl From<Ending> for Box<Outcome> {
    fn from(ending: Ending) -> Self {
        Outcome::Failed(crate::flows::commands::status(ending), ending.to_string()).into()
    }
}
