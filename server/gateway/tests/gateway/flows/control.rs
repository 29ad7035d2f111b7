use futures::future::join_all;

use super::*;

#[tokio::test]
async fn a_flow_moves_by_the_table_and_announces_each_revision() {
    let (_gateway, mut owner) = start().await;
    owner.ok("sessions.subscribe", json!({})).await;
    let mut flow = owner.new_flow(json!({ "currentStep": "a", "stateJson": { "n": 1 } })).await;
    assert_eq!(
        (&flow["revision"], &flow["status"], flow.get("waitJson")),
        (&json!(0), &json!("queued"), None)
    );
    for (method, params, expected) in [
        (
            "flows.setWaiting",
            json!({ "waitJson": { "kind": "reply" } }),
            json!({ "status": "waiting", "currentStep": "a", "stateJson": { "n": 1 } }),
        ),
        (
            "flows.setWaiting",
            json!({ "blockedSummary": "No login" }),
            json!({ "status": "blocked", "waitJson": { "kind": "reply" } }),
        ),
        (
            "flows.resume",
            json!({ "status": "running", "stateJson": [1] }),
            json!({ "status": "running", "waitJson": null, "stateJson": [1] }),
        ),
        (
            "flows.resume",
            json!({ "currentStep": null, "stateJson": null }),
            json!({ "status": "queued", "stateJson": null }),
        ),
        (
            "flows.fail",
            json!({ "blockedSummary": "Down" }),
            json!({ "status": "failed", "blockedSummary": "Down" }),
        ),
    ] {
        flow = owner.transition(method, &flow, params).await["flow"].clone();
        assert_eq!(with(flow.clone(), expected), flow, "{method}");
        assert_eq!(owner.flow(&flow["flowId"]).await, flow);
    }
    assert!(flow.get("currentStep").is_none() && flow["endedAt"].is_i64());
    assert_eq!(
        each(&each(&owner.heard("flow").await, "flow"), "revision"),
        json!([0, 1, 2, 3, 4, 5])
    );
    assert_eq!(
        owner.transition("flows.resume", &flow, json!({})).await,
        json!({ "applied": false, "code": "terminal", "current": flow })
    );
}

#[tokio::test]
async fn refused_calls_change_nothing() {
    let (gateway, mut owner) = start().await;
    let flow = owner.new_flow(json!({})).await;
    let stale = owner.transition("flows.finish", &flow, json!({ "expectedRevision": 7 })).await;
    assert_eq!(stale, json!({ "applied": false, "code": "revision_conflict", "current": flow }));
    for stranger in [json!({ "flowId": "nothing" }), json!({ "sessionKey": "agent:main:other" })] {
        assert_eq!(
            owner.transition("flows.finish", &flow, stranger.clone()).await,
            json!({ "applied": false, "code": "not_found" })
        );
        assert_eq!(
            owner.on_flow("flows.get", &flow, stranger.clone()).await,
            json!({ "flow": null })
        );
        assert_eq!(owner.on_flow("flows.cancel", &flow, stranger).await["found"], false);
    }
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    for (params, cause) in [
        (json!({ "stateJson": "x".repeat(1 << 20) }), "stateJson exceeds"),
        (json!({ "stateJson": deep }), "nested"),
        (json!({ "waitJson": { "kind": "timer" } }), "malformed"),
        (json!({ "waitJson": { "kind": "tasks", "taskIds": ["nobody"] } }), "no child"),
        (json!({ "colour": "red" }), "colour"),
    ] {
        let target = json!({ "sessionKey": KEY, "flowId": flow["flowId"], "expectedRevision": 0 });
        let error = owner.refused("flows.setWaiting", with(target, params)).await;
        assert!(
            error["code"] == "INVALID_REQUEST"
                && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }
    let mut limited = gateway
        .holder_of(json!({ "name": "ci", "scope": "write", "sessions": ["agent:main:ci"] }))
        .await;
    limited.ok("sessions.subscribe", json!({})).await;
    let task = owner.child(&flow, json!({})).await;
    assert_eq!(limited.ok("flows.list", json!({})).await["flows"], json!([]));
    assert_eq!(limited.ok("tasks.list", json!({})).await["tasks"], json!([]));
    assert_eq!(
        (limited.flow(&flow["flowId"]).await, limited.task(&task["taskId"]).await),
        (Value::Null, Value::Null)
    );
    assert_eq!(
        limited.refused("tasks.report", json!({ "taskId": task["taskId"] })).await["code"],
        "INVALID_REQUEST"
    );
    assert_eq!(limited.heard("task").await, json!([]));
    let own = json!({ "sessionKey": "agent:main:ci", "runtime": "cli", "task": "t", "command": ["true"] });
    assert_eq!(limited.refused("tasks.create", own).await["details"]["code"], "MISSING_SCOPE");
    let origin = json!({ "sessionKey": "agent:main:ci", "controllerId": "c", "goal": "g", "requesterOrigin": {} });
    assert_eq!(limited.refused("flows.createManaged", origin).await["code"], "FORBIDDEN");
    assert_eq!(owner.flow(&flow["flowId"]).await, flow);
}

#[tokio::test]
async fn of_racing_writers_one_wins() {
    let (gateway, mut owner) = start().await;
    let flow = &owner.new_flow(json!({})).await;
    let writers = join_all((0..32).map(|_| gateway.owner())).await;
    let race = writers.into_iter().zip(0..).map(async |(mut writer, n)| {
        writer.transition("flows.resume", flow, json!({ "stateJson": n })).await
    });
    let winners: Vec<_> =
        join_all(race).await.into_iter().filter(|answer| answer["applied"] == true).collect();
    assert_eq!(each(&json!(winners), "flow"), json!([owner.flow(&flow["flowId"]).await]));
}

#[tokio::test]
async fn a_repeated_key_creates_nothing_also_after_a_restart() {
    let (gateway, mut owner) = start().await;
    let key = || json!({ "idempotencyKey": "once" });
    let flow = owner.new_flow(key()).await;
    let task = owner.child(&flow, key()).await;
    owner.on_flow("flows.signal", &flow, with(key(), json!({ "name": "go" }))).await;
    let (_gateway, mut owner) = gateway.restart().await;
    assert_eq!(
        (owner.new_flow(key()).await, owner.child(&flow, key()).await),
        (flow.clone(), task)
    );
    assert_eq!(
        owner.on_flow("flows.signal", &flow, with(key(), json!({ "name": "go" }))).await["accepted"],
        true
    );
    for status in ["queued", "waiting"] {
        let current = owner.flow(&flow["flowId"]).await;
        owner
            .transition(
                "flows.setWaiting",
                &current,
                json!({ "waitJson": { "kind": "event", "name": "go" } }),
            )
            .await;
        assert_eq!(owner.flow(&flow["flowId"]).await["status"], status);
    }
}

#[tokio::test]
async fn lists_page_newest_first_and_any_text_is_stored() {
    let (_gateway, mut owner) = start().await;
    for goal in ["a", "b", "c\0", "d", "e"] {
        owner
            .new_flow(
                json!({ "goal": goal, "controllerId": if goal == "d" { "other" } else { "test" } }),
            )
            .await;
    }
    let first = owner.ok("flows.list", json!({ "limit": 3, "controllerId": "test" })).await;
    let rest = owner.ok("flows.list", json!({ "limit": 3, "cursor": first["nextCursor"] })).await;
    assert_eq!(
        (each(&first["flows"], "goal"), each(&rest["flows"], "goal")),
        (json!(["e", "c\u{fffd}", "b"]), json!(["a"]))
    );
    assert_eq!(rest.get("nextCursor"), None);
    assert_eq!(owner.ok("flows.list", json!({ "status": "running" })).await["flows"], json!([]));
}
