use headway_model::chat::Request;
use serde_json::{Value, json};

use crate::support::*;

const AGENT: &str = "agent:main:claude:1";

/// The id of a request that can be answered, and the report that holds it.
fn asking(request: Request) -> (String, Value) {
    let id = format!("j.1.0.{}", request.fingerprint());
    let open = with(json!(request), json!({ "id": id, "since": 1000, "canAnswer": true }));
    (id, report(json!({ "state": "waiting", "requests": [open] })))
}

fn report(job: Value) -> Value {
    json!({
        "sessionKey": AGENT, "sentAt": 1000, "conversation": "1", "origin": { "source": "hook" },
        "control": { "canMessage": true, "canStop": true },
        "job": with(json!({ "id": "j", "state": "running", "startedAt": 1000 }), job),
    })
}

fn command() -> (String, Value) {
    asking(Request::approval("Bash", "make deploy", None, "/p"))
}

#[tokio::test]
async fn an_answer_returns_what_the_machine_made_of_it_and_a_repeat_says_who_was_first() {
    let (gateway, mut owner) = start_with_clock(&manual_clock(), "").await;
    let mut machine = gateway.holder_of(json!({ "name": "laptop", "scope": "write" })).await;
    let (id, waiting) = command();
    let answer = json!({ "id": id, "decision": "deny", "message": "Not on a Friday" });
    machine.ok("runs.sync", waiting.clone()).await;
    for (failure, next) in
        [(Some("its dialog has closed"), waiting.clone()), (None, report(json!({})))]
    {
        machine.events.clear();
        owner.send("approvals.resolve", answer.clone()).await;
        machine.event("runs.ordered", |event| event["conversation"] == "1").await;
        let orders = machine.ok("runs.sync", waiting.clone()).await["orders"].clone();
        assert_eq!(each(&orders, "resolution"), json!([{ "deniedWith": "Not on a Friday" }]));
        let results = json!({ "results": [{ "id": orders[0]["id"], "failure": failure }] });
        machine.ok("runs.sync", with(next, results)).await;
        let response = owner.response().await;
        assert_eq!(response["ok"], failure.is_none());
        assert!(response.to_string().contains(failure.unwrap_or_default()));
    }
    let late = owner.refused("approvals.resolve", answer).await;
    assert!(late["message"].as_str().unwrap().contains("Denied by owner"), "{late}");
}

#[tokio::test]
async fn an_answer_to_a_silent_machine_is_taken_back() {
    let (_gateway, mut owner) = start_with_clock(&manual_clock(), "").await;
    let (id, waiting) = command();
    owner.ok("runs.sync", waiting.clone()).await;
    let error = owner.refused("approvals.resolve", json!({ "id": id, "decision": "allow" })).await;
    assert!(error["message"].as_str().unwrap().contains("stays as it was"), "{error}");
    assert_eq!(owner.ok("runs.sync", waiting).await["orders"], Value::Null);
}

#[tokio::test]
async fn only_an_admin_controls_a_coding_agent_and_only_a_participant_learns_a_fate() {
    let (gateway, mut owner) = start().await;
    let mut writer = gateway.holder_of(json!({ "name": "writer", "scope": "write" })).await;
    let (id, waiting) = asking(Request::question("Which?".into(), Vec::new(), false));
    owner.ok("runs.sync", waiting).await;
    for (method, params) in [
        ("questions.answer", json!({ "id": id, "answer": "Both" })),
        ("questions.answer", json!({ "id": id })),
        ("chat.send", json!({ "sessionKey": AGENT, "message": "Go", "idempotencyKey": "k" })),
        ("chat.abort", json!({ "sessionKey": AGENT })),
    ] {
        assert_eq!(writer.refused(method, params).await["code"], "FORBIDDEN", "{method}");
    }
    assert_eq!(owner.ok("runs.sync", report(json!({}))).await["orders"], Value::Null);

    let limits = json!({ "name": "stranger", "scope": "write", "sessions": [KEY] });
    for (mut peer, is_told) in [(writer, true), (gateway.holder_of(limits).await, false)] {
        let error = peer.refused("questions.answer", json!({ "id": id })).await;
        assert_eq!(error["message"].as_str().unwrap().contains("in its terminal"), is_told);
    }
}

#[tokio::test]
async fn a_waiting_message_is_sent_once_and_survives_a_restart() {
    let (gateway, mut owner) = start().await;
    owner.ok("runs.sync", report(json!({}))).await;
    let send = json!({ "sessionKey": AGENT, "message": "Use SQLite", "idempotencyKey": "k" });
    for status in ["started", "in_flight"] {
        assert_eq!(owner.ok("chat.send", send.clone()).await["status"], status);
    }
    let (_gateway, mut owner) = gateway.restart().await;
    let orders = owner.ok("runs.sync", report(json!({}))).await["orders"].clone();
    assert_eq!(orders, json!([{ "id": "k", "kind": "message", "text": "Use SQLite" }]));
    owner.ok("runs.sync", with(report(json!({})), json!({ "results": [{ "id": "k" }] }))).await;
    assert_eq!(owner.event("chat", |event| event["runId"] == "k").await["state"], "final");
    let history = owner.ok("chat.history", json!({ "sessionKey": AGENT })).await;
    assert_eq!(each(&history["messages"], "seq"), json!([1, 2]));
}
