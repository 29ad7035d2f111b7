use headway_model::flow::{RETENTION, WORKER_LEASE};

use super::*;

async fn maintain(owner: &mut Peer, apply: bool) -> Value {
    owner.ok("tasks.maintenance", json!({ "apply": apply })).await["maintenance"].clone()
}

#[tokio::test]
async fn a_silent_worker_is_lost_or_cancelled_unless_a_restart_renews_its_lease() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    let (kept, cancelled) = (owner.new_flow(json!({})).await, owner.new_flow(json!({})).await);
    let tasks = [owner.child(&kept, json!({})).await, owner.child(&cancelled, json!({})).await];
    owner.on_flow("flows.cancel", &cancelled, json!({})).await;
    let (_gateway, mut owner) = gateway.restart_after(|| clock.advance(HOUR)).await;
    assert_eq!(maintain(&mut owner, true).await["tasks"]["reconciled"], 0);

    clock.advance(WORKER_LEASE);
    maintain(&mut owner, true).await;
    for (task, status) in tasks.iter().zip(["lost", "cancelled"]) {
        assert_eq!(owner.task(&task["taskId"]).await["status"], status);
    }
    assert_eq!(owner.flow(&cancelled["flowId"]).await["status"], "cancelled");
}

#[tokio::test]
async fn only_what_has_ended_long_ago_is_deleted() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;

    let mut flows = Vec::new();
    for (method, params) in [
        ("flows.resume", json!({})),
        ("flows.finish", json!({})),
        ("flows.requestCancel", json!({})),
        ("flows.setWaiting", json!({ "blockedTaskId": "nobody" })),
    ] {
        let flow = owner.new_flow(json!({})).await;
        let task = owner.child(&flow, json!({})).await;
        owner.report(&task, json!({ "status": "succeeded" })).await;
        flows.push(owner.transition(method, &flow, params).await["flow"]["flowId"].clone());
    }
    // As in a task that was imported.
    gateway.sql("UPDATE task_runs SET cleanup_after = NULL").await;
    let (_gateway, mut owner) = gateway.restart_after(|| clock.advance(RETENTION + 1)).await;
    owner.ok("sessions.subscribe", json!({})).await;
    maintain(&mut owner, false).await;
    maintain(&mut owner, true).await;
    for (id, status) in
        flows.iter().zip([json!("queued"), Value::Null, json!("cancelled"), json!("lost")])
    {
        assert_eq!(owner.flow(id).await["status"], status);
    }
    assert_eq!(
        owner.ok("flows.get", json!({ "flowId": flows[0] })).await["taskSummary"]["total"],
        1
    );
    assert_eq!(owner.event("flow", |event| event["action"] == "deleted").await["flowId"], flows[1]);
    owner.event("task", |event| event["action"] == "deleted").await;
}

#[tokio::test]
async fn the_audit_names_a_bad_row_and_the_others_stay_usable() {
    let (gateway, mut owner) = start().await;
    let bad = owner.new_flow(json!({ "goal": "Bad" })).await;
    owner.new_flow(json!({ "status": "running" })).await;
    gateway.sql("UPDATE flow_runs SET created_at = 1, updated_at = 1, wake_at = 1; UPDATE flow_runs SET state_json = '{' WHERE goal = 'Bad'").await;
    let audit = owner.ok("tasks.audit", json!({ "code": "restore_failed" })).await;
    assert_eq!(
        (each(&audit["findings"], "token"), &audit["count"]),
        (json!([bad["flowId"]]), &json!(3))
    );
    assert_eq!(audit["summary"]["taskFlows"]["byCode"]["stale_running"], 1);
    assert_eq!(each(&owner.ok("flows.list", json!({})).await["flows"], "goal"), json!(["Goal"]));
    assert_eq!(
        owner.refused("flows.cancel", json!({ "flowId": bad["flowId"] })).await["code"],
        "INVALID_REQUEST"
    );
}

#[tokio::test]
async fn the_audit_finds_what_is_wrong_with_a_flow_that_has_ended() {
    let (gateway, mut owner) = start().await;
    for (damage, code) in [
        ("goal = 'Fine'", None),
        ("state_json = '{'", Some("restore_failed")),
        ("wake_json = 'nul'", Some("restore_failed")),
        ("notify_policy = 'loud'", Some("restore_failed")),
        ("status = 'gone'", Some("restore_failed")),
        ("ended_at = 1", Some("inconsistent_timestamps")),
        ("updated_at = 1", Some("inconsistent_timestamps")),
        ("ended_at = NULL, blocked_task_id = 'none'", Some("blocked_task_missing")),
    ] {
        let flow = owner.new_flow(json!({ "stateJson": { "a": "\u{0}" } })).await;
        owner.transition("flows.finish", &flow, json!({})).await;
        gateway.sql(&format!("UPDATE flow_runs SET {damage}")).await;
        let findings = &owner.ok("tasks.audit", json!({})).await["findings"];
        assert_eq!(each(findings, "code"), json!(Vec::from_iter(code)), "{damage}");
        gateway.sql("DELETE FROM flow_runs").await;
    }
}

#[tokio::test]
async fn the_sweep_runs_by_itself() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let flow = owner.new_flow(json!({})).await;
    let task = owner.child(&flow, json!({})).await;
    let ended = while_time_passes(&clock, MINUTE, owner.task_once_ended(&task["taskId"])).await;
    assert_eq!(ended["status"], "lost");
    assert!(ended["endedAt"].as_i64().unwrap() >= START + WORKER_LEASE);
}
