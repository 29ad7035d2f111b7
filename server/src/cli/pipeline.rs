//! `headway pipeline`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::BoolishValueParser;
use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use headway_client::Client;
use headway_model::address::Address;
use headway_model::text::one_line;
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_pipeline_language::{check_file, outline};
use headway_system::clock;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::card::live_area::LiveArea;
use super::card::{text, watch};
use super::output;
use super::remote::{Remote, working_folder};

const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// Long enough for a gateway to restart.
const RECONNECT_TIME: Duration = Duration::from_secs(10);
const PARSE_ERROR: u8 = 2;

#[derive(Subcommand)]
pub enum PipelineCommand {
    /// Look for faults in a pipeline file, and run nothing
    Check {
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a pipeline until it ends or needs a person, and print one JSON envelope
    Run {
        file: PathBuf,
        /// Values for its arguments, as a JSON object
        #[arg(long, value_name = "JSON")]
        args_json: Option<String>,
        /// The session that shows it [default: pipeline:NAME]
        #[arg(long, short)]
        session: Option<String>,
        /// Say what would run, and run nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Draw the steps of a pipeline file
    Graph {
        file: PathBuf,
        #[arg(long, value_enum, default_value = "mermaid")]
        format: GraphFormat,
        /// Values for its arguments, as a JSON object
        #[arg(long, value_name = "JSON")]
        args_json: Option<String>,
    },
    /// Answer a gate or an input, or try a blocked step again
    Resume(Resume),
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Mermaid,
    Dot,
    #[value(alias = "ascii")]
    Text,
}

#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true)), group(ArgGroup::new("answer")))]
pub struct Resume {
    /// The request's resumeToken
    #[arg(long, group = "target", requires = "answer")]
    token: Option<String>,
    /// The request's approvalId
    #[arg(long, group = "target", requires = "answer")]
    id: Option<String>,
    /// yes or no
    #[arg(long, group = "answer", value_parser = BoolishValueParser::new(), hide_possible_values = true, value_name = "ANSWER")]
    approve: Option<bool>,
    /// The answer to an input
    #[arg(long, group = "answer", value_name = "JSON", allow_hyphen_values = true)]
    response_json: Option<String>,
    /// Give no answer, and cancel the run
    #[arg(long, group = "answer")]
    cancel: bool,
    /// The blocked flow
    #[arg(long, group = "target", requires = "retry", value_name = "ID")]
    flow: Option<String>,
    /// Run the blocked step again
    #[arg(long, conflicts_with = "answer")]
    retry: bool,
}

impl PipelineCommand {
    pub async fn execute(self, remote: &Remote) -> Result<ExitCode> {
        let outcome = match self {
            Self::Check { file, json } => return check(&file, json),
            Self::Graph { file, format, args_json } => return graph(&file, format, args_json),
            Self::Run { file, args_json, session, dry_run } => {
                run(remote, &file, args_json, session, dry_run).await
            }
            Self::Resume(resume) => resume.execute(remote).await,
        };
        let mut envelope = outcome.unwrap_or_else(|error| {
            Envelope::failure(PipelineErrorType::Runtime, format!("{error:#}"))
        });
        if envelope.ok {
            // Decoding cannot tell a null from a missing field, and scripts expect both to be there.
            (envelope.requires_approval, envelope.requires_input) =
                (Some(envelope.request().cloned()), Some(envelope.input().cloned()));
        }
        for warning in envelope.warnings.take().into_iter().flatten() {
            eprintln!("headway: warning: {}", one_line(&warning));
        }
        output::print_json(&envelope)?;
        Ok(match envelope.error.map(|error| error.r#type) {
            None => ExitCode::SUCCESS,
            Some(PipelineErrorType::Parse) => PARSE_ERROR.into(),
            Some(PipelineErrorType::Runtime) => ExitCode::FAILURE,
        })
    }
}

pub fn parse_args(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text)
        .map_err(|fault| format!("--args-json must be a JSON object: {fault}"))
}

pub fn absolute(file: &Path) -> Result<String> {
    Ok(std::path::absolute(file)?.to_str().context("the file's path is not UTF-8")?.to_owned())
}

fn check(file: &Path, as_json: bool) -> Result<ExitCode> {
    let checked = check_file(file);
    match (&checked.workflow, as_json) {
        (workflow, true) => output::print_json(
            &json!({ "ok": workflow.is_some(), "diagnostics": checked.diagnostics }),
        )?,
        (workflow, false) => {
            checked.diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
            let ids = workflow.as_ref().map(|workflow| {
                workflow.steps.iter().map(|step| step.id.as_str()).collect::<Vec<_>>().join(", ")
            });
            ids.iter().try_for_each(|ids| output::print(&format!("Ready to run: {ids}")))?;
        }
    }
    Ok(if checked.workflow.is_some() { ExitCode::SUCCESS } else { PARSE_ERROR.into() })
}

fn graph(file: &Path, format: GraphFormat, args_json: Option<String>) -> Result<ExitCode> {
    let (checked, args) = (check_file(file), args_json.as_deref().map(parse_args).transpose());
    let format = match format {
        GraphFormat::Mermaid => outline::Format::Mermaid,
        GraphFormat::Dot => outline::Format::Dot,
        GraphFormat::Text => outline::Format::Text,
    };
    match checked
        .sound()
        .and_then(|workflow| Ok(outline::graph(workflow, args?.unwrap_or_default(), format)))
    {
        Ok(graph) => output::print(&graph).map(|()| ExitCode::SUCCESS),
        Err(faults) => {
            eprintln!("{faults}");
            Ok(PARSE_ERROR.into())
        }
    }
}

async fn run(
    remote: &Remote,
    file: &Path,
    args_json: Option<String>,
    session: Option<String>,
    is_dry: bool,
) -> Result<Envelope> {
    let checked = check_file(file);
    let args = match checked.sound().and_then(|_| args_json.as_deref().map(parse_args).transpose())
    {
        Ok(args) => args,
        Err(faults) => return Ok(Envelope::failure(PipelineErrorType::Parse, faults)),
    };
    checked.diagnostics.iter().for_each(|warning| eprintln!("{warning}"));
    if is_dry {
        eprintln!(
            "{}",
            outline::dry_run(&checked, args.unwrap_or_default()).map_err(Error::invalid)?
        );
        return Ok(Envelope::of(PipelineStatus::Ok, Vec::new(), None));
    }
    let mut client = remote.connect().await?;
    let address = session.map(|name| client.address(&name, None)).transpose()?;
    let (session_key, agent_id) = (
        address.as_ref().map(|address| address.key().to_owned()),
        address.and_then(|address| address.agent_param()),
    );
    let started = client
        .call(RunPipeline {
            file: absolute(file)?,
            args,
            session_key,
            agent_id,
            cwd: working_folder(),
            wait: Some(false),
        })
        .await?;
    Ok(follow(remote, client, started).await)
}

impl Resume {
    async fn execute(self, remote: &Remote) -> Result<Envelope> {
        let Self { token, id, approve, response_json, cancel, flow, retry } = self;
        let response = match response_json.as_deref().map(serde_json::from_str).transpose() {
            Ok(response) => response,
            Err(fault) => {
                return Ok(Envelope::failure(
                    PipelineErrorType::Parse,
                    format!("--response-json must be JSON: {fault}"),
                ));
            }
        };
        let mut client = remote.connect().await?;
        let resumed = client
            .call(ResumePipeline {
                token,
                approval_id: id,
                approve,
                response,
                cancel: cancel.then_some(true),
                flow_id: flow,
                retry: retry.then_some(true),
                wait: Some(false),
            })
            .await?;
        Ok(follow(remote, client, resumed).await)
    }
}

/// Waits until the run ends or needs a person, and shows its card meanwhile if stderr is a terminal.
async fn follow(remote: &Remote, client: Client, mut envelope: Envelope) -> Envelope {
    let Some(flow_id) = envelope.flow_id.clone() else { return envelope };
    let (area, mut client, mut heard_at) = (LiveArea::on_stderr(), Some(client), Instant::now());
    let mut session = None;
    while envelope.is_running() {
        sleep(LOOK_AGAIN).await;
        let look = async {
            let mut connected = match client.take() {
                Some(client) => client,
                None => remote.connect().await?,
            };
            let envelope = connected.call(GetPipeline { flow_id: flow_id.clone() }).await?;
            if let Some(area) = &area {
                show_card(&mut connected, &flow_id, &mut session, area).await?;
            }
            anyhow::Ok((connected, envelope))
        };
        match look.await {
            Ok((connected, latest)) => {
                (client, envelope, heard_at) = (Some(connected), latest, Instant::now())
            }
            Err(error)
                if error.downcast_ref::<Error>().is_some_and(|error| error.retryable)
                    && heard_at.elapsed() < RECONNECT_TIME => {}
            Err(error) => {
                let message =
                    format!("The run is stored, and goes on when a gateway does: {error:#}");
                envelope = Envelope {
                    flow_id: Some(flow_id.clone()),
                    ..Envelope::failure(PipelineErrorType::Runtime, message)
                };
            }
        }
    }
    area.iter().for_each(LiveArea::keep);
    envelope
}

/// `session` is the run's, once it is known.
async fn show_card(
    client: &mut Client,
    flow_id: &str,
    session: &mut Option<Address>,
    area: &LiveArea,
) -> Result<()> {
    let address = match session {
        Some(address) => address,
        None => {
            let flow =
                client.call(GetFlow { flow_id: flow_id.to_owned(), session_key: None }).await?.flow;
            session.insert(Address::parse(
                &flow.context("the flow is gone")?.owner_key,
                None,
                None,
            )?)
        }
    };
    let card = client.call(GetCard::of(address)).await?.card;
    if card.as_ref().is_some_and(|card| card.run_id.as_deref() == Some(flow_id)) {
        let row = watch::row_of(client, address).await;
        area.show(text::card(address, card.as_ref(), row.as_ref(), clock::now()));
    } else {
        // Another run of the session has the card.
        let steps = client.call(GetPipelineSteps { flow_id: flow_id.to_owned() }).await?.steps;
        let line = |step: &PipelineStep| {
            format!("{}: {}", step.path, step.state.as_str().replace('_', " "))
        };
        area.show(Vec::from_iter(steps.iter().map(line)).join("\n"));
    }
    Ok(())
}
