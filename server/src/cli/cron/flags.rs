//! The flags that describe a job, for `cron add` and `cron edit`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use headway_model::schedule::{
    AlertSettings, Delivery, DeliveryMode, FailureAlert, Job, Payload, Schedule, Work,
};
use headway_model::time::parse_duration;
use headway_model::wire::methods::JobFields;
use headway_system::clock;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::cli::pipeline::{absolute, parse_args};
use crate::cli::remote::working_folder;

/// Values are text here, and conflicts are ours to find, since a bad job exits 1 and not as a usage error.
#[derive(Args)]
pub struct JobFlags {
    /// What the job is called
    #[arg(long)]
    name: Option<String>,
    /// A cron expression of five fields, or six with leading seconds
    #[arg(long, value_name = "EXPR")]
    cron: Option<String>,
    /// The IANA time zone of --cron or --at [default: the gateway's for --cron, UTC for --at]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// An interval, such as 30s, 10m, 2h or 1d
    #[arg(long, value_name = "DURATION")]
    every: Option<String>,
    /// One time, such as 2027-01-04T07:00, or a duration from now
    #[arg(long, value_name = "WHEN")]
    at: Option<String>,
    /// Accepted for compatibility: no job is ever staggered
    #[arg(long, hide = true)]
    exact: bool,
    /// Keep a one-shot job after it has succeeded
    #[arg(long)]
    keep_after_run: bool,
    /// Store the job without scheduling it
    #[arg(long)]
    disabled: bool,
    /// isolated, main or session:NAME [default: isolated]
    #[arg(long)]
    session: Option<String>,
    /// The agent that the session belongs to
    #[arg(long)]
    agent: Option<String>,
    /// Send this to the session's agent
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Run this in a shell, in the folder where the job was added
    #[arg(long, value_name = "SHELL")]
    command: Option<String>,
    /// Run this pipeline, in the folder where the job was added
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// Values for the pipeline's arguments, as a JSON object
    #[arg(long, value_name = "JSON")]
    args_json: Option<String>,
    /// Stop a run that takes longer
    #[arg(long, value_name = "N")]
    timeout_seconds: Option<u32>,
    /// Send the final text to --channel and --to
    #[arg(long)]
    announce: bool,
    /// telegram, slack or discord
    #[arg(long)]
    channel: Option<String>,
    /// The id of the chat or channel
    #[arg(long, value_name = "DEST", allow_hyphen_values = true)]
    to: Option<String>,
    /// Post the final text to this URL
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// Send the final text nowhere
    #[arg(long)]
    no_deliver: bool,
    #[command(flatten)]
    alert: AlertFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Failure alerts")]
struct AlertFlags {
    /// telegram, slack or discord
    #[arg(long, value_name = "CHANNEL")]
    failure_alert_channel: Option<String>,
    /// The id of the chat or channel, or the webhook's URL
    #[arg(long, value_name = "DEST", allow_hyphen_values = true)]
    failure_alert_to: Option<String>,
    /// announce or webhook
    #[arg(long, value_name = "MODE")]
    failure_alert_mode: Option<String>,
    /// How many errors in a row make an alert [default: 2]
    #[arg(long, value_name = "N")]
    failure_alert_after: Option<u32>,
    /// The least time before another cause is alerted [default: 1h]
    #[arg(long, value_name = "DURATION")]
    failure_alert_cooldown: Option<String>,
    /// Send no alerts for this job
    #[arg(long)]
    no_failure_alert: bool,
}

impl JobFlags {
    /// What the flags change of `job`, or make of nothing.
    pub fn fields(self, job: Option<&Job>) -> Result<JobFields> {
        Ok(JobFields {
            schedule: self.schedule(job)?,
            payload: self.payload(job)?,
            delivery: self.delivery(job)?,
            failure_alert: self.alert.settings(job)?,
            enabled: self.disabled.then_some(false),
            delete_after_run: self.keep_after_run.then_some(false),
            name: self.name,
            session_target: self.session,
            agent_id: self.agent,
        })
    }

    fn schedule(&self, job: Option<&Job>) -> Result<Option<Schedule>> {
        let (old_expr, old_zone) = match job.map(|job| job.schedule.clone()) {
            Some(Schedule::Cron { expr, tz }) => (Some(expr), tz),
            _ => (None, None),
        };
        Ok(Some(match (&self.cron, &self.every, &self.at, &self.tz) {
            (None, None, None, None) if job.is_some() => return Ok(None),
            (Some(expr), None, None, zone) => {
                Schedule::Cron { expr: expr.clone(), tz: zone.clone().or(old_zone) }
            }
            (None, None, None, Some(zone)) if let Some(expr) = old_expr => {
                Schedule::Cron { expr, tz: Some(zone.clone()) }
            }
            (None, Some(_), None, Some(_)) => bail!("--tz does not go with --every"),
            (None, Some(every), None, None) => {
                Schedule::Every { every_ms: duration("--every", every)? }
            }
            (None, None, Some(at), zone) => {
                Schedule::At { at: format!("{:.3}", instant(at.trim(), zone.as_deref())?) }
            }
            _ => bail!("give exactly one of --cron, --every and --at"),
        }))
    }

    fn payload(&self, job: Option<&Job>) -> Result<Option<Payload>> {
        let (old, args) = (
            job.map(|job| job.payload.clone()),
            self.args_json
                .as_deref()
                .map(parse_args)
                .transpose()
                .map_err(|fault| anyhow!(fault))?,
        );
        let timeout_seconds =
            self.timeout_seconds.or(old.as_ref().and_then(|old| old.timeout_seconds));
        let old_args = match old.as_ref().map(|old| &old.work) {
            Some(Work::Pipeline { args, .. }) => args.clone(),
            _ => Default::default(),
        };
        let folder = old.as_ref().and_then(|old| old.cwd.clone()).or_else(working_folder);
        let (mut work, cwd) = match (&self.message, &self.command, &self.pipeline, old) {
            (Some(message), None, None, _) => (Work::AgentTurn { message: message.clone() }, None),
            (None, Some(command), None, _) => (Work::Command { command: command.clone() }, folder),
            (None, None, Some(file), _) => {
                (Work::Pipeline { file: absolute(file)?, args: old_args }, folder)
            }
            (None, None, None, Some(_)) if self.timeout_seconds.is_none() && args.is_none() => {
                return Ok(None);
            }
            (None, None, None, Some(old)) => (old.work, old.cwd),
            _ => bail!("give exactly one of --message, --command and --pipeline"),
        };
        match (&mut work, args) {
            (Work::Pipeline { args, .. }, Some(given)) => *args = given,
            (_, args) => ensure!(args.is_none(), "--args-json goes with --pipeline"),
        }
        Ok(Some(Payload { work, timeout_seconds, cwd }))
    }

    fn delivery(&self, job: Option<&Job>) -> Result<Option<Delivery>> {
        let old = job.and_then(|job| job.delivery.clone());
        let failure_destination = old.as_ref().and_then(|old| old.failure_destination.clone());
        let (mode, channel, to) = match (
            self.announce || self.channel.is_some() || self.to.is_some(),
            &self.webhook,
            self.no_deliver,
        ) {
            (false, None, false) => return Ok(None),
            (false, None, true) => (DeliveryMode::None, None, None),
            (false, Some(url), false) => (DeliveryMode::Webhook, None, Some(url.clone())),
            (true, None, false) => {
                let (old_channel, old_to) = old
                    .filter(|old| old.mode == DeliveryMode::Announce)
                    .map(|old| (old.channel, old.to))
                    .unwrap_or_default();
                (
                    DeliveryMode::Announce,
                    self.channel.as_deref().map(str::parse).transpose()?.or(old_channel),
                    self.to.clone().or(old_to),
                )
            }
            _ => bail!(
                "--webhook and --no-deliver go neither together nor with --announce, --channel or --to"
            ),
        };
        Ok(Some(Delivery { mode, channel, to, failure_destination }))
    }
}

impl AlertFlags {
    fn settings(self, job: Option<&Job>) -> Result<Option<FailureAlert>> {
        let given = AlertSettings {
            mode: self.failure_alert_mode.as_deref().map(str::parse).transpose()?,
            channel: self.failure_alert_channel.as_deref().map(str::parse).transpose()?,
            to: self.failure_alert_to,
            after: self.failure_alert_after,
            cooldown_ms: self
                .failure_alert_cooldown
                .map(|text| duration("--failure-alert-cooldown", &text))
                .transpose()?,
        };
        Ok(
            match (
                given == AlertSettings::default(),
                self.no_failure_alert,
                job.and_then(|job| job.failure_alert.as_ref()),
            ) {
                (true, is_off, _) => is_off.then_some(FailureAlert::Switch(false)),
                (false, true, _) => {
                    bail!("--no-failure-alert does not go with the other alert flags")
                }
                (false, false, Some(FailureAlert::Settings(old))) => {
                    Some(FailureAlert::Settings(given.over(old)))
                }
                (false, false, _) => Some(FailureAlert::Settings(given)),
            },
        )
    }
}

pub fn duration(flag: &str, text: &str) -> Result<i64> {
    parse_duration(text).map_err(|fault| anyhow!("{flag} {text}: {fault}"))
}

fn instant(text: &str, zone: Option<&str>) -> Result<Timestamp> {
    let zone =
        zone.map_or(Ok(TimeZone::UTC), TimeZone::get).context("--tz is no IANA time zone")?;
    let from_now = || Timestamp::from_millisecond(clock::now() + parse_duration(text).ok()?).ok();
    let local = || Some(text.parse::<DateTime>().ok()?.to_zoned_datetime(zone).ok()?.timestamp());
    text.parse().ok().or_else(from_now).or_else(local).with_context(|| {
        format!("--at {text}: expected a time like 2027-01-04T07:00, or a duration like 20m")
    })
}
