//! Doing a job's work: a message to an agent, a command, or a pipeline.

use std::path::PathBuf;
use std::pin::pin;

use headway_model::address::{Address, MAIN};
use headway_model::flow::TaskStatus;
use headway_model::schedule::{Job, Work};
use headway_model::wire::Error;
use headway_model::wire::methods::{CancelFlow, Envelope, PipelineStatus};
use headway_model::{HOUR, SECOND};
use headway_store::CheckedAddress;
use headway_system::clock;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::Gateway;
use crate::access::Caller;
use crate::config::Config;
use crate::flows::agent_tasks::{self, Errand, when_there_is_room};
use crate::flows::{cancel, commands};
use crate::pipelines::{self, Launch};
use crate::runtime::process::{self, Ending, RunOptions};

pub const ISOLATED: &str = "isolated";
/// A command that hangs would otherwise keep its job from ever running again.
const USUAL_COMMAND_TIMEOUT: i64 = HOUR;
const MAX_OUTPUT_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub enum Outcome {
    /// The final text.
    Done(String),
    /// A pipeline waits for a person, as these words say.
    Waiting(String),
    Failed(TaskStatus, String),
}

/// `None` for an isolated job, which has a session of its own. Only an admin, who reaches every
/// session, can make a job.
pub fn session(config: &Config, job: &Job) -> Result<Option<CheckedAddress>, Error> {
    let address = |key| Address::parse(key, job.agent_id.as_deref(), Some(config.home_agent()));
    let named = match job.session_target.as_str() {
        ISOLATED => None,
        MAIN => Some(address(MAIN)?),
        target => Some(address(target.strip_prefix("session:").ok_or_else(|| {
            Error::invalid(format!(
                "the session must be isolated, main or session:NAME, not {target:?}"
            ))
        })?)?),
    };
    config.agent(named.as_ref().unwrap_or(&address(MAIN)?).agent_id())?;
    Ok(named.map(CheckedAddress::own))
}

/// Also returns the flow, if the work is a pipeline.
pub async fn perform(
    gateway: &Gateway,
    job: &Job,
    task_id: &str,
    stop: CancellationToken,
) -> (Outcome, Option<String>) {
    let is_command = matches!(job.payload.work, Work::Command { .. });
    let limit = job
        .payload
        .timeout_seconds
        .map(|seconds| i64::from(seconds) * SECOND)
        .or(is_command.then_some(USUAL_COMMAND_TIMEOUT));
    let (span, stop, mut flow_id) = (limit.unwrap_or_default(), stop.child_token(), None);
    let outcome = {
        let mut work = pin!(async {
            match &job.payload.work {
                Work::AgentTurn { message } => {
                    ask_agent(gateway, job, message.clone(), task_id, stop.clone()).await
                }
                Work::Command { command } => run_command(gateway, job, command, stop.clone()).await,
                Work::Pipeline { file, args } => {
                    run_pipeline(gateway, job, file, args.clone(), &mut flow_id, stop.clone()).await
                }
            }
        });
        tokio::select! {
            outcome = &mut work => outcome,
            () = gateway.clock.sleep(clock::duration(span)), if limit.is_some() => {
                stop.cancel();
                work.await.map(|stopped| {
                    let said = if let Outcome::Failed(_, why) = &stopped { why } else { "" };
                    Outcome::Failed(TaskStatus::TimedOut, process::timed_out(span, said))
                })
            }
        }
    };
    (outcome.unwrap_or_else(|error| Outcome::Failed(TaskStatus::Failed, error.message)), flow_id)
}

async fn ask_agent(
    gateway: &Gateway,
    job: &Job,
    message: String,
    task_id: &str,
    stop: CancellationToken,
) -> Result<Outcome, Error> {
    let named = session(&gateway.config, job)?;
    let (is_isolated, run_id) = (named.is_none(), format!("cron:{task_id}"));
    let address = named.map_or_else(
        || {
            Address::parse(
                &format!("cron:{}", job.id),
                job.agent_id.as_deref(),
                Some(gateway.config.home_agent()),
            )
            .map(CheckedAddress::own)
        },
        Ok,
    )?;
    let errand = Errand {
        address,
        message_id: run_id,
        message,
        fresh_label: is_isolated.then(|| job.name.clone()),
    };
    let report = agent_tasks::ask(gateway, task_id, errand, stop).await?;
    Ok(match report.status {
        Some(TaskStatus::Succeeded) => Outcome::Done(report.terminal_summary.unwrap_or_default()),
        status => Outcome::Failed(
            status.unwrap_or(TaskStatus::Failed),
            report.error.unwrap_or_else(|| Ending::Stopped.to_string()),
        ),
    })
}

async fn run_command(
    gateway: &Gateway,
    job: &Job,
    command: &str,
    stop: CancellationToken,
) -> Result<Outcome, Error> {
    let mut shell = process::shell(&gateway.config, None, command);
    shell.current_dir(job.payload.cwd.as_deref().unwrap_or("."));
    let finished = process::run(
        &gateway.clock,
        &mut shell,
        RunOptions { max_stdout_bytes: MAX_OUTPUT_BYTES, stop, ..RunOptions::default() },
    )
    .await;
    let finished =
        finished.map_err(|error| Error::invalid(format!("Cannot run the command: {error}")))?;
    Ok(finished.failure().map_or(Outcome::Done(finished.stdout), |failure| {
        Outcome::Failed(commands::status(finished.ending), failure)
    }))
}

async fn run_pipeline(
    gateway: &Gateway,
    job: &Job,
    file: &str,
    args: Map<String, Value>,
    started: &mut Option<String>,
    stop: CancellationToken,
) -> Result<Outcome, Error> {
    // The flow takes the run's id, so that it is found again after a crash.
    let flow_id =
        job.state.running.as_ref().map(|running| running.run_id.clone()).unwrap_or_default();
    let launch = Launch {
        flow_id,
        args,
        session: session(&gateway.config, job)?,
        keeps_card: true,
        folder: job.payload.cwd.as_ref().map(PathBuf::from),
        initiator: format!("cron:{}", job.id),
    };
    let checked = pipelines::load(file.into()).await?;
    let flow_id = started.insert(
        when_there_is_room(gateway, &stop, || pipelines::start(gateway, &checked, launch.clone()))
            .await?,
    );
    if let Some(envelope) =
        stop.run_until_cancelled(pipelines::envelope(gateway, flow_id, true)).await
    {
        return envelope.map(Outcome::from);
    }
    cancel::cancel_flow(
        gateway,
        &Caller::owner(),
        CancelFlow { flow_id: flow_id.clone(), session_key: None },
    )
    .await?;
    pipelines::envelope(gateway, flow_id, true).await.map(Outcome::from)
}

impl From<Envelope> for Outcome {
    fn from(envelope: Envelope) -> Self {
        let as_text = |item: &Value| {
            let reply =
                item.pointer("/result/payloads/0/text").filter(|_| item.get("runId").is_some());
            reply.unwrap_or(item).as_str().map_or_else(|| item.to_string(), str::to_owned)
        };
        let gate = envelope.request().map(|it| format!("Waiting for approval: {}", it.prompt));
        let input = envelope.input().map(|it| format!("Waiting for an answer: {}", it.prompt));
        match (gate.or(input), &envelope.error) {
            (Some(wait), _) => Self::Waiting(wait),
            (_, Some(error)) => Self::Failed(TaskStatus::Failed, error.message.clone()),
            _ if envelope.status == Some(PipelineStatus::Cancelled) => Self::Failed(
                TaskStatus::Cancelled,
                "The pipeline was cancelled or refused.".to_owned(),
            ),
            _ => Self::Done(
                envelope.output.iter().flatten().map(as_text).collect::<Vec<_>>().join("\n"),
            ),
        }
    }
}
