//! One bad record, write or clock harms nothing else.

use serde_json::json;
use sqlx::Row;

use crate::support::*;

#[tokio::test]
async fn a_session_that_cannot_be_read_fails_only_those_who_name_it() {
    let (gateway, mut owner) = start().await;
    owner.ok("sessions.create", json!({ "key": "agent:main:broken" })).await;
    gateway.sql("UPDATE sessions SET record = '{' WHERE session_key = 'agent:main:broken'").await;
    let (_gateway, mut owner) = gateway.restart().await;

    let listed = owner.ok("sessions.list", json!({})).await;
    assert_eq!(
        (each(&listed["sessions"], "key"), &listed["hasMore"]),
        (json!([KEY]), &json!(false))
    );
    for key in ["agent:main:broken", KEY, "agent:main:broken", KEY] {
        owner.send("progressCard.put", json!({ "sessionKey": key, "markdown": "x" })).await;
    }
    for _ in 0..4 {
        let response = owner.response().await;
        let is_named =
            response["error"]["message"].as_str().is_some_and(|it| it.contains("doctor"));
        assert!(response["ok"] == true || is_named, "{response}");
    }
    assert_eq!(owner.card().await["revision"], 2);
}

#[tokio::test]
async fn a_write_that_postgres_refuses_fails_no_other_of_its_batch() {
    let (gateway, mut owner) = start().await;
    if gateway.database_url.is_none() {
        return;
    }
    gateway.sql("ALTER TABLE task_runs ADD CHECK (task <> 'refused')").await;
    for index in 0..40 {
        let task = if index % 4 == 1 { "refused" } else { "fine" };
        owner
            .send("tasks.create", json!({ "sessionKey": KEY, "runtime": "cli", "task": task }))
            .await;
    }
    let mut accepted = 0;
    for _ in 0..40 {
        accepted += usize::from(owner.response().await["ok"] == true);
    }
    let stored = owner.ok("tasks.query", json!({})).await;
    assert_eq!((accepted, stored["tasks"].as_array().unwrap().len()), (30, 30));
}

#[tokio::test]
async fn a_childs_key_is_stored_as_it_was_checked() {
    let (_gateway, mut owner) = start().await;
    let child = format!("Agent:Main:Child{}", " ".repeat(30_000));
    let task =
        json!({ "sessionKey": KEY, "runtime": "cli", "task": "x", "childSessionKey": child });
    owner.ok("tasks.create", task).await;
    let listed = owner.ok("tasks.list", json!({ "sessionKey": "agent:main:child" })).await;
    assert_eq!(each(&listed["tasks"], "childSessionKey"), json!(["agent:main:child"]));
}

#[tokio::test]
async fn the_relay_forgets_a_deleted_sessions_words() {
    let (gateway, mut owner) = start().await;
    owner.ok("progressCard.put", with(note("a heron"), json!({ "sessionKey": KEY }))).await;
    owner.ok("sessions.delete", json!({ "key": KEY })).await;
    let mut database = gateway.side_door().await;
    let mut is_forgotten = async || {
        let count = sqlx::query("SELECT COUNT(*) FROM relay WHERE record LIKE '%heron%'");
        count.fetch_one(&mut database).await.unwrap().get::<i64, _>(0) == 0
    };
    assert_eq!(is_forgotten().await, gateway.database_url.is_none());
    for _ in 0..300 {
        if is_forgotten().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("the relay still has them");
}

#[tokio::test]
async fn a_lease_is_no_longer_for_a_clock_that_went_back() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    clock.advance(DAY);
    let run = json!({ "sessionKey": KEY, "runId": "r", "state": "running", "leaseMs": MINUTE });
    owner.ok("runs.report", run).await;
    let (_gateway, mut owner) = gateway.restart_after(|| clock.advance(-DAY)).await;
    let is_lost = async || (owner.row().await["status"] == "lost").then_some(());
    while_time_passes(&clock, 10 * SECOND, eventually(is_lost)).await;
    assert!(clock.clock().now() < START + DAY / 2);
}
