use super::*;

#[tokio::test]
async fn a_cancel_sticks_until_the_last_worker_has_stopped() {
    let (gateway, mut owner) = start().await;
    let flow = owner.new_flow(json!({})).await;
    let task = owner.child(&flow, json!({ "status": "running" })).await;
    owner
        .transition(
            "flows.setWaiting",
            &flow,
            json!({ "waitJson": { "kind": "event", "name": "go" } }),
        )
        .await;
    let answer = owner.on_flow("flows.cancel", &flow, json!({})).await;
    let flow = answer["flow"].clone();
    assert!(answer["cancelled"] == false && flow["cancelRequestedAt"].is_i64());

    let (_gateway, mut owner) = gateway.restart().await;
    for method in
        ["flows.setWaiting", "flows.resume", "flows.finish", "flows.fail", "flows.requestCancel"]
    {
        assert_eq!(owner.transition(method, &flow, json!({})).await["code"], "cancel_requested");
    }
    assert_eq!(owner.child(&flow, json!({})).await, Value::Null);
    assert_eq!(
        owner.on_flow("flows.signal", &flow, json!({ "name": "go" })).await["accepted"],
        false
    );
    assert_eq!(owner.on_flow("flows.cancel", &flow, json!({})).await["flow"], flow);
    assert_eq!(
        owner.report(&task, json!({ "progressSummary": "Half" })).await["cancelRequested"],
        true
    );
    owner.report(&task, json!({ "status": "succeeded" })).await;
    let ended = owner.flow(&flow["flowId"]).await;
    assert_eq!(
        (&ended["status"], &ended["cancelRequestedAt"]),
        (&json!("cancelled"), &flow["cancelRequestedAt"])
    );
    assert_eq!(owner.on_flow("flows.cancel", &flow, json!({})).await["cancelled"], false);
}

#[tokio::test]
async fn a_process_gets_a_chance_to_stop_and_is_then_killed() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    let flow = owner.new_flow(json!({})).await;
    let folder = gateway.state_dir.path();
    let mut tasks = Vec::new();
    for (name, trap) in [("polite", "touch stopped; exit"), ("deaf", "")] {
        let script = format!(
            "cd {folder:?}; trap '{trap}' TERM; touch {name}; while :; do sleep 0.05; done"
        );
        tasks.push(owner.child(&flow, json!({ "command": ["sh", "-c", script] })).await);
        eventually(async || folder.join(name).exists().then_some(())).await;
    }
    let mut canceller = gateway.owner().await;
    canceller.send("flows.cancel", json!({ "flowId": flow["flowId"] })).await;
    owner.task_once_ended(&tasks[0]["taskId"]).await;
    assert_eq!(owner.task(&tasks[1]["taskId"]).await["status"], "running");
    while_time_passes(&clock, SECOND, owner.flow_once(&flow["flowId"], "cancelled")).await;
    assert_eq!(canceller.response().await["ok"], true);
    assert!(folder.join("stopped").exists());
    for task in tasks {
        assert_eq!(owner.task(&task["taskId"]).await["status"], "cancelled");
    }
}

#[tokio::test]
async fn a_restart_leaves_no_command_looking_alive() {
    let (gateway, mut owner) = start().await;
    let task = owner
        .ok(
            "tasks.create",
            json!({
                "sessionKey": KEY,
                "runtime": "cli",
                "task": "t",
                "command": ["sleep", "600"],
            }),
        )
        .await["task"]
        .clone();
    assert_eq!(owner.report(&task, json!({ "status": "succeeded" })).await["applied"], false);
    let (_gateway, mut owner) = gateway.restart().await;
    assert_eq!(owner.task(&task["taskId"]).await["status"], "lost");
}
