//! The `cron.*` methods.

use headway_model::channel::Destination;
use headway_model::flow::check_value;
use headway_model::schedule::{Delivery, DeliveryMode, FailureAlert, Job, JobState, Work};
use headway_model::text::{check_filled, check_length, short_field};
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_model::{Millis, session};
use headway_store::MAX_RUNS_PER_JOB;

use super::{next_run, payloads, runner, save};
use crate::access::Caller;
use crate::config::Config;
use crate::flows::changes;
use crate::outbound::address_policy;
use crate::{Gateway, pipelines};

const MAX_JOBS: i64 = 2000;
const USUAL_PAGE: i64 = 50;
const MAX_TEXT_BYTES: usize = 64 << 10;

pub async fn add(gateway: &Gateway, _: &Caller, AddJob(fields): AddJob) -> Result<Job, Error> {
    let (Some(name), Some(schedule), Some(payload)) =
        (fields.name.clone(), fields.schedule.clone(), fields.payload.clone())
    else {
        return Err(Error::invalid("a job needs name, schedule and payload"));
    };
    check_pipeline(&fields).await?;
    gateway
        .write(async move |gateway, tx| {
            if tx.count_jobs().await? >= MAX_JOBS {
                Err(Error::invalid(format!("there can be at most {MAX_JOBS} jobs")))?;
            }
            let blank = Job {
                id: changes::new_id(),
                name,
                enabled: true,
                created_at_ms: tx.now,
                updated_at_ms: tx.now,
                schedule,
                session_target: payloads::ISOLATED.to_owned(),
                payload,
                state: JobState::default(),
                agent_id: None,
                delivery: None,
                failure_alert: None,
                delete_after_run: None,
                status: None,
            };
            let job = changed(&gateway.config, blank, fields, tx.now)?;
            save(gateway, tx, &job);
            Ok(job.with_status())
        })
        .await
}

pub async fn update(
    gateway: &Gateway,
    _: &Caller,
    UpdateJob { id, patch }: UpdateJob,
) -> Result<Job, Error> {
    check_pipeline(&patch).await?;
    gateway
        .write(async move |gateway, tx| {
            let job = changed(
                &gateway.config,
                tx.job(&id).await?.ok_or_else(|| unknown(&id))?,
                patch,
                tx.now,
            )?;
            save(gateway, tx, &job);
            Ok(job.with_status())
        })
        .await
}

pub async fn remove(
    gateway: &Gateway,
    _: &Caller,
    RemoveJob { id }: RemoveJob,
) -> Result<RemovedJob, Error> {
    gateway
        .write(async move |gateway, tx| {
            let job = tx.job(&id).await?.ok_or_else(|| unknown(&id))?;
            super::delete(gateway, tx, &job);
            Ok(RemovedJob { ok: true, removed: true })
        })
        .await
}

pub async fn run_now(
    gateway: &Gateway,
    _: &Caller,
    RunJob { id, mode }: RunJob,
) -> Result<StartedJob, Error> {
    gateway
        .write(async move |gateway, tx| {
            let (job, only_if_due) =
                (tx.job(&id).await?.ok_or_else(|| unknown(&id))?, mode == Some(RunMode::Due));
            let refused = |reason| StartedJob {
                ok: true,
                enqueued: false,
                run_id: None,
                ran: Some(false),
                reason: Some(reason),
            };
            Ok(match job.state.next_run_at_ms {
                _ if job.state.running.is_some() || tx.has_open_run(&id).await? => {
                    refused(NotStarted::AlreadyRunning)
                }
                next if only_if_due && next.is_none_or(|next| next > tx.now) => {
                    refused(NotStarted::NotDue)
                }
                _ => {
                    gateway.running_tasks.check_room()?;
                    let run_id = Some(runner::start(gateway, tx, job, !only_if_due));
                    StartedJob { ok: true, enqueued: true, run_id, ran: None, reason: None }
                }
            })
        })
        .await
}

pub async fn get(gateway: &Gateway, _: &Caller, GetJob { id }: GetJob) -> Result<Job, Error> {
    gateway.store.job(&id).await?.map(Job::with_status).ok_or_else(|| unknown(&id))
}

/// The next to run comes first.
pub async fn list(gateway: &Gateway, _: &Caller, params: ListJobs) -> Result<JobList, Error> {
    let is_listed = |job: &Job| job.enabled || params.include_disabled == Some(true);
    let mut jobs: Vec<_> =
        gateway.store.jobs().await?.into_iter().filter(is_listed).map(Job::with_status).collect();
    jobs.sort_by_key(|job| (job.state.next_run_at_ms.unwrap_or(Millis::MAX), job.created_at_ms));
    Ok(JobList { total: jobs.len(), jobs })
}

/// The log of a job outlives the job.
pub async fn runs(
    gateway: &Gateway,
    _: &Caller,
    ListJobRuns { id, limit, run_id }: ListJobRuns,
) -> Result<JobRuns, Error> {
    let limit = Error::check_range("limit", limit.unwrap_or(USUAL_PAGE), 1..=MAX_RUNS_PER_JOB)?;
    let exists = gateway.store.job(&id).await?.is_some();
    let entries =
        gateway.store.job_runs(&id, run_id.as_deref(), limit, gateway.clock.now()).await?;
    if entries.is_empty() && !exists { Err(unknown(&id)) } else { Ok(JobRuns { entries }) }
}

pub async fn status(gateway: &Gateway, _: &Caller, _: GetCronStatus) -> Result<CronStatus, Error> {
    let jobs = gateway.store.jobs().await?;
    let failure_alert = Some(gateway.config.cron.failure_alert())
        .filter(|settings| *settings != Default::default());
    Ok(CronStatus {
        enabled: true,
        jobs: jobs.len(),
        next_wake_at_ms: jobs.iter().filter_map(|job| job.state.next_run_at_ms).min(),
        failure_alert,
    })
}

/// Checks only what `fields` touch, so that a job can be disabled whatever has become of its surroundings.
fn changed(config: &Config, mut job: Job, fields: JobFields, now: Millis) -> Result<Job, Error> {
    let is_rescheduled =
        fields.schedule.is_some() || fields.enabled.is_some_and(|enabled| enabled != job.enabled);
    if let Some(name) = fields.name {
        job.name = short_field("name", Some(&name), session::MAX_LABEL_BYTES)?
            .ok_or_else(|| Error::invalid("name must not be empty"))?;
    }
    if let Some(payload) = fields.payload {
        match &payload.work {
            Work::AgentTurn { message: text } | Work::Command { command: text } => {
                check_filled("the payload", text, MAX_TEXT_BYTES)?
            }
            Work::Pipeline { args, .. } => check_value("args", Some(&args.clone().into()))?,
        }
        check_length("cwd", payload.cwd.as_deref().unwrap_or_default(), session::MAX_FOLDER_BYTES)?;
        payload
            .timeout_seconds
            .map(|limit| Error::check_range("timeoutSeconds", limit.into(), 1..=i64::MAX))
            .transpose()?;
        job.payload = payload;
    }
    if let Some(delivery) = fields.delivery {
        check_delivery(config, &delivery)?;
        job.state.last_delivery_error.take_if(|_| job.delivery.as_ref() != Some(&delivery));
        job.delivery = Some(delivery);
    }
    if let Some(FailureAlert::Settings(alert)) = &fields.failure_alert {
        alert
            .after
            .map(|after| Error::check_range("failureAlert.after", after.into(), 1..=i64::MAX))
            .transpose()?;
        alert.route()?.iter().try_for_each(|route| check_route(config, route))?;
    }
    let is_retargeted = fields.session_target.is_some() || fields.agent_id.is_some();
    job.failure_alert = fields.failure_alert.or(job.failure_alert);
    job.session_target = fields.session_target.unwrap_or(job.session_target);
    job.agent_id = fields.agent_id.or(job.agent_id);
    job.schedule = fields.schedule.unwrap_or(job.schedule);
    job.delete_after_run =
        job.is_one_shot().then(|| fields.delete_after_run.or(job.delete_after_run).unwrap_or(true));
    if is_retargeted {
        payloads::session(config, &job)?;
    }
    if fields.enabled == Some(true) {
        (job.state.consecutive_errors, job.state.auto_disabled) =
            (job.state.consecutive_errors.map(|_| 0), None);
    }
    job.enabled = fields.enabled.unwrap_or(job.enabled);
    if is_rescheduled {
        job.state.next_run_at_ms =
            Some(next_run::next(&job.schedule, job.created_at_ms, now)?).filter(|_| job.enabled);
    }
    Ok(Job { updated_at_ms: now, ..job })
}

fn check_delivery(config: &Config, delivery: &Delivery) -> Result<(), Error> {
    if delivery.mode == DeliveryMode::Webhook && delivery.channel.is_some() {
        return Err(Error::invalid("a webhook delivery takes no channel"));
    }
    let route = delivery.place().route()?;
    if route.is_none() && delivery.mode != DeliveryMode::None {
        return Err(Error::invalid(
            "an announcement needs channel and to, and a webhook its URL as to",
        ));
    }
    let on_failure =
        delivery.failure_destination.as_ref().map(|place| place.route()).transpose()?.flatten();
    route.iter().chain(&on_failure).try_for_each(|route| check_route(config, route))
}

/// A channel may be set up after the job, so only a webhook is judged here.
fn check_route(config: &Config, route: &Destination) -> Result<(), Error> {
    match route {
        Destination::Chat(_) => Ok(()),
        by_url => address_policy::check(config, &by_url.queue()).map(drop),
    }
}

async fn check_pipeline(fields: &JobFields) -> Result<(), Error> {
    let Some(Work::Pipeline { file, .. }) = fields.payload.as_ref().map(|payload| &payload.work)
    else {
        return Ok(());
    };
    pipelines::load(file.into()).await?.sound().map(drop).map_err(Error::invalid)
}

fn unknown(id: &str) -> Error {
    Error::invalid(format!("there is no job {id:?}"))
}
