//! A run of a job, from its start to its entry in the log.

use headway_model::Millis;
use headway_model::flow::{Runtime, Task, TaskReport, TaskStatus};
use headway_model::schedule::{Completion, Job, JobRun, RunStatus, Running};
use headway_store::{Tx, TxResult};

use super::payloads::{self, Outcome};
use super::{after_run, next_run, save};
use crate::Gateway;
use crate::flows::changes;

/// The slot is used up in the commit that starts it, so no crash can start it twice. Returns the run's id.
pub fn start(gateway: &Gateway, tx: &mut Tx, mut job: Job, is_manual: bool) -> String {
    let run_id = changes::new_id();
    let task = Task {
        source_id: Some(job.id.clone()),
        run_id: Some(run_id.clone()),
        label: Some(job.name.clone()),
        ..Task::new(
            changes::new_id(),
            Runtime::Cron,
            format!("system:cron:{}", job.id),
            job.name.clone(),
            tx.now,
        )
    };
    if !is_manual {
        move_on(&mut job, tx.now);
    }
    (job.state.running_at_ms, job.state.running) = (
        Some(tx.now),
        Some(Running { run_id: run_id.clone(), task_id: task.task_id.clone(), is_manual }),
    );
    save(gateway, tx, &job);
    changes::host_task(gateway, tx, task, async move |gateway, task_id, stop| {
        let (outcome, flow_id) = payloads::perform(&gateway, &job, &task_id, stop).await;
        _ = gateway
            .write_until_stored(async move |gateway, tx| {
                finish(gateway, tx, job, outcome, flow_id).await
            })
            .await;
    });
    run_id
}

/// `started` is the job as it was when this run began.
pub async fn finish(
    gateway: &Gateway,
    tx: &mut Tx,
    started: Job,
    outcome: Outcome,
    flow_id: Option<String>,
) -> TxResult<()> {
    let Some(running) = started.state.running.clone() else { return Ok(()) };
    let (now, report) = (tx.now, report(&outcome));
    changes::edit_task(gateway, tx, &running.task_id, |task| _ = task.report(report, now)).await?;
    let run_at_ms = started.state.running_at_ms.unwrap_or(now);
    let run = JobRun {
        run_id: running.run_id,
        run_at_ms,
        duration_ms: now - run_at_ms,
        task_id: Some(running.task_id),
        flow_id,
        ..entry(&started, now)
    };
    let Some(mut job) = tx.job(&started.id).await? else {
        after_run::log_alone(tx, run, &outcome);
        return Ok(());
    };
    if job.state.running.take() != started.state.running {
        return Ok(());
    }
    (job.state.running_at_ms, job.state.last_run_at_ms) = (None, Some(run_at_ms));
    // The slots that passed meanwhile are dropped, unless the user has set another time since.
    if !running.is_manual && job.schedule == started.schedule {
        job.enabled &= !job.is_one_shot();
        move_on(&mut job, now);
    }
    after_run::conclude(gateway, tx, job, run, outcome, !running.is_manual).await
}

pub fn skip(gateway: &Gateway, tx: &mut Tx, mut job: Job, why: &str) {
    let summary = Some(why.to_owned());
    tx.save_job_run(&JobRun { status: RunStatus::Skipped, summary, ..entry(&job, tx.now) }, false);
    job.state.last_run_status = Some(RunStatus::Skipped);
    move_on(&mut job, tx.now);
    save(gateway, tx, &job);
}

fn move_on(job: &mut Job, now: Millis) {
    job.state.next_run_at_ms = next_run::next(&job.schedule, job.created_at_ms, now)
        .ok()
        .filter(|_| job.enabled && !job.is_one_shot());
}

fn entry(job: &Job, now: Millis) -> JobRun {
    JobRun {
        job_id: job.id.clone(),
        run_id: changes::new_id(),
        ts: now,
        run_at_ms: job.state.next_run_at_ms.unwrap_or(now),
        duration_ms: 0,
        status: RunStatus::Ok,
        completion_status: Completion::Unknown,
        summary: None,
        error: None,
        delivery_status: None,
        delivery_error: None,
        task_id: None,
        flow_id: None,
    }
}

fn report(outcome: &Outcome) -> TaskReport {
    match outcome {
        Outcome::Failed(status, why) => TaskReport::failure(*status, why),
        _ => TaskReport {
            terminal_summary: after_run::summary(outcome),
            ..TaskReport::of(TaskStatus::Succeeded)
        },
    }
}
