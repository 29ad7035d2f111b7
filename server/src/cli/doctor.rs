//! `headway doctor`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use console::style;
use headway_gateway::config::Config;
use headway_gateway::ops::doctor::{Check, Examination, Status};
use headway_model::text::one_line;
use headway_model::wire::methods::SyncJob;
use headway_model::wire::{Code, Error};
use serde_json::json;

use super::connect;
use super::output::{self, Format};
use super::remote::Remote;

#[derive(Args)]
pub struct Doctor {
    /// Import the flows and tasks in this SQLite file of OpenClaw's, which stays as it is
    #[arg(long = "import", value_name = "FILE")]
    imports: Vec<PathBuf>,
    /// Only count what would be imported
    #[arg(long)]
    dry_run: bool,
    /// The config file [default: headway.toml in the state directory, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

impl Doctor {
    pub async fn execute(self, remote: &Remote) -> Result<ExitCode> {
        let state_dir = remote.state_dir()?;
        let examination = Examination {
            state_dir: &state_dir,
            config: Config::find(self.config.as_deref(), &state_dir),
            database_url: remote.database_url(),
            imports: &self.imports,
            is_dry_run: self.dry_run,
        };
        let mut checks = examination.run().await;
        checks.extend(running_gateway(remote).await);
        checks.extend(connect::examination::checks(remote));
        let is_ok = checks.iter().all(|check| check.status != Status::Error);
        match self.format.json {
            true => output::print_json(
                &json!({ "ok": is_ok, "dryRun": self.dry_run, "checks": checks }),
            )?,
            false => output::print(&checks.iter().map(describe).collect::<Vec<_>>().join("\n"))?,
        }
        Ok(if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

async fn running_gateway(remote: &Remote) -> Vec<Check> {
    match remote.connect().await {
        Ok(client) if !client.offers::<SyncJob>() => vec![Check::warn(
            "gateway",
            "it is older than this headway, and takes no reports from hooks or `headway run`",
            "Update it.",
        )],
        Ok(_) => vec![Check::ok("gateway", "it is running")],
        Err(error) => vec![match error.downcast_ref::<Error>() {
            Some(Error { code, message, .. }) if *code != Code::Unavailable => Check::warn(
                "gateway",
                format!("it is running, but {message}"),
                "Give a valid token with HEADWAY_TOKEN.",
            ),
            _ => Check::warn(
                "gateway",
                format!("none answers: {error:#}"),
                "Start it with `headway serve`, or name it with --url.",
            ),
        }],
    }
}

fn describe(check: &Check) -> String {
    let mark = match check.status {
        Status::Ok => style("ok   ").green(),
        Status::Warn => style("warn ").yellow(),
        Status::Error => style("error").red(),
    };
    let fix = check.fix.as_ref().map(|fix| format!("\n       {fix}")).unwrap_or_default();
    format!("{mark}  {}{fix}", one_line(&format!("{}: {}", check.name, check.detail)))
}
