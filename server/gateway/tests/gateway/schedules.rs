use serde_json::{Value, json};

use crate::support::*;

impl Peer {
    /// Returns the job's id.
    async fn add_job(&mut self, every: i64, command: &str) -> Value {
        let job = json!({
            "name": "Job",
            "schedule": { "kind": "every", "everyMs": every },
            "payload": { "kind": "command", "command": command },
        });
        self.ok("cron.add", job).await["id"].clone()
    }

    async fn job_state(&mut self, id: &Value) -> Value {
        self.ok("cron.get", json!({ "id": id })).await["state"].clone()
    }

    /// Waits until the log has so many runs. The latest is first.
    async fn job_runs(&mut self, id: &Value, count: usize) -> Value {
        let log = async || {
            let runs = self.ok("cron.runs", json!({ "id": id })).await["entries"].clone();
            (runs.as_array().unwrap().len() == count).then_some(runs)
        };
        eventually(log).await
    }
}

#[tokio::test]
async fn a_job_runs_at_each_slot_and_never_early() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let (job, earlier) = (owner.add_job(HOUR, "true").await, owner.add_job(HOUR - 1, "true").await);
    clock.advance(HOUR - 1);
    owner.job_runs(&earlier, 1).await;
    assert_eq!(owner.job_state(&job).await["nextRunAtMs"], START + HOUR);
    clock.advance(1);
    owner.job_runs(&job, 1).await;
    clock.advance(HOUR);
    assert_eq!(
        each(&owner.job_runs(&job, 2).await, "runAtMs"),
        json!([START + 2 * HOUR, START + HOUR])
    );
}

#[tokio::test]
async fn a_job_never_overlaps_itself() {
    let (clock, folder) = (manual_clock(), tempfile::TempDir::new().unwrap());
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let command = format!(
        "cd '{}' || exit; echo start >> trail; until [ -e released ]; do sleep 0.02; done; echo end >> trail",
        folder.path().display()
    );
    let trail = || std::fs::read_to_string(folder.path().join("trail")).unwrap_or_default();
    let (slow, quick) =
        (owner.add_job(SECOND, &command).await, owner.add_job(SECOND, "true").await);
    for slots in 1..=3 {
        clock.advance(SECOND);
        owner.job_runs(&quick, slots).await;
        eventually(async || (trail() == "start\n").then_some(())).await;
    }
    std::fs::write(folder.path().join("released"), "").unwrap();
    while_time_passes(
        &clock,
        SECOND,
        eventually(async || {
            let runs = owner.ok("cron.runs", json!({ "id": slow })).await;
            (runs["entries"].as_array().unwrap().len() >= 2).then_some(())
        }),
    )
    .await;
    assert!(trail().starts_with("start\nend\nstart\nend\n"), "{}", trail());
}

#[tokio::test]
async fn a_failing_job_backs_off_and_is_disabled_after_ten_errors() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let (job, mut waits) = (owner.add_job(SECOND, "false").await, Vec::new());
    while let Some(slot) = owner.job_state(&job).await["nextRunAtMs"].as_i64() {
        let wait = slot - clock.clock().now();
        waits.push(wait / SECOND);
        clock.advance(wait);
        owner.job_runs(&job, waits.len()).await;
    }
    assert_eq!(waits, [1, 30, 60, 300, 900, 3600, 3600, 3600, 3600, 3600]);
    assert_eq!(owner.job_state(&job).await["autoDisabled"]["reason"], "consecutive-failures");
}

#[tokio::test]
async fn slots_that_passed_with_no_gateway_make_one_run_or_one_skip() {
    for (skips, status) in [(false, "ok"), (true, "skipped")] {
        let (clock, config) = (manual_clock(), format!("cron.skipMissedJobs = {skips}"));
        let (gateway, mut owner) = start_with_clock(&clock, &config).await;
        let job = owner.add_job(HOUR, "true").await;
        let (_gateway, mut owner) = gateway.restart_after(|| clock.advance(DAY + MINUTE)).await;
        assert_eq!(owner.job_runs(&job, 1).await[0]["status"], status);
        assert_eq!(owner.job_state(&job).await["nextRunAtMs"], START + DAY + HOUR);
    }
}

#[tokio::test]
async fn the_log_keeps_a_run_for_a_week() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let job = owner.add_job(30 * DAY, "true").await;
    owner.ok("cron.run", json!({ "id": job })).await;
    owner.job_runs(&job, 1).await;
    for (passes, runs) in [(7 * DAY - 1, 1), (2, 0)] {
        clock.advance(passes);
        owner.job_runs(&job, runs).await;
    }
}

#[tokio::test]
async fn a_job_catches_up_once_after_a_jump_ahead_and_goes_on_after_the_correction() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let job = owner.add_job(MINUTE, "true").await;
    clock.advance(DAY);
    owner.job_runs(&job, 1).await;
    assert_eq!(owner.job_state(&job).await["nextRunAtMs"], START + DAY + MINUTE);

    clock.advance(-DAY - HOUR);
    let slot = START - HOUR + MINUTE;
    eventually(async || (owner.job_state(&job).await["nextRunAtMs"] == slot).then_some(())).await;
    clock.advance(MINUTE);
    owner.job_runs(&job, 2).await;
}
