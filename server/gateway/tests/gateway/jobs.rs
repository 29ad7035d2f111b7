use serde_json::{Value, json};

use crate::support::*;

const KEY_OF_AGENT: &str = "agent:main:claude:1";
const SECRET: &str = "hunter2";

fn sync(job: Value) -> Value {
    json!({
        "sessionKey": KEY_OF_AGENT,
        "sentAt": 1000,
        "conversation": "1",
        "origin": { "source": "hook" },
        "identity": { "client": "claude", "clientName": "Claude Code", "project": "billing" },
        "job": with(json!({ "id": "j", "state": "running", "startedAt": 1000 }), job),
    })
}

fn entry(number: usize, deed: Value) -> Value {
    with(json!({ "number": number, "at": 1000 }), deed)
}

fn waiting() -> Value {
    let request = json!({
        "id": "j.1", "since": 1000, "kind": "approval", "tool": "Bash", "command": SECRET, "folder": "/p",
    });
    json!({ "state": "waiting", "reason": "Asks to use Bash", "requests": [request] })
}

#[tokio::test]
async fn a_request_is_listed_and_announced_for_as_long_as_its_job_is_renewed() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    for _ in 0..30 {
        owner.ok("runs.sync", sync(waiting())).await;
        clock.advance(80 * SECOND);
    }
    let listed = owner.ok("approvals.list", json!({})).await["approvals"].clone();
    assert_eq!(
        json!([each(&listed, "command"), each(&listed, "canAnswer"), each(&listed, "createdAt")]),
        json!([[SECRET], [false], [START]])
    );
    let refusal =
        owner.refused("approvals.resolve", json!({ "id": "j.1", "decision": "allow" })).await;
    assert!(refusal["message"].as_str().unwrap().contains("terminal"));
    assert_eq!(each(&owner.heard("approval").await, "action"), json!(["requested"]));

    clock.advance(10 * SECOND);
    owner.event("approval", |event| event["action"] == "resolved").await;
    assert_eq!(owner.ok("approvals.list", json!({})).await["approvals"], json!([]));
}

#[tokio::test]
async fn after_an_outage_a_job_gets_a_moment_to_be_renewed() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    owner.ok("runs.sync", sync(waiting())).await;
    let (_gateway, mut owner) = gateway.restart_after(|| clock.advance(HOUR)).await;
    for (time, status) in [(9 * SECOND, "waiting"), (SECOND, "lost")] {
        clock.advance(time);
        assert_eq!(owner.ok("sessions.list", json!({})).await["sessions"][0]["status"], status);
    }
}

#[tokio::test]
async fn a_dismissed_question_stays_dismissed() {
    let (_gateway, mut owner) = start().await;
    let question =
        json!({ "id": "j.2", "since": 1000, "kind": "question", "question": "Go?", "options": [] });
    let asking = sync(json!({ "state": "done", "question": question }));
    owner.ok("runs.sync", asking.clone()).await;
    owner.refused("questions.answer", json!({ "id": "j.2", "answer": "Yes" })).await;
    owner.ok("questions.answer", json!({ "id": "j.2" })).await;
    owner.ok("runs.sync", asking).await;
    assert_eq!(owner.ok("sessions.list", json!({})).await["sessions"][0]["progressState"], "done");
}

#[tokio::test]
async fn history_keeps_every_prompt_and_the_latest_tool_calls_once() {
    let (_gateway, mut owner) = start().await;
    let call = |number| {
        entry(number, json!({ "kind": "toolCall", "name": "Read", "line": format!("{number}") }))
    };
    let entries: Vec<_> = [entry(1, json!({ "kind": "prompt", "text": "Go" }))]
        .into_iter()
        .chain((2..=601).map(call))
        .collect();
    for batch in entries.chunks(200).flat_map(|batch| [batch, batch]) {
        owner.ok("runs.sync", sync(json!({ "entries": batch }))).await;
    }
    let page = async |owner: &mut Peer, more| {
        owner
            .ok("chat.history", with(json!({ "sessionKey": KEY_OF_AGENT, "limit": 300 }), more))
            .await
    };
    let latest = page(&mut owner, json!({})).await;
    assert_eq!(json!([latest["hasMore"], latest["totalMessages"]]), json!([true, 501]));
    let earlier = page(&mut owner, json!({ "before": latest["messages"][0]["seq"] })).await;
    let expected: Vec<_> = [1].into_iter().chain(102..=301).collect();
    assert_eq!(
        json!([earlier["hasMore"], each(&earlier["messages"], "seq")]),
        json!([false, expected])
    );
}

#[tokio::test]
async fn a_view_token_gets_no_words_in_a_row_an_event_or_a_search() {
    let (gateway, mut owner) = start().await;
    let mut readers = Vec::new();
    for scope in ["view", "read"] {
        let mut reader = gateway.holder_of(json!({ "name": scope, "scope": scope })).await;
        reader.ok("sessions.subscribe", json!({})).await;
        readers.push((reader, scope == "read"));
    }
    let said = ["prompt", "reply"].map(|kind| json!({ "kind": kind, "text": SECRET }));
    let entries = [entry(1, said[0].clone()), entry(2, said[1].clone())];
    let all =
        json!({ "entries": entries, "activity": SECRET, "background": [SECRET], "cause": SECRET });
    owner.ok("runs.sync", sync(with(waiting(), all))).await;

    for (mut reader, may_read) in readers {
        let event = reader.event("sessions.changed", |_| true).await;
        let row = reader.ok("sessions.list", json!({})).await["sessions"][0].clone();
        for shown in [event, row] {
            assert_eq!(shown.to_string().contains(SECRET), may_read, "{shown}");
            assert_eq!(
                shown["displayName"],
                if may_read { SECRET } else { "billing · Claude Code" }
            );
        }
        let found = reader.ok("sessions.list", json!({ "search": SECRET })).await;
        assert_eq!(found["totalCount"], usize::from(may_read));
        assert_eq!(
            reader.ok("sessions.list", json!({ "search": "Billing" })).await["totalCount"],
            1
        );
    }
}

#[tokio::test]
async fn a_diff_belongs_to_its_job_and_has_a_limit() {
    let (_gateway, mut owner) = start().await;
    let changes = json!({ "files": 1, "insertions": 2, "deletions": 0 });
    let with_diff = |text: &str| {
        with(
            sync(json!({ "state": "done" })),
            json!({ "diff": { "changes": changes, "diff": text, "isCut": false } }),
        )
    };
    owner.refused("runs.sync", with_diff(&"x".repeat(300 << 10))).await;
    owner.ok("runs.sync", with_diff("+a\0b")).await;
    let key = json!({ "key": KEY_OF_AGENT });
    assert_eq!(owner.ok("sessions.diff", key.clone()).await["changes"], changes);

    owner.ok("runs.sync", sync(json!({ "id": "next" }))).await;
    assert_eq!(owner.ok("sessions.diff", key).await["diff"], "");
    assert_eq!(owner.ok("sessions.list", json!({})).await["sessions"][0].get("changes"), None);
}
