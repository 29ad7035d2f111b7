use serde_json::{Value, json};

use crate::support::*;

fn report(state: &str) -> Value {
    json!({ "sessionKey": KEY, "runId": "r", "state": state })
}

#[tokio::test]
async fn a_card_joins_the_reported_run_and_shares_its_fate() {
    let (_gateway, mut owner) = start().await;
    owner.ok("runs.report", report("running")).await;
    let card = owner
        .ok("progressCard.put", json!({ "sessionKey": KEY, "plan": plan(&["in_progress"]) }))
        .await["card"]
        .clone();
    assert_eq!(card["runId"], "r");
    for (state, expected, is_active) in
        [("waiting", "needs_you", true), ("running", "working", true), ("failed", "failed", false)]
    {
        owner.ok("runs.report", report(state)).await;
        let row = owner.row().await;
        assert_eq!(
            json!([row["progressState"], row["card"]["state"], row["hasActiveRun"]]),
            json!([expected, expected, is_active])
        );
    }
}

#[tokio::test]
async fn only_an_outside_write_opens_an_implicit_run() {
    let (_gateway, mut owner) = start().await;
    let open = json!({ "sessionKey": KEY, "plan": plan(&["pending"]) });
    owner.ok("progressCard.put", open.clone()).await;
    assert_eq!(owner.row().await["progressState"], "paused");
    let run_id = owner.ok("progressCard.report", open).await["implicitRunId"].clone();
    let row = owner.row().await;
    assert_eq!(
        json!([row["progressState"], row["run"]["id"], row["source"]]),
        json!(["working", run_id, "gateway"])
    );
}

#[tokio::test]
async fn a_lease_that_runs_out_is_announced_and_a_renewal_is_not() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    owner.ok("sessions.subscribe", json!({})).await;
    for lease in [10 * MINUTE, 10 * MINUTE, MINUTE] {
        owner.ok("runs.report", with(report("running"), json!({ "leaseMs": lease }))).await;
    }
    clock.advance(MINUTE - 1);
    assert_eq!(owner.row().await["progressState"], "working");
    clock.advance(1);
    let lost = owner.event("sessions.changed", |row| row["run"]["state"] == "lost").await;
    assert_eq!(lost["progressState"], "idle");
    assert_eq!(each(&owner.heard("sessions.changed").await, "progressState"), json!(["working"]));
}

#[tokio::test]
async fn a_lease_outlives_a_restart_and_still_runs_out() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    owner
        .ok(
            "runs.report",
            json!({ "sessionKey": KEY, "runId": "r", "state": "running", "leaseMs": 700 }),
        )
        .await;
    owner
        .ok(
            "runs.report",
            json!({ "sessionKey": "agent:main:long", "runId": "r", "state": "running" }),
        )
        .await;
    let (_gateway, mut owner) = gateway.restart().await;
    owner.ok("sessions.subscribe", json!({})).await;
    assert_eq!(owner.row().await["progressState"], "working");
    clock.advance(700);
    owner.event("sessions.changed", |row| row["key"] == KEY && row["status"] == "lost").await;
    let long =
        owner.ok("sessions.list", json!({ "key": "agent:main:long" })).await["sessions"][0].clone();
    assert_eq!(json!([long["progressState"], long["source"]]), json!(["working", "api"]));
}

#[tokio::test]
async fn a_bad_report_names_its_field() {
    let (_gateway, mut owner) = start().await;
    for (field, value) in [
        ("state", json!("lost")),
        ("runId", json!("")),
        ("leaseMs", json!(0)),
        ("reason", json!("x".repeat(3000))),
    ] {
        let mut params = report("running");
        params[field] = value;
        let error = owner.refused("runs.report", params).await;
        assert!(error["message"].as_str().unwrap().contains(field), "{error}");
    }
}

#[tokio::test]
async fn a_report_for_an_active_run_only_neither_hides_a_failure_nor_creates_a_session() {
    let (_gateway, mut owner) = start().await;
    owner.ok("runs.report", report("failed")).await;
    for key in [KEY, "agent:main:missing"] {
        owner
            .ok(
                "runs.report",
                json!({ "sessionKey": key, "runId": "gone", "state": "done", "ifActive": true }),
            )
            .await;
    }
    assert_eq!(
        each(&owner.ok("sessions.list", json!({})).await["sessions"], "progressState"),
        json!(["failed"])
    );
}
