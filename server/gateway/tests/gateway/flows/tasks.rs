use super::*;

async fn detached(owner: &mut Peer, more: Value) -> Value {
    owner
        .ok(
            "tasks.create",
            with(json!({ "sessionKey": KEY, "runtime": "subagent", "task": "Dig" }), more),
        )
        .await["task"]
        .clone()
}

async fn notices(owner: &mut Peer) -> Vec<String> {
    let history = owner.ok("chat.history", json!({ "sessionKey": KEY })).await;
    history["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["content"][0]["text"].as_str().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn a_command_ends_as_its_process_did() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    for (command, status, field, text) in [
        (json!(["echo", "$HOME; 42"]), "succeeded", "terminalSummary", "$HOME; 42"),
        (json!(["sh", "-c", "echo broken >&2; exit 3"]), "failed", "error", "Exit code 3: broken"),
        (json!(["no-such-program"]), "failed", "error", "Cannot run no-such-program"),
        (json!(["sleep", "600"]), "timed_out", "error", "time limit"),
    ] {
        let task = detached(
            &mut owner,
            json!({ "runtime": "cli", "command": command, "timeoutMs": HOUR }),
        )
        .await;
        let step = if status == "timed_out" { HOUR } else { 0 };
        let task = while_time_passes(&clock, step, owner.task_once_ended(&task["taskId"])).await;
        assert!(task["status"] == status && task[field].as_str().unwrap().contains(text), "{task}");
        assert_eq!(task.get("parentFlowId"), None);
    }
}

#[tokio::test]
async fn a_detached_task_is_mirrored_and_its_end_is_final() {
    let (_gateway, mut owner) = start().await;
    let task = detached(&mut owner, json!({ "label": "Digging" })).await;
    let mirror = owner.flow(&task["parentFlowId"]).await;
    assert_eq!(
        (&mirror["syncMode"], &mirror["goal"], &task["deliveryStatus"]),
        (&json!("task_mirrored"), &json!("Digging"), &json!("pending"))
    );
    assert_eq!(owner.transition("flows.finish", &mirror, json!({})).await["code"], "not_managed");

    let ended = owner
        .report(
            &task,
            json!({
                "status": "succeeded",
                "terminalOutcome": "blocked",
                "terminalSummary": "No access",
            }),
        )
        .await["task"]
        .clone();
    assert_eq!(
        ended["cleanupAfter"].as_i64().unwrap() - ended["endedAt"].as_i64().unwrap(),
        7 * 86_400_000
    );
    assert_eq!(
        owner.report(&task, json!({ "status": "failed" })).await,
        json!({ "applied": false, "cancelRequested": false, "task": ended })
    );
    assert_eq!(owner.flow_once(&mirror["flowId"], "blocked").await["blockedSummary"], "No access");
    assert_eq!(
        owner.ok("tasks.query", json!({ "status": "blocked" })).await["tasks"],
        json!([ended])
    );
    assert_eq!(notices(&mut owner).await, ["Task \"Digging\" blocked: No access"]);

    let results = owner
        .ok("tasks.retry", json!({ "taskIds": [task["taskId"], "nothing", task["taskId"]] }))
        .await;
    assert_eq!(each(&results["results"], "ok"), json!([true, false, false]));
    assert_eq!(owner.flow(&mirror["flowId"]).await["status"], "succeeded");
}

#[tokio::test]
async fn notices_follow_the_policy() {
    for (policy, count, delivery) in [
        ("done_only", 1, "delivered"),
        ("state_changes", 3, "delivered"),
        ("silent", 0, "not_applicable"),
    ] {
        let (_gateway, mut owner) = start().await;
        let task = detached(&mut owner, json!({ "notifyPolicy": policy })).await;
        for report in [
            json!({ "status": "running" }),
            json!({}),
            json!({ "progressSummary": "Half" }),
            json!({ "status": "failed" }),
        ] {
            owner.report(&task, report).await;
        }
        assert_eq!(
            (
                notices(&mut owner).await.len(),
                owner.task(&task["taskId"]).await["deliveryStatus"].clone()
            ),
            (count, json!(delivery))
        );
    }
    let (_gateway, mut owner) = start().await;
    let orphan = detached(&mut owner, json!({ "sessionKey": "agent:main:gone" })).await;
    assert_eq!(
        owner.report(&orphan, json!({ "status": "succeeded" })).await["task"]["deliveryStatus"],
        "parent_missing"
    );
    owner.ok("tasks.dismiss", json!({ "taskIds": [orphan["taskId"]] })).await;
    assert_eq!(owner.task(&orphan["taskId"]).await["deliveryStatus"], "dismissed");
}

#[tokio::test]
async fn lists_use_openclaws_words_and_cut_long_text() {
    let (_gateway, mut owner) = start().await;
    for status in ["succeeded", "lost", "running"] {
        let task = detached(&mut owner, json!({ "runtime": "cli", "runId": status })).await;
        owner
            .report(&task, json!({ "status": status, "terminalSummary": "字".repeat(5000) }))
            .await;
    }
    let listed = owner
        .ok(
            "tasks.list",
            json!({ "status": ["completed", "failed"], "sortBy": "endedAt", "sessionKey": KEY }),
        )
        .await["tasks"]
        .clone();
    assert_eq!(
        (each(&listed, "runId"), each(&listed, "status")),
        (json!(["lost", "succeeded"]), json!(["failed", "completed"]))
    );
    let full = owner.ok("tasks.get", json!({ "taskId": listed[0]["id"] })).await["task"].clone();
    assert_eq!(
        ["terminalSummary", "result"].map(|field| full[field].as_str().unwrap().chars().count()),
        [120, 4000]
    );
    assert_eq!(owner.ok("tasks.cancel", json!({ "taskId": full["id"] })).await["cancelled"], false);
    assert_eq!(
        (
            owner.task(&json!("lost")).await["status"].clone(),
            owner.task(&json!("job")).await["status"].clone()
        ),
        (json!("lost"), json!("running"))
    );
}
