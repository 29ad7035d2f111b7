use super::*;

on_both_apis!(
    async fn a_reply_streams_and_the_transcript_keeps_it_across_a_restart(api: Api) {
        let mut scene = Scene::new(api).await;
        let request = scene.ask("Count the files").await;
        assert!(
            format!("{:?}", request.headers).contains(API_KEY) && request.body["model"] == "large"
        );
        let request = scene.call(request, "progress_card", json!({ "markdown": "Counting" })).await;
        assert!(request.last_message().contains("Progress card updated (rev 1)"));
        let row = scene.user.row().await;
        assert_eq!(
            json!([
                row["progressState"],
                row["run"]["toolCalls"],
                scene.user.card().await["runId"]
            ]),
            json!(["working", 1, "run-1"])
        );

        assert_eq!(scene.finish(request, "Two.").await["message"]["content"][0]["text"], "Two.");
        let deltas: Vec<_> = scene
            .user
            .events
            .iter()
            .filter_map(|event| event["payload"]["deltaText"].as_str())
            .collect();
        assert_eq!(deltas, ["Tw", "o."]);
        let mut scene = scene.restart().await;
        assert_eq!(
            each(&scene.messages().await, "role"),
            json!(["user", "assistant", "toolResult", "assistant"])
        );
        assert!(scene.ask("And now?").await.messages().contains("Count the files"));
    }

    async fn a_repeated_key_starts_nothing(api: Api) {
        let mut scene = Scene::new(api).await;
        let again = json!({ "sessionKey": KEY, "message": "Hello", "idempotencyKey": "run-1" });
        let request = scene.ask("Hello").await;
        assert_eq!(scene.user.ok("chat.send", again.clone()).await["status"], "in_flight");
        scene.finish(request, "Hi").await;
        assert_eq!(scene.user.ok("chat.send", again).await["status"], "ok");
        assert_eq!(each(&scene.messages().await, "role"), json!(["user", "assistant"]));
    }

    async fn a_message_during_a_run_arrives_at_the_next_boundary_or_gets_a_run_of_its_own(
        api: Api,
    ) {
        let mut scene = Scene::new(api).await;
        let request = scene.ask("First").await;
        scene.send("Second").await;
        assert_eq!(each(&scene.messages().await, "content"), json!(["First", "Second"]));
        let request = scene.call(request, "list", json!({})).await;
        assert!(request.last_message().contains("Second"));

        scene.send("Third").await;
        request.says("Done with two");
        assert_eq!(scene.run_end().await["runId"], "run-1");
        let request = scene.model.next().await;
        assert!(request.last_message().contains("Third"));
        assert_eq!(scene.finish(request, "And three").await["runId"], "run-3");
    }

    async fn a_stop_keeps_what_was_shown(api: Api) {
        let mut scene = Scene::new(api).await;
        let _open = scene.ask("Write").await.stream().text("Once upon");
        scene
            .user
            .event("chat", |event| event["message"]["content"][0]["text"] == "Once upon")
            .await;
        assert_eq!(
            scene.user.ok("chat.abort", json!({ "sessionKey": KEY, "runId": "another" })).await["aborted"],
            false
        );
        assert_eq!(
            scene.user.ok("chat.abort", json!({ "sessionKey": KEY })).await["runIds"],
            json!(["run-1"])
        );
        let end = scene.run_end().await;
        assert_eq!(
            json!([end["state"], end["message"]["content"][0]["text"]]),
            json!(["aborted", "Once upon"])
        );
        assert_eq!(scene.messages().await[1]["content"][0]["text"], "Once upon");
        assert_eq!(scene.user.row().await["progressState"], "stopped");
    }

    async fn a_write_from_before_a_reset_cannot_land(api: Api) {
        let mut scene = Scene::new(api).await;
        let request = scene.ask("Old goal").await;
        let request = scene.call(request, "progress_card", open_plan()).await;
        scene.user.ok("sessions.reset", json!({ "key": KEY })).await;
        request.calls("progress_card", open_plan());
        assert_eq!(scene.run_end().await["state"], "aborted");

        let request = scene.ask("New goal").await;
        assert!(!request.messages().contains("Old goal"));
        scene.finish(request, "Fine").await;
        let messages = scene.messages().await;
        assert_eq!(
            each(&messages, "role"),
            json!(["user", "assistant", "toolResult", "system", "user", "assistant"])
        );
        assert_eq!(
            json!([messages[3]["content"][0]["text"], scene.user.card().await]),
            json!(["Reset", null])
        );
    }

    async fn only_an_admins_full_reset_clears_the_card(api: Api) {
        let mut scene = Scene::new(api).await;
        scene.user.ok("progressCard.put", note("kept")).await;
        let mut writer = scene.gateway.holder_of(json!({ "name": "w", "scope": "write" })).await;
        let error = writer
            .refused(
                "chat.send",
                json!({ "sessionKey": KEY, "message": " /RESET ", "idempotencyKey": "k" }),
            )
            .await;
        assert_eq!(error["code"], "FORBIDDEN");
        scene.send("/reset soft").await;
        assert_eq!(scene.user.card().await["markdown"], "kept");
        scene.send("/reset").await;
        assert!(scene.user.card().await.is_null() && scene.model.is_unasked());
    }

    async fn a_question_needs_its_user_until_it_is_answered(api: Api) {
        let mut scene = Scene::new(api).await;
        scene.ask("Deploy").await.calls(
            "ask_user",
            json!({ "question": "Where?", "options": ["Staging", "Production"] }),
        );
        let id = scene.user.event("question", |event| event["action"] == "requested").await["id"]
            .clone();
        let row = scene.user.row().await;
        assert_eq!(json!([row["progressState"], row["asks"]]), json!(["needs_you", "Where?"]));
        scene.user.refused("approvals.resolve", json!({ "id": id, "decision": "allow" })).await;
        let mut outsider = scene
            .gateway
            .holder_of(json!({ "name": "o", "scope": "write", "sessions": ["agent:main:other"] }))
            .await;
        assert_eq!(outsider.ok("questions.list", json!({})).await["questions"], json!([]));
        outsider.refused("questions.answer", json!({ "id": id, "answer": "Production" })).await;

        scene.user.ok("questions.answer", json!({ "id": id, "answer": "Staging" })).await;
        assert!(scene.model.next().await.last_message().contains("The user answered: Staging"));
        scene.user.refused("questions.answer", json!({ "id": id })).await;
    }

    async fn older_turns_are_summarised_and_the_card_is_handed_back(api: Api) {
        let mut scene = Scene::with(
            api,
            "agents.main.contextTokens = 400\nagents.main.utilityModel = 'test/small'",
        )
        .await;
        let request = scene.ask(&"ancient ".repeat(100)).await;
        scene.finish(request, "Noted").await;
        scene.user.ok("progressCard.put", note("the current card")).await;
        let summarising = scene.ask(&"recent ".repeat(100)).await;
        assert!(
            summarising.body["model"] == "small"
                && summarising.messages().contains("ancient")
                && summarising.tools().is_empty()
        );
        summarising.says("the summary");
        let request = scene.model.next().await;
        let seen = request.messages();
        assert!(
            !seen.contains("ancient")
                && ["the summary", "the current card", "recent"]
                    .iter()
                    .all(|part| seen.contains(part)),
            "{seen}"
        );
        scene.finish(request, "Noted").await;
        assert!(scene.ask("Next").await.messages().contains("the summary"));
        assert!(scene.messages().await.to_string().contains("ancient"));
    }
);

#[tokio::test]
async fn a_session_with_no_agent_to_ask_says_why_and_stores_nothing() {
    let (_gateway, mut owner) = start().await;
    owner
        .ok("progressCard.report", json!({ "sessionKey": "agent:main:outside", "markdown": "a" }))
        .await;
    for (key, message, fault) in [
        (KEY, "Hello", "headway model add"),
        ("agent:main:outside", "Hello", "from outside"),
        (KEY, " ", "must not be empty"),
    ] {
        let error = owner
            .refused(
                "chat.send",
                json!({ "sessionKey": key, "message": message, "idempotencyKey": "k" }),
            )
            .await;
        assert!(error["message"].as_str().unwrap().contains(fault), "{error}");
        assert_eq!(
            owner.ok("chat.history", json!({ "sessionKey": key })).await["totalMessages"],
            0
        );
    }
}
