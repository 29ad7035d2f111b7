//! Scheduled jobs. Each run is a task; the store's index of due times is the only schedule.

mod after_run;
pub mod jobs;
mod next_run;
mod payloads;
mod runner;

pub use after_run::settle_delivery;
use headway_model::flow::TaskStatus;
use headway_model::schedule::Job;
use headway_model::wire::Error;
use headway_model::wire::events::JobChanged;
use headway_model::{MINUTE, Millis, SECOND};
use headway_store::Tx;

use self::payloads::Outcome;
use crate::events::Announcement;
use crate::{Gateway, pipelines};

const CATCH_UPS_AT_ONCE: u32 = 5;
const CATCH_UP_GAP: Millis = 5 * SECOND;
/// A slot that is this late was missed, as when the machine slept.
const LATENESS: Millis = MINUTE;

/// Spreads out the runs of jobs whose slot was missed.
#[derive(Default)]
struct CatchUp {
    started: u32,
    last_at: Millis,
}

/// One gateway at a time runs this.
pub async fn run(gateway: Gateway) {
    let (mut since, mut catch_up) = (gateway.clock.now(), CatchUp::default());
    loop {
        gateway.schedule_timer.fired(SECOND).await;
        since = since.min(gateway.clock.now());
        // The store has logged the cause, and the next round finds the same work.
        _ = close_runs(&gateway).await;
        _ = start_due(&gateway, since, &mut catch_up).await;
    }
}

pub async fn pull_back_slots(gateway: &Gateway) -> Result<(), Error> {
    let mut jobs = gateway.store.jobs().await?;
    jobs.retain(|job| next_run::pulled_back(job, gateway.clock.now()).is_some());
    for Job { id, .. } in jobs {
        let pulled = gateway.write(async move |gateway, tx| {
            if let Some(mut job) = tx.job(&id).await?
                && let Some(slot) = next_run::pulled_back(&job, tx.now)
            {
                job.state.next_run_at_ms = Some(slot);
                save(gateway, tx, &job);
            }
            Ok(())
        });
        pulled.await?;
    }
    Ok(())
}

async fn start_due(gateway: &Gateway, since: Millis, catch_up: &mut CatchUp) -> Result<(), Error> {
    let (now, mut is_any_held) = (gateway.clock.now(), false);
    for job in gateway.store.jobs_due(now + SECOND).await? {
        let slot = job.state.next_run_at_ms.unwrap_or(now);
        if slot > now {
            gateway.schedule_timer.fire_by(slot);
            break;
        }
        let is_missed = slot < since.max(now - LATENESS);
        let is_skipped = is_missed && gateway.config.cron.skip_missed_jobs && !job.is_one_shot();
        if gateway.running_tasks.check_room().is_err()
            || (is_missed && !is_skipped && !catch_up.admits(now))
        {
            is_any_held = true;
            continue;
        }
        let started = gateway.write(async move |gateway, tx| {
            match tx
                .job(&job.id)
                .await?
                .filter(|job| job.state.running.is_none() && job.state.next_run_at_ms == Some(slot))
            {
                Some(job) if is_skipped => {
                    runner::skip(gateway, tx, job, "Its time passed while no gateway was running.")
                }
                Some(job) if !job.is_one_shot() && tx.has_open_run(&job.id).await? => runner::skip(
                    gateway,
                    tx,
                    job,
                    "An earlier run has not ended: it stopped for approval.",
                ),
                Some(job) if gateway.running_tasks.check_room().is_ok() => {
                    drop(runner::start(gateway, tx, job, false))
                }
                _ => {}
            }
            Ok(())
        });
        started.await?;
    }
    if !is_any_held {
        *catch_up = CatchUp::default();
    }
    Ok(())
}

/// Logs the runs that a crash cut off, and completes those whose pipeline has got past its gate.
async fn close_runs(gateway: &Gateway) -> Result<(), Error> {
    for job in gateway.store.interrupted_jobs().await? {
        let run_id = job.state.running.as_ref().map_or("", |running| &running.run_id);
        let (outcome, flow_id) =
            match gateway.store.checkpoint_of(run_id).await?.map(pipelines::envelope_of) {
                // A pipeline recovers by itself, and its job must not start beside it.
                Some(envelope) if envelope.is_running() => continue,
                Some(envelope) => (Outcome::from(envelope.clone()), envelope.flow_id),
                None => (
                    Outcome::Failed(
                        TaskStatus::Lost,
                        "The run was interrupted: the gateway stopped while it was running."
                            .to_owned(),
                    ),
                    None,
                ),
            };
        gateway
            .write(async move |gateway, tx| {
                runner::finish(gateway, tx, job, outcome, flow_id).await
            })
            .await?;
    }
    for run in gateway.store.runs_with_ended_pipeline().await? {
        let outcome = Outcome::from(
            pipelines::envelope(gateway, run.flow_id.as_deref().unwrap_or_default(), false).await?,
        );
        let closed = gateway.write(async move |gateway, tx| {
            let Some(run) = tx.job_run(&run.run_id, true).await? else { return Ok(()) };
            match tx.job(&run.job_id).await? {
                Some(job) => after_run::conclude(gateway, tx, job, run, outcome, false).await?,
                None => after_run::log_alone(tx, run, &outcome),
            }
            Ok(())
        });
        closed.await?;
    }
    Ok(())
}

fn save(gateway: &Gateway, tx: &mut Tx, job: &Job) {
    tx.save_job(job);
    announce(gateway, tx, job);
    if let Some(slot) = job.state.next_run_at_ms {
        let gateway = gateway.clone();
        tx.after_commit(move || gateway.schedule_timer.fire_by(slot));
    }
}

fn delete(gateway: &Gateway, tx: &mut Tx, job: &Job) {
    tx.delete_job(&job.id);
    announce(gateway, tx, job);
}

fn announce(gateway: &Gateway, tx: &mut Tx, job: &Job) {
    gateway.announce_after(tx, Announcement::event(None, JobChanged { job_id: job.id.clone() }));
}

impl CatchUp {
    fn admits(&mut self, now: Millis) -> bool {
        let is_admitted = self.started < CATCH_UPS_AT_ONCE || now - self.last_at >= CATCH_UP_GAP;
        if is_admitted {
            (self.started, self.last_at) = (self.started + 1, now);
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_catch_up_at_once_and_the_rest_five_seconds_apart() {
        let mut catch_up = CatchUp::default();
        let admitted = [0, 0, 0, 0, 0, 0, 4999, 5000, 5000, 10_000].map(|now| catch_up.admits(now));
        assert_eq!(admitted, [true, true, true, true, true, false, false, true, false, true]);
    }
}
