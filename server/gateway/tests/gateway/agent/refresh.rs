use super::*;

fn refresh(key: &str) -> Value {
    json!({ "sessionKey": KEY, "idempotencyKey": key })
}

on_both_apis!(
    async fn an_idle_agent_gets_a_hidden_read_only_turn(api: Api) {
        let mut scene = Scene::with(api, "tools.exec.allow = ['*']").await;
        scene.user.ok("progressCard.put", note("old")).await;
        let accepted = scene.user.ok("progressCard.refresh", refresh("a")).await;
        assert_eq!(json!([accepted["status"], accepted["revision"]]), json!(["accepted", 1]));
        let request = scene.model.next().await;
        assert_eq!(request.tools(), ["progress_card", "read", "list"]);
        assert_eq!(scene.user.row().await["hasActiveRun"], false);
        let request = scene.call(request, "exec", json!({ "command": "touch made" })).await;
        assert!(
            request.last_message().contains("not available")
                && !scene.folder.path().join("work/made").exists()
        );
        scene.call(request, "progress_card", open_plan()).await.says("Hidden words");

        // A second refresh waits for the first one's turn, so its request shows that no self-check came.
        scene.user.ok("progressCard.refresh", refresh("b")).await;
        assert!(!scene.model.next().await.messages().contains("NO_REPLY"));
        assert_eq!(
            (scene.messages().await, scene.user.heard("chat").await),
            (json!([]), json!([]))
        );
        let mut scene = scene.restart().await;
        assert_eq!(scene.user.ok("progressCard.refresh", refresh("a")).await, accepted);
        assert_eq!(
            scene.user.refused("progressCard.refresh", refresh("b")).await["details"]["code"],
            "PROGRESS_CARD_REFRESH_TERMINAL"
        );
        assert!(scene.model.is_unasked());
    }

    async fn an_active_run_is_steered_and_its_question_stays_open(api: Api) {
        let mut scene = Scene::new(api).await;
        scene.user.ok("progressCard.put", note("old")).await;
        scene.ask("Work").await.calls("ask_user", json!({ "question": "Sure?" }));
        let id = scene.user.event("question", |_| true).await["id"].clone();
        let accepted = scene.user.ok("progressCard.refresh", refresh("a")).await;
        assert_eq!(scene.user.ok("progressCard.refresh", refresh("a")).await, accepted);
        assert_eq!(
            each(&scene.user.ok("questions.list", json!({})).await["questions"], "id"),
            json!([id])
        );

        scene.user.ok("questions.answer", json!({ "id": id })).await;
        let request = scene.model.next().await;
        assert!(request.last_message().contains("refresh") && request.tools().contains(&"exec"));
        scene.finish(request, "Visible answer").await;
        let ended = scene.user.event("progressCard.refreshEnded", |_| true).await;
        assert_eq!(json!([ended["runId"], ended["revision"]]), json!([accepted["runId"], 1]));
        let messages = scene.messages().await.to_string();
        assert!(messages.contains("Visible answer") && !messages.contains("refresh"));
        assert_eq!(
            scene.user.refused("progressCard.refresh", refresh("a")).await["details"]["code"],
            "PROGRESS_CARD_REFRESH_TERMINAL"
        );
    }

    async fn a_run_with_no_boundary_left_is_followed_by_a_status_turn(api: Api) {
        let mut scene = Scene::new(api).await;
        scene.user.ok("progressCard.put", note("old")).await;
        let request = scene.ask("Work").await;
        scene.user.ok("progressCard.refresh", refresh("a")).await;
        request.says("Answer");
        assert_eq!(scene.model.next().await.tools(), ["progress_card", "read", "list"]);
    }
);
