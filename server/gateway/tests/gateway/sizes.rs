//! Answers and backlogs are bounded in bytes.

use serde_json::{Value, json};

use crate::support::*;

const PAGE_BYTES: usize = 4 << 20;

fn state_of(bytes: usize) -> Value {
    json!({ "stateJson": { "text": "x".repeat(bytes) } })
}

/// The length of each page of a list.
async fn pages(owner: &mut Peer, method: &str, mut params: Value, list: &str) -> Vec<usize> {
    let mut lengths = Vec::new();
    loop {
        let page = owner.ok(method, params.clone()).await;
        assert!(page.to_string().len() <= PAGE_BYTES, "{method}");
        lengths.push(page[list].as_array().unwrap().len());
        let Some(cursor) = page.get("nextCursor") else { return lengths };
        params["cursor"] = cursor.clone();
    }
}

#[tokio::test]
async fn large_flows_come_in_pages_and_abridged_in_the_audit() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    for _ in 0..9 {
        owner.new_flow(with(state_of(1_000_000), json!({ "status": "running" }))).await;
    }
    assert_eq!(pages(&mut owner, "flows.list", json!({}), "flows").await, [4, 4, 1]);
    assert_eq!(pages(&mut owner, "flows.query", json!({}), "flows").await, [4, 4, 1]);
    assert_eq!(pages(&mut owner, "flows.query", json!({ "brief": true }), "flows").await, [9]);

    clock.advance(HOUR);
    let audit = owner.ok("tasks.audit", json!({})).await;
    assert_eq!(audit["findings"].as_array().unwrap().len(), 18);
    assert!(audit.to_string().len() <= PAGE_BYTES);
}

#[tokio::test]
async fn a_flow_with_more_tasks_than_fit_says_where_they_go_on() {
    let (_gateway, mut owner) = start().await;
    let (small, flow) = (owner.new_flow(json!({})).await, owner.new_flow(json!({})).await);
    owner.child(&small, json!({})).await;
    for _ in 0..300 {
        owner.child(&flow, json!({ "task": "x".repeat(60_000) })).await;
    }
    let page = owner.ok("flows.query", json!({})).await;
    assert_eq!(each(&page["flows"], "flowId"), json!([flow["flowId"]]));
    let entry = &page["flows"][0];
    let rest = json!({ "flowId": flow["flowId"], "cursor": entry["tasksCursor"] });
    let rest: usize = pages(&mut owner, "tasks.query", rest, "tasks").await.iter().sum();
    assert_eq!((entry["tasks"].as_array().unwrap().len() + rest, rest > 0), (300, true));

    let brief = owner.ok("flows.query", json!({ "brief": true })).await;
    assert_eq!(each(&each(&brief["flows"], "taskSummary"), "total"), json!([300, 1]));
    assert_eq!(entry["taskSummary"], brief["flows"][0]["taskSummary"]);
}

#[tokio::test]
async fn a_long_transcript_comes_in_pages_with_nothing_left_out() {
    let (gateway, mut owner) = start().await;
    for number in 1..=80 {
        let prompt =
            json!({ "number": number, "at": 0, "kind": "prompt", "text": "x".repeat(60_000) });
        let job = json!({ "id": "j", "state": "running", "startedAt": 0, "entries": [prompt] });
        let origin = json!({ "source": "hook" });
        let sync = json!({ "sessionKey": "long", "agentId": "main", "sentAt": 0, "conversation": "c", "origin": origin, "job": job });
        owner.ok("runs.sync", sync).await;
    }
    let (_gateway, mut owner) = gateway.restart().await;
    let history = json!({ "sessionKey": "agent:main:long" });
    let last = owner.ok("chat.history", history.clone()).await;
    assert!(last.to_string().len() <= PAGE_BYTES && last["hasMore"] == true);
    let before = last["messages"][0]["seq"].as_u64().unwrap();
    let first = owner.ok("chat.history", with(history, json!({ "before": before }))).await;
    assert_eq!(each(&first["messages"], "seq"), Value::from_iter(1..before));
    assert_eq!(first["hasMore"], false);
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_is_closed_long_before_its_count_of_events() {
    let (gateway, mut owner) = start().await;
    let mut stalled = gateway.owner().await;
    stalled.ok("sessions.subscribe", json!({})).await;
    let mut flow = owner.new_flow(state_of(1_000_000)).await;
    for _ in 0..70 {
        let step = json!({ "expectedRevision": flow["revision"], "currentStep": flow["revision"].to_string() });
        flow = owner.on_flow("flows.resume", &flow, step).await["flow"].take();
    }
    assert_eq!(stalled.close_code().await, 1013);
}
