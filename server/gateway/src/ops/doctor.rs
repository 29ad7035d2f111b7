//! Checks a set-up, says how to fix what it finds, and imports OpenClaw's stores.

use std::path::{Path, PathBuf};

use anyhow::Result;
use headway_model::wire::Error;
use headway_model::wire::methods::AuditTasks;
use headway_store::{Contents, KeptRule};
use headway_system::state_dir::StateDir;
use serde::Serialize;

use crate::channels;
use crate::config::{Config, ModelName};
use crate::flows::import::{self, Imported};
use crate::ops::Offline;

/// Where OpenClaw's older releases kept flows and tasks, under the state directory.
const SIDECARS: [&str; 2] = ["flows/registry.sqlite", "tasks/runs.sqlite"];
const MAX_NAMED_RECORDS: usize = 20;

pub struct Examination<'a> {
    pub state_dir: &'a StateDir,
    pub config: Result<Config>,
    pub database_url: Option<&'a str>,
    pub imports: &'a [PathBuf],
    pub is_dry_run: bool,
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warn,
    Error,
}

impl Examination<'_> {
    pub async fn run(self) -> Vec<Check> {
        let described = self.config.as_ref().map(|config| match &config.file {
            Some(file) => format!("{} is valid", file.display()),
            None => "there is no headway.toml, so the defaults apply".to_owned(),
        });
        let mut checks = vec![Check::of(
            "config",
            described,
            "Correct the file; docs/reference/configuration.md lists every key.",
        )];
        let config = self.config.unwrap_or_else(|_| Config::usual());
        checks.extend(agents(&config).await);
        let offline = Offline::beside_gateway(self.state_dir, config, self.database_url).await;
        let soundness = async {
            offline
                .as_ref()
                .map_err(|error| anyhow::anyhow!("{error:#}"))?
                .gateway
                .store
                .verify()
                .await
        };
        let fix = "Check the path or URL and its permissions; if the database is damaged, restore a backup.";
        checks.push(Check::of("database", soundness.await, fix));
        let Ok(offline) = offline else { return checks };
        checks.push(contents(&offline).await);
        checks.extend(chat_channels(&offline).await);
        checks.extend(alert_routes(&offline).await);
        let sidecars = SIDECARS.map(|name| self.state_dir.path().join(name));
        for file in sidecars.iter().filter(|file| file.exists()).chain(self.imports) {
            checks.push(
                take_over(
                    &offline,
                    file,
                    sidecars.contains(file) && !self.imports.contains(file),
                    self.is_dry_run,
                )
                .await,
            );
        }
        if let Ok(audit) =
            offline.call(AuditTasks { limit: Some(1), ..AuditTasks::default() }).await
        {
            checks.push(match audit.count {
                0 => Check::ok("tasks", "the audit finds nothing"),
                count => Check::warn(
                    "tasks",
                    format!("the audit has {count} findings"),
                    "Run `headway tasks audit`.",
                ),
            });
        }
        _ = offline.close().await;
        checks
    }
}

async fn alert_routes(offline: &Offline) -> Vec<Check> {
    let check = |KeptRule { rule, .. }| {
        let name = format!("alerts {}", rule.id);
        let fix = format!("Correct that, and run `headway alerts test {}`.", rule.id);
        match &rule.last_error {
            Some(why) => Check::warn(&name, format!("{} fails: {why}", rule.route()), &fix),
            None => Check::ok(&name, format!("{} has not failed", rule.route())),
        }
    };
    offline.gateway.store.alert_rules().await.unwrap_or_default().into_iter().map(check).collect()
}

async fn agents(config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    for (id, agent) in &config.agents {
        for model in [&agent.model, &agent.utility_model].into_iter().flatten() {
            let fix = format!(
                "Start the server, or correct baseUrl and apiKey under [providers.{}].",
                model.provider
            );
            checks.push(Check::of(&format!("model {model}"), probe(config, model).await, &fix));
        }
        if let Some(folder) = agent.workspace.as_ref().filter(|folder| !folder.is_dir()) {
            let missing = Err::<String, _>(format!("{} is no folder", folder.display()));
            checks.push(Check::of(
                &format!("workspace of {id}"),
                missing,
                &format!("Create it, or correct agents.{id}.workspace."),
            ));
        }
    }
    checks
}

async fn contents(offline: &Offline) -> Check {
    let fix =
        "Each harms only itself. Restore a backup, or stop the gateway and delete these rows.";
    let Contents { bytes, sessions, unreadable } = match offline.gateway.store.contents().await {
        Ok(contents) => contents,
        Err(error) => return Check::of("store", Err::<String, _>(error), "Restore a backup."),
    };
    let noun = if sessions == 1 { "session" } else { "sessions" };
    let size = format!("its size is {:.1} MB, with {sessions} {noun}", bytes as f64 / 1e6);
    if unreadable.is_empty() {
        return Check::ok("store", size);
    }
    let named = unreadable[..unreadable.len().min(MAX_NAMED_RECORDS)].join(", ");
    Check::warn(
        "store",
        format!("{size}; {} records cannot be read: {named}", unreadable.len()),
        fix,
    )
}

async fn probe(config: &Config, name: &ModelName) -> Result<String, String> {
    match config.provider_of(name).endpoint().models().await {
        Ok(Some(_)) => Ok("its server answers".to_owned()),
        Ok(None) => Ok("its server answers, but lists no models".to_owned()),
        Err(error) => Err(Error::from(error).message),
    }
}

async fn chat_channels(offline: &Offline) -> Vec<Check> {
    let (mut checks, mut health) = (
        Vec::new(),
        channels::last_error::health(&offline.gateway, true).await.unwrap_or_default(),
    );
    for (channel, settings) in &offline.gateway.config.channels {
        let (name, error) = (
            format!("channel {channel}"),
            health.remove(channel.as_str()).and_then(|health| health.last_error),
        );
        checks.push(match (channels::probe(*channel, settings).await, error) {
            (Ok(_), Some(error)) => Check::warn(
                &name,
                format!("at the last call, {error}"),
                "Check the chat's id, and that the bot is a member of it.",
            ),
            (outcome, _) => Check::of(
                &name,
                outcome,
                &format!("Check token and apiBase under [channels.{channel}]."),
            ),
        });
    }
    checks
}

async fn take_over(offline: &Offline, file: &Path, is_sidecar: bool, is_dry_run: bool) -> Check {
    let name = format!("import {}", file.display());
    let imported = match import::import(&offline.gateway, file, is_dry_run).await {
        Ok(imported) => imported,
        Err(error) => {
            return Check::of(
                &name,
                Err::<String, _>(error),
                "Nothing was imported from it. Repair the file, or move it away.",
            );
        }
    };
    let Imported { flows, tasks, skipped, warnings } = &imported;
    let verb = if is_dry_run { "would import" } else { "imported" };
    let detail =
        format!("{verb} {flows} flows and {tasks} tasks; {skipped} rows were here already");
    let retired = if is_sidecar && !is_dry_run { import::retire(file) } else { Ok(()) };
    let mut check = Check::of(
        &name,
        retired.map(|()| detail),
        "It was imported; rename or remove it yourself.",
    );
    if check.status == Status::Ok && !warnings.is_empty() {
        check = Check {
            status: Status::Warn,
            detail: format!("{}; {}", check.detail, warnings.join("; ")),
            ..check
        };
    }
    Check { imported: Some(imported), ..check }
}

impl Check {
    pub fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            status: Status::Ok,
            detail: detail.into(),
            fix: None,
            imported: None,
        }
    }

    pub fn warn(name: &str, detail: impl Into<String>, fix: &str) -> Self {
        Self { status: Status::Warn, fix: Some(fix.to_owned()), ..Self::ok(name, detail) }
    }

    pub fn of(name: &str, outcome: Result<String, impl std::fmt::Display>, fix: &str) -> Self {
        match outcome {
            Ok(detail) => Self::ok(name, detail),
            Err(error) => {
                Self { status: Status::Error, ..Self::warn(name, format!("{error:#}"), fix) }
            }
        }
    }
}
