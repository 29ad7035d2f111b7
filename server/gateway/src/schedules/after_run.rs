//! What follows from a run's outcome: its announcement, alerts, back-off, and the end of a job.

use headway_model::address::{Address, MAIN};
use headway_model::channel::Destination;
use headway_model::chat::policy::for_a_chat;
use headway_model::flow::TaskStatus;
use headway_model::schedule::{
    Arrival, AutoDisabled, Completion, Job, JobRun, MAX_CONSECUTIVE_ERRORS, RunStatus,
};
use headway_model::text::shorten;
use headway_store::{CheckedAddress, Halt, Receipt, Tx, TxResult};
use serde_json::json;

use super::payloads::Outcome;
use super::{delete, save};
use crate::Gateway;
use crate::outbound::outbox;
use crate::sessions::{self, IfMissing, from_gateway};

const MAX_SUMMARY_BYTES: usize = 2000;

/// `moves_schedule` is false for a run that was no slot of the schedule.
pub async fn conclude(
    gateway: &Gateway,
    tx: &mut Tx,
    mut job: Job,
    mut run: JobRun,
    outcome: Outcome,
    moves_schedule: bool,
) -> TxResult<()> {
    run.summary = summary(&outcome);
    run.status =
        if matches!(outcome, Outcome::Failed(..)) { RunStatus::Error } else { RunStatus::Ok };
    (job.state.last_run_status, job.state.last_error) = (Some(run.status), None);
    (run.error, run.completion_status) = (None, Completion::Unknown);
    // A blocked pipeline has failed for now, and may yet be retried.
    let is_waiting = match (&outcome, &run.flow_id) {
        (Outcome::Failed(..), Some(id)) => tx
            .checkpoint_of(id)
            .await?
            .is_some_and(|run| !matches!(run.halt, Some(Halt::Failed(_) | Halt::Cancelled))),
        (outcome, _) => matches!(outcome, Outcome::Waiting(_)),
    };
    match outcome {
        Outcome::Waiting(_) => {}
        Outcome::Done(text) => {
            job.state.consecutive_errors = Some(0);
            let (is_blank, text) = (text.trim().is_empty(), for_a_chat(&text));
            // A webhook also hears of a run that printed nothing.
            let Some(route) = job.delivery_route().ok().flatten().filter(|route| {
                !text.trim().is_empty() || (is_blank && matches!(route, Destination::Webhook(_)))
            }) else {
                return complete(
                    gateway,
                    tx,
                    job,
                    JobRun { delivery_status: Some(Arrival::NotRequested), ..run },
                    None,
                )
                .await;
            };
            let facts = json!({
                "jobId": job.id,
                "jobName": job.name,
                "runId": run.run_id,
                "status": run.status,
                "summary": run.summary,
            });
            if !outbox::post(
                gateway,
                tx,
                route,
                &text,
                facts,
                Some(Receipt::JobRun(run.run_id.clone())),
            )
            .await?
            {
                return complete(
                    gateway,
                    tx,
                    job,
                    run,
                    Some("too many messages wait for it".to_owned()),
                )
                .await;
            }
            run.delivery_status = Some(Arrival::Pending);
        }
        Outcome::Failed(status, why) => {
            let why = shorten(&why, MAX_SUMMARY_BYTES);
            (run.completion_status, run.error, job.state.last_error) =
                (Completion::Failed, Some(why.clone()), Some(why.clone()));
            // A person who stops or refuses a run needs no alert about it.
            if status != TaskStatus::Cancelled {
                count_error(gateway, tx, &mut job, &why, moves_schedule).await?;
            }
        }
    }
    tx.save_job_run(&run, is_waiting);
    save(gateway, tx, &job);
    Ok(())
}

/// Records what became of a run's announcement.
pub async fn settle_delivery(
    gateway: &Gateway,
    tx: &mut Tx,
    run_id: &str,
    failure: Option<String>,
) -> TxResult<()> {
    let Some(run) = tx.job_run(run_id, false).await? else { return Ok(()) };
    let Some(job) = tx.job(&run.job_id).await? else {
        let (completion_status, arrival) = if failure.is_some() {
            (Completion::Failed, Arrival::NotDelivered)
        } else {
            (Completion::Succeeded, Arrival::Delivered)
        };
        tx.save_job_run(
            &JobRun {
                completion_status,
                delivery_status: Some(arrival),
                delivery_error: failure,
                ..run
            },
            false,
        );
        return Ok(());
    };
    complete(gateway, tx, job, JobRun { delivery_status: Some(Arrival::Delivered), ..run }, failure)
        .await
}

/// The log outlives a job, and stays true. Nothing else follows from the run of one that was removed.
pub fn log_alone(tx: &mut Tx, run: JobRun, outcome: &Outcome) {
    let (status, completion_status, error) = match outcome {
        Outcome::Done(_) => (RunStatus::Ok, Completion::Succeeded, None),
        Outcome::Waiting(_) => (RunStatus::Ok, Completion::Unknown, None),
        Outcome::Failed(_, why) => {
            (RunStatus::Error, Completion::Failed, Some(shorten(why, MAX_SUMMARY_BYTES)))
        }
    };
    tx.save_job_run(
        &JobRun { status, completion_status, error, summary: summary(outcome), ..run },
        completion_status == Completion::Unknown,
    );
}

pub fn summary(outcome: &Outcome) -> Option<String> {
    let text = match outcome {
        Outcome::Done(text) => text.trim().to_owned(),
        Outcome::Waiting(words) => words.clone(),
        Outcome::Failed(..) => return None,
    };
    Some(shorten(&text, MAX_SUMMARY_BYTES)).filter(|text| !text.is_empty())
}

async fn complete(
    gateway: &Gateway,
    tx: &mut Tx,
    mut job: Job,
    mut run: JobRun,
    delivery_failure: Option<String>,
) -> TxResult<()> {
    let global = gateway.config.cron.failure_alert();
    let mut routes = job.alert_routes(&global);
    let text = match delivery_failure {
        Some(cause) => {
            let failed = job.delivery_route().ok().flatten();
            routes.retain(|route| Some(route) != failed.as_ref());
            job.state.last_delivery_error = Some(cause.clone());
            let is_told = !routes.is_empty() && job.claim_alert(&global, &cause, true, tx.now);
            let text = is_told.then(|| {
                format!("Job \"{}\" ran, but the delivery of its result failed: {cause}", job.name)
            });
            (run.completion_status, run.delivery_status, run.delivery_error) =
                (Completion::Failed, Some(Arrival::NotDelivered), Some(cause));
            text
        }
        None => {
            run.completion_status = Completion::Succeeded;
            // A run that sent nothing does not show that delivery works again.
            job.state
                .last_delivery_error
                .take_if(|_| run.delivery_status == Some(Arrival::Delivered));
            let is_well = job.state.last_delivery_error.is_none();
            job.state
                .last_alert
                .take_if(|_| is_well)
                .map(|_| format!("Job \"{}\" has recovered.", job.name))
        }
    };
    alert(gateway, tx, &job, routes, text).await?;
    tx.save_job_run(&run, false);
    let is_used_up = job.delete_after_run == Some(true) && !job.enabled && was_due(&job, &run);
    if is_used_up && run.completion_status == Completion::Succeeded {
        delete(gateway, tx, &job)
    } else {
        save(gateway, tx, &job)
    }
    Ok(())
}

/// A try by hand before its time does not use up a one-shot job.
fn was_due(job: &Job, run: &JobRun) -> bool {
    super::next_run::next(&job.schedule, job.created_at_ms, run.run_at_ms)
        .is_ok_and(|slot| slot <= run.run_at_ms)
}

async fn count_error(
    gateway: &Gateway,
    tx: &mut Tx,
    job: &mut Job,
    why: &str,
    moves_schedule: bool,
) -> TxResult<()> {
    let (global, errors) =
        (gateway.config.cron.failure_alert(), job.state.consecutive_errors.unwrap_or(0) + 1);
    job.state.consecutive_errors = Some(errors);
    if moves_schedule {
        job.state.next_run_at_ms =
            job.state.next_run_at_ms.map(|next| next.max(tx.now + job.backoff()));
    }
    let routes = job.alert_routes(&global);
    let mut text = (!routes.is_empty() && job.claim_alert(&global, why, false, tx.now))
        .then(|| format!("Job \"{}\" failed: {why}", job.name));
    if errors >= MAX_CONSECUTIVE_ERRORS && job.enabled && !job.is_one_shot() {
        (job.enabled, job.state.next_run_at_ms) = (false, None);
        job.state.auto_disabled =
            Some(AutoDisabled { reason: "consecutive-failures".to_owned(), at_ms: tx.now });
        let notice = format!(
            "Job \"{}\" was disabled after {errors} errors in a row. Mend it, then run: headway cron enable {}",
            job.name, job.id
        );
        let owner = Address::named(
            job.agent_id
                .as_deref()
                .filter(|id| gateway.config.agent(id).is_ok())
                .unwrap_or(gateway.config.home_agent()),
            MAIN,
        );
        let (owner, if_missing) =
            (CheckedAddress::own(owner), IfMissing::Create(from_gateway(None)));
        sessions::edit_within(gateway, tx, &owner, if_missing, async |session, tx| {
            session.post_notice(notice.clone(), tx.now);
            Ok(())
        })
        .await?;
        text = Some(notice);
    }
    alert(gateway, tx, job, routes, text).await
}

async fn alert(
    gateway: &Gateway,
    tx: &mut Tx,
    job: &Job,
    routes: Vec<Destination>,
    text: Option<String>,
) -> TxResult<()> {
    let Some((route, text)) = routes.into_iter().next().zip(text) else { return Ok(()) };
    outbox::post(gateway, tx, route, &text, json!({ "jobId": job.id, "jobName": job.name }), None)
        .await
        .map(drop)
}
