//! What the gateway really runs: a pipeline and scheduled jobs, which only print and sleep.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use headway_client::Client;
use headway_model::wire::methods::{AddJob, ListJobRuns, Method, RunJob, RunPipeline};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::pipeline::absolute;

const LOOK_AGAIN: Duration = Duration::from_millis(25);
const MAX_LOOKS: usize = 800;

#[derive(Deserialize)]
pub struct Schedule {
    /// How often it has run when the demo starts.
    runs: usize,
    /// The params of `cron.add`.
    job: Value,
}

pub async fn schedule(client: &mut Client, schedules: Vec<Schedule>, folder: &Path) -> Result<()> {
    for Schedule { runs, mut job } in schedules {
        job["payload"]["cwd"] = absolute(folder)?.into();
        let added: Value = client.request(AddJob::NAME, &job).await?;
        let id = added["id"].as_str().context("the job has no id")?;
        for count in 1..=runs {
            client.call(RunJob { id: id.to_owned(), mode: None }).await?;
            wait_for_runs(client, id, count).await?;
        }
    }
    Ok(())
}

async fn wait_for_runs(client: &mut Client, id: &str, count: usize) -> Result<()> {
    for _ in 0..MAX_LOOKS {
        let runs =
            client.call(ListJobRuns { id: id.to_owned(), limit: None, run_id: None }).await?;
        if runs.entries.len() >= count {
            return Ok(());
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
    bail!("a job's run did not end")
}

/// Returns once the pipeline waits at its gate.
pub async fn release(client: &mut Client, folder: &Path) -> Result<()> {
    let file = folder.join("release.lobster");
    std::fs::write(&file, include_str!("release.lobster"))?;
    let run = RunPipeline {
        file: absolute(&file)?,
        args: json!({ "version": "4.18.0" }).as_object().cloned(),
        session_key: None,
        agent_id: None,
        cwd: None,
        wait: Some(true),
    };
    let envelope = client.call(run).await?;
    ensure!(envelope.ok, "{}", envelope.error.map(|error| error.message).unwrap_or_default());
    Ok(())
}
