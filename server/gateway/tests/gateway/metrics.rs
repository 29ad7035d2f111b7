use std::collections::HashMap;

use serde_json::json;

use crate::support::*;

/// Each series with its value.
async fn scrape(gateway: &TestGateway) -> HashMap<String, f64> {
    let owner = format!("Authorization: Bearer {OWNER_TOKEN}");
    let (_, text) = gateway.http("GET /metrics", &[&owner], "").await;
    let samples = text.lines().filter(|line| !line.starts_with('#'));
    let sample = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        (series.strip_prefix("headway_").unwrap().to_owned(), value.parse().unwrap())
    };
    samples.map(sample).collect()
}

#[tokio::test]
async fn calls_and_commits_are_counted_and_timed() {
    let (gateway, mut owner) = start().await;
    let before = scrape(&gateway).await;
    owner.ok("progressCard.put", note("one")).await;
    owner.ok("progressCard.put", note("two")).await;
    owner.refused("no.such.method", json!({})).await;
    let after = scrape(&gateway).await;
    let rise = |series: &str| after[series] - before.get(series).unwrap_or(&0.0);
    let counts = [
        "requests_total",
        "refusals_total",
        "card_writes_total",
        r#"request_duration_seconds_count{method="progressCard.put"}"#,
    ];
    assert_eq!(counts.map(rise), [3.0, 1.0, 2.0, 2.0]);
    // Gateways that share a database also commit their heartbeats.
    for series in ["commits_total", "commit_duration_seconds_count", "commit_batch_size_sum"] {
        assert!(rise(series) >= 2.0, "{series}");
    }
    assert!(rise("commit_duration_seconds_sum") > 0.0);
    assert!(after.keys().all(|series| !series.contains("no.such.method")));
}

#[tokio::test]
async fn gauges_tell_the_present_levels() {
    let (gateway, mut owner) = start().await;
    let task =
        json!({ "sessionKey": KEY, "runtime": "cli", "task": "t", "command": ["sleep", "600"] });
    owner.ok("tasks.create", task).await;
    let levels = scrape(&gateway).await;
    let series = ["connections", "sessions", "running_tasks", "outbox_depth"];
    assert_eq!(series.map(|series| levels[series]), [1.0, 1.0, 1.0, 0.0]);
    for series in [
        "uptime_seconds",
        "leader",
        "event_queue_depth",
        "commit_failures_total",
        "bad_tokens_total",
        "slow_readers_total",
    ] {
        assert!(levels.contains_key(series), "{series}");
    }
}

#[tokio::test]
async fn writes_that_wait_for_the_database_show_in_the_queue() {
    let (gateway, mut owner) = start().await;
    let mut side_door = gateway.side_door().await;
    let lock = match gateway.database_url {
        Some(_) => "BEGIN; LOCK TABLE card_revisions",
        None => "BEGIN IMMEDIATE",
    };
    sqlx::raw_sql(lock).execute(&mut side_door).await.unwrap();
    let is_queued = async || {
        owner.send("progressCard.put", note("held")).await;
        (scrape(&gateway).await["write_queue_depth"] > 0.0).then_some(())
    };
    eventually(is_queued).await;
}
