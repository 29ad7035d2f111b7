use super::*;

async fn waiting(owner: &mut Peer, wait: Value) -> Value {
    let flow = owner.new_flow(json!({})).await;
    owner.transition("flows.setWaiting", &flow, json!({ "waitJson": wait })).await["flow"].clone()
}

#[tokio::test]
async fn timers_and_timeouts_wake_once_and_never_early() {
    let (clock, at) = (manual_clock(), START + HOUR);
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    let left = waiting(&mut owner, json!({ "kind": "timer", "at": at + 1 })).await;
    let timer = waiting(&mut owner, json!({ "kind": "timer", "at": at })).await;
    let timeout =
        waiting(&mut owner, json!({ "kind": "event", "name": "go", "timeoutAt": at })).await;
    let (_gateway, mut owner) = gateway.restart_after(|| clock.advance(HOUR - 1)).await;
    assert_eq!(owner.flow(&timer["flowId"]).await, timer);
    clock.advance(1);
    for (flow, reason) in [(timer, "timer"), (timeout, "timeout")] {
        let woken = owner.flow_once(&flow["flowId"], "queued").await;
        assert_eq!(
            (&woken["revision"], &woken["wake"]["reason"], &woken["waitJson"]),
            (&json!(2), &json!(reason), &Value::Null)
        );
        assert_eq!(woken["wake"]["at"], at);
        assert_eq!(
            owner.transition("flows.resume", &woken, json!({})).await["flow"].get("wake"),
            None
        );
    }
    assert_eq!(owner.flow(&left["flowId"]).await, left);
}

#[tokio::test]
async fn signals_are_kept_and_consumed_oldest_first() {
    let (_gateway, mut owner) = start().await;
    let flow = waiting(&mut owner, json!({ "kind": "event", "name": "go" })).await;
    for (name, payload, woke) in
        [("other", 0, false), ("go", 1, true), ("go", 2, false), ("go", 3, false)]
    {
        let answer =
            owner.on_flow("flows.signal", &flow, json!({ "name": name, "payload": payload })).await;
        assert_eq!((&answer["accepted"], &answer["woke"]), (&json!(true), &json!(woke)));
    }
    for payload in 1..=3 {
        let woken = owner.flow(&flow["flowId"]).await;
        assert_eq!(
            (&woken["wake"]["name"], &woken["wake"]["payload"]),
            (&json!("go"), &json!(payload))
        );
        owner
            .transition(
                "flows.setWaiting",
                &woken,
                json!({ "waitJson": { "kind": "event", "name": "go" } }),
            )
            .await;
    }
    assert_eq!(owner.flow(&flow["flowId"]).await["status"], "waiting");
}

#[tokio::test]
async fn pending_signals_are_limited_but_an_awaited_one_gets_through() {
    let (_gateway, mut owner) = start().await;
    let flow = waiting(&mut owner, json!({ "kind": "event", "name": "go" })).await;
    for _ in 0..1001 {
        owner
            .send(
                "flows.signal",
                json!({ "sessionKey": KEY, "flowId": flow["flowId"], "name": "noise" }),
            )
            .await;
    }
    let mut accepted = 0;
    for _ in 0..1001 {
        accepted += usize::from(owner.response().await["payload"]["accepted"] == true);
    }
    assert_eq!(accepted, 1000);
    assert_eq!(owner.on_flow("flows.signal", &flow, json!({ "name": "go" })).await["woke"], true);
}

#[tokio::test]
async fn a_wait_for_tasks_is_met_by_the_last_of_them() {
    let (_gateway, mut owner) = start().await;
    let flow = owner.new_flow(json!({})).await;
    let (first, second) =
        (owner.child(&flow, json!({})).await, owner.child(&flow, json!({})).await);
    owner.child(&flow, json!({})).await;
    owner
        .transition(
            "flows.setWaiting",
            &flow,
            json!({
                "waitJson": { "kind": "tasks", "taskIds": [first["taskId"], second["taskId"]] },
            }),
        )
        .await;
    for (task, status, revision) in [(first, "failed", 1), (second, "succeeded", 2)] {
        owner.report(&task, json!({ "status": status })).await;
        assert_eq!(owner.flow(&flow["flowId"]).await["revision"], revision);
    }
    assert_eq!(owner.flow(&flow["flowId"]).await["wake"]["reason"], "tasks");
}
