use super::*;

/// Spawns from a parent with an open plan; returns the parent's next request and the child's first.
async fn spawn(scene: &mut Scene) -> (ModelRequest, ModelRequest) {
    let request = scene.ask("The parent's secret").await;
    let request = scene.call(request, "progress_card", open_plan()).await;
    let one = scene
        .call(request, "sessions_spawn", json!({ "task": "Count the files", "label": "Counter" }))
        .await;
    let other = scene.model.next().await;
    if one.messages().contains("secret") { (one, other) } else { (other, one) }
}

async fn states(scene: &mut Scene) -> Value {
    each(&scene.user.ok("sessions.list", json!({})).await["sessions"], "progressState")
}

on_both_apis!(
    async fn a_subagent_starts_from_its_task_alone_and_its_result_wakes_the_parent(api: Api) {
        let mut scene = Scene::new(api).await;
        let (parent, child) = spawn(&mut scene).await;
        assert_eq!(child.tools(), ["ask_user", "read", "list", "exec", "lobster"]);
        assert!(
            !child.body.to_string().contains("progress_card")
                && !child.messages().contains("secret")
        );
        // The hand-off excuses the open checklist.
        scene.finish(parent, "Handed off").await;

        let child = scene.call(child, "progress_card", json!({})).await;
        assert!(
            child.last_message().contains("not available")
                && scene.user.card().await["revision"] == 1
        );
        child.says("There are 7");
        let woken = scene.model.next().await;
        assert!(
            woken.last_message().contains("There are 7")
                && woken.last_message().contains("Counter")
        );
        scene.finish(woken, "Seven").await;
        let id = scene.user.ok("tasks.list", json!({})).await["tasks"][0]["id"].clone();
        let task = scene.user.task_once_ended(&id).await;
        let expected = json!({
            "runtime": "subagent",
            "status": "succeeded",
            "terminalSummary": "There are 7",
            "deliveryStatus": "delivered",
        });
        assert_eq!(with(task.clone(), expected), task);
        assert_eq!(
            scene.user.flow_once(&task["parentFlowId"], "succeeded").await["goal"],
            "Counter"
        );
    }

    async fn cancelling_a_subagents_flow_stops_its_run(api: Api) {
        let mut scene = Scene::new(api).await;
        let (parent, _child) = spawn(&mut scene).await;
        scene.finish(parent, "Handed off").await;
        let flow =
            scene.user.ok("flows.list", json!({ "sessionKey": KEY })).await["flows"][0].clone();
        scene.user.on_flow("flows.cancel", &flow, json!({})).await;
        assert!(scene.model.next().await.last_message().contains("was stopped"));
        scene.user.flow_once(&flow["flowId"], "cancelled").await;
    }

    async fn a_subagents_question_shows_on_the_parent_that_yielded(api: Api) {
        let mut scene = Scene::new(api).await;
        let mut guest = scene
            .gateway
            .holder_of(json!({ "name": "guest", "scope": "write", "sessions": [KEY] }))
            .await;
        let (parent, child) = spawn(&mut scene).await;
        parent.calls("sessions_yield", json!({}));
        assert!(scene.run_end().await["state"] == "final" && scene.model.is_unasked());

        child.calls("ask_user", json!({ "question": "Hidden files too?" }));
        let asked = guest.event("question", |_| true).await;
        assert_eq!(
            each(&guest.ok("sessions.list", json!({})).await["sessions"], "progressState"),
            json!(["needs_you", "needs_you"])
        );
        assert_eq!(
            guest.ok("questions.list", json!({ "sessionKey": KEY })).await["questions"][0]["id"],
            asked["id"]
        );
        assert_eq!(
            guest.ok("chat.history", json!({ "sessionKey": asked["sessionKey"] })).await["totalMessages"],
            2
        );
        guest.ok("questions.answer", json!({ "id": asked["id"], "answer": "Yes" })).await;
        assert_eq!(guest.row().await["progressState"], "paused");
    }

    async fn stopping_the_parent_stops_its_subagents_and_nothing_wakes_it(api: Api) {
        let mut scene = Scene::new(api).await;
        let _unanswered = spawn(&mut scene).await;
        scene.user.ok("chat.abort", json!({ "sessionKey": KEY })).await;
        assert_eq!(states(&mut scene).await, json!(["stopped", "stopped"]));
    }

    async fn a_restart_leaves_no_session_busy(api: Api) {
        let mut scene = Scene::new(api).await;
        let (_parent, child) = spawn(&mut scene).await;
        child.calls("exec", json!({ "command": "true" }));
        scene.user.event("approval", |_| true).await;
        let mut scene = scene.restart().await;
        assert_eq!(states(&mut scene).await, json!(["failed", "failed"]));
        assert_eq!(scene.user.ok("approvals.list", json!({})).await["approvals"], json!([]));
        assert!(
            scene.user.row().await["run"]["reason"].as_str().unwrap().contains("restarted")
                && scene.model.is_unasked()
        );
    }

    async fn subagents_are_bounded(api: Api) {
        let mut scene = Scene::with(api, "runs.maxSubagents = 1").await;
        let (parent, _child) = spawn(&mut scene).await;
        assert!(
            scene
                .call(parent, "sessions_spawn", json!({ "task": "More" }))
                .await
                .last_message()
                .contains("the limit")
        );
    }
);

#[tokio::test]
async fn a_view_token_gets_no_subagents_name() {
    let mut scene = Scene::new(Api::OpenAi).await;
    let mut guest = scene.gateway.holder_of(json!({ "name": "guest", "scope": "view" })).await;
    guest.ok("sessions.subscribe", json!({})).await;
    let _requests = spawn(&mut scene).await;
    let search = json!({ "search": "counter" });
    assert_eq!(scene.user.ok("sessions.list", search.clone()).await["count"], 1);
    assert_eq!(guest.ok("sessions.list", search).await["count"], 0);
    let seen =
        json!([guest.ok("sessions.list", json!({})).await, guest.heard("sessions.changed").await]);
    assert!(seen.to_string().contains("subagent:") && !seen.to_string().contains("Counter"));
}

#[tokio::test]
async fn a_job_lasts_until_its_subagent_has_reported() {
    let mut scene = Scene::new(Api::OpenAi).await;
    let payload = json!({ "kind": "agentTurn", "message": "The job's secret" });
    let job = json!({ "name": "Count", "schedule": { "kind": "every", "everyMs": HOUR }, "payload": payload });
    let job = json!({ "id": scene.user.ok("cron.add", job).await["id"] });
    scene.user.ok("cron.run", job.clone()).await;
    let request = scene.model.next().await;
    let one = scene.call(request, "sessions_spawn", json!({ "task": "Count the files" })).await;
    let other = scene.model.next().await;
    let (parent, child) =
        if one.messages().contains("secret") { (one, other) } else { (other, one) };
    parent.says("Handed off");
    scene.user.event("chat", |event| event["state"] == "final").await;

    child.says("There are 7");
    scene.model.next().await.says("Seven");
    let run = eventually(async || {
        scene.user.ok("cron.runs", job.clone()).await["entries"].get(0).cloned()
    })
    .await;
    assert_eq!([&run["status"], &run["summary"]], ["ok", "Seven"]);
}

#[tokio::test]
async fn the_retry_of_a_loop_does_not_repeat_an_agent_within_it() {
    let mut scene = Scene::new(Api::OpenAi).await;
    let inner = json!([
        { "id": "pay", "pipeline": "openclaw.agent --agent main --prompt Pay" },
        { "id": "check", "run": "exit 1" },
    ]);
    let steps = json!([
        { "id": "list", "run": "echo [1]" },
        { "id": "each", "for_each": "$list.json", "steps": inner, "retry": { "max": 3, "delay_ms": 1 } },
    ]);
    // A second request would find no answer, and the run would not end.
    let reply = async { scene.model.next().await.says("Paid") };
    let (run, ()) = tokio::join!(scene.user.run_pipeline(steps, json!({})), reply);
    assert!(run["error"]["message"].as_str().unwrap().contains("Step check of item 1"), "{run}");
}

#[tokio::test]
async fn a_stage_gives_an_agent_its_items_once() {
    let mut scene = Scene::new(Api::OpenAi).await;
    let pipeline = "openclaw.agent --agent main --session-key review --prompt Look";
    let steps = json!([{ "id": "a", "stdin": [{ "n": 1 }], "pipeline": pipeline, "retry": { "max": 2, "delay_ms": 1 } }]);
    for is_answered in [true, false] {
        let reply = async {
            let request = scene.model.next().await;
            assert!(
                request.last_message().contains(r#"Look\n\nPipeline input (JSONL):\n{\"n\":1}"#)
            );
            if is_answered { request.says("Fine") } else { request.fails(400, "No quota") }
        };
        let (run, ()) = tokio::join!(scene.user.run_pipeline(steps.clone(), json!({})), reply);
        match is_answered {
            true => assert_eq!(run["output"][0]["result"]["payloads"], json!([{ "text": "Fine" }])),
            false => {
                assert!(run["error"]["message"].as_str().unwrap().contains("No quota"), "{run}")
            }
        }
    }
}
