//! `headway cron`.

mod flags;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Subcommand;
use headway_client::Client;
use headway_model::channel::Destination;
use headway_model::schedule::{Arrival, Completion, FailureAlert, Job, JobRun};
use headway_model::text::one_line;
use headway_model::wire::methods::*;
use headway_system::clock;
use serde_json::json;
use tokio::time::{sleep, timeout};

use self::flags::JobFlags;
use super::output;
use super::remote::Remote;

const LOOK_AGAIN: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Cron {
    #[command(subcommand)]
    command: CronCommand,
    /// Print JSON, as every command but `list` does anyway
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum CronCommand {
    /// Store a job
    Add(Box<JobFlags>),
    /// Change what the flags name
    Edit {
        id: String,
        #[command(flatten)]
        flags: Box<JobFlags>,
    },
    /// List the jobs, the next to run first
    List {
        /// Disabled jobs too
        #[arg(long)]
        all: bool,
    },
    /// Print one job
    #[command(visible_alias = "show")]
    Get { id: String },
    /// Run a job now, and leave its schedule alone
    Run {
        id: String,
        /// Only if it is due
        #[arg(long)]
        due: bool,
        /// Wait for the run, and exit 0 only if it succeeded
        #[arg(long)]
        wait: bool,
        /// How long --wait waits
        #[arg(long, default_value = "10m", value_name = "DURATION")]
        wait_timeout: String,
    },
    /// Print a job's runs, newest first
    Runs {
        id: String,
        #[arg(long, value_name = "N")]
        limit: Option<i64>,
    },
    /// Schedule a job again, and forget its errors
    Enable { id: String },
    /// Keep a job from running
    Disable { id: String },
    /// Delete a job
    #[command(visible_aliases = ["remove", "delete"])]
    Rm { id: String },
    /// Print how many jobs there are, and when the next is due
    Status,
}

impl Cron {
    pub async fn execute(self, remote: &Remote) -> Result<ExitCode> {
        let client = &mut remote.connect().await?;
        let switch = |id, enabled| UpdateJob {
            id,
            patch: JobFields { enabled: Some(enabled), ..JobFields::default() },
        };
        let answer = match self.command {
            CronCommand::Add(flags) => json!(add(client, flags.fields(None)?).await?),
            CronCommand::Edit { id, flags } => {
                let patch = flags.fields(Some(&client.call(GetJob { id: id.clone() }).await?))?;
                json!(client.call(UpdateJob { id, patch }).await?)
            }
            CronCommand::List { all } => {
                let list = client.call(ListJobs { include_disabled: Some(all) }).await?;
                if !self.json {
                    return output::print(&table(&list.jobs)).map(|()| ExitCode::SUCCESS);
                }
                json!(list)
            }
            CronCommand::Run { id, due, wait, wait_timeout } => {
                let patience =
                    wait.then(|| flags::duration("--wait-timeout", &wait_timeout)).transpose()?;
                return run(client, RunJob { id, mode: due.then_some(RunMode::Due) }, patience)
                    .await;
            }
            CronCommand::Get { id } => json!(client.call(GetJob { id }).await?),
            CronCommand::Runs { id, limit } => {
                json!(client.call(ListJobRuns { id, limit, run_id: None }).await?)
            }
            CronCommand::Enable { id } => json!(client.call(switch(id, true)).await?),
            CronCommand::Disable { id } => json!(client.call(switch(id, false)).await?),
            CronCommand::Rm { id } => json!(client.call(RemoveJob { id }).await?),
            CronCommand::Status => json!(client.call(GetCronStatus {}).await?),
        };
        output::print_json(&answer).map(|()| ExitCode::SUCCESS)
    }
}

async fn add(client: &mut Client, fields: JobFields) -> Result<Job> {
    let (global, channels) = (
        client.call(GetCronStatus {}).await?.failure_alert.unwrap_or_default(),
        client.call(GetHealth {}).await?.channels,
    );
    let job = client.call(AddJob(fields)).await?;
    if job.alert_routes(&global).is_empty()
        && job.failure_alert != Some(FailureAlert::Switch(false))
    {
        eprintln!(
            "headway: warning: this job has no route for failure alerts; give it --failure-alert-channel and --failure-alert-to"
        );
    }
    let routes = job.delivery_route()?.into_iter().chain(job.alert_routes(&global));
    let used: BTreeSet<_> = routes
        .filter_map(
            |route| if let Destination::Chat(chat) = route { Some(chat.channel) } else { None },
        )
        .collect();
    for channel in used.iter().filter(|channel| !channels.contains_key(channel.as_str())) {
        eprintln!(
            "headway: warning: {channel} is not set up, so nothing can be sent until headway.toml has [channels.{channel}]"
        );
    }
    Ok(job)
}

async fn run(client: &mut Client, params: RunJob, patience: Option<i64>) -> Result<ExitCode> {
    let id = params.id.clone();
    let started = client.call(params).await?;
    let mut answer = json!(started);
    let mut has_succeeded = patience.is_none();
    if let Some((patience, run_id)) = patience.zip(started.run_id) {
        let run = timeout(clock::duration(patience), entry_of(client, id, run_id))
            .await
            .context("the run has not ended yet, and goes on")??;
        has_succeeded = run.completion_status == Completion::Succeeded;
        (answer["status"], answer["completionStatus"], answer["run"]) =
            (json!(run.status), json!(run.completion_status), json!(run));
    }
    output::print_json(&answer)?;
    Ok(if has_succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Waits until the run is logged and its announcement is settled.
async fn entry_of(client: &mut Client, id: String, run_id: String) -> Result<JobRun> {
    loop {
        let entry = client
            .call(ListJobRuns { id: id.clone(), limit: None, run_id: Some(run_id.clone()) })
            .await?
            .entries
            .pop();
        match entry.filter(|run| run.delivery_status != Some(Arrival::Pending)) {
            Some(run) => return Ok(run),
            None => sleep(LOOK_AGAIN).await,
        }
    }
}

fn table(jobs: &[Job]) -> String {
    if jobs.is_empty() {
        return "No jobs. Add one with `headway cron add`; --all shows disabled ones.".to_owned();
    }
    let time = |at: Option<i64>| at.map_or("-".to_owned(), output::local_time);
    let row = |job: &Job| {
        [
            job.id.clone(),
            one_line(&job.name),
            one_line(&job.schedule.to_string()),
            time(job.state.next_run_at_ms),
            time(job.state.last_run_at_ms),
            job.current_status().to_string(),
        ]
    };
    output::table(
        ["ID", "Name", "Schedule", "Next", "Last", "Status"],
        jobs.iter().map(row).collect(),
    )
}
