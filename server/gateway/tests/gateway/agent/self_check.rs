use super::*;

on_both_apis!(
    async fn an_open_checklist_gets_one_check_in_each_run_and_nobody_sees_it(api: Api) {
        let mut scene = Scene::new(api).await;
        for _ in 0..2 {
            let request = scene.ask("Work").await;
            assert!(!request.messages().contains("NO_REPLY"));
            scene.call(request, "progress_card", open_plan()).await.says("Blocked on review");
            let check = scene.model.next().await;
            assert!(
                check.last_message().contains("NO_REPLY")
                    && check.messages().contains("Blocked on review")
            );
            assert_eq!(
                scene.finish(check, "NO_REPLY").await["message"]["content"][0]["text"],
                "Blocked on review"
            );
        }
        let shown = format!("{} {:?}", scene.messages().await, scene.user.events);
        assert!(!shown.contains("NO_R") && !shown.contains("runtime"), "{shown}");
        assert_eq!(scene.user.row().await["progressState"], "paused");
    }

    async fn work_after_the_check_is_shown_and_earns_no_second_one(api: Api) {
        let mut scene = Scene::new(api).await;
        let request = scene.ask("Work").await;
        scene.call(request, "progress_card", open_plan()).await.says("First answer");
        let check = scene.model.next().await;
        let request = scene.call(check, "progress_card", open_plan()).await;
        scene.finish(request, "Second answer").await;
        let messages = scene.messages().await.to_string();
        assert!(messages.contains("First answer") && messages.contains("Second answer"));
    }

    async fn no_check_follows_an_older_card_a_settled_one_or_a_failed_write(api: Api) {
        let mut scene = Scene::new(api).await;
        let (complete, failing) =
            (json!({ "plan": plan(&["completed"]) }), json!({ "plan": plan(&["in_progress"; 2]) }));
        for writes in [
            vec![],
            vec![failing],
            vec![open_plan(), complete],
            vec![open_plan(), json!({})],
            vec![open_plan(), json!({ "markdown": "Blocked" })],
        ] {
            scene
                .user
                .ok("progressCard.put", json!({ "sessionKey": KEY, "plan": plan(&["pending"]) }))
                .await;
            let mut request = scene.ask("Work").await;
            for write in writes {
                request = scene.call(request, "progress_card", write).await;
            }
            scene.finish(request, "Answer").await;
        }
    }

    async fn no_check_follows_a_wait_for_approval_or_a_cancel(api: Api) {
        let mut scene = Scene::new(api).await;
        let request = scene.ask("Work").await;
        scene
            .call(request, "progress_card", open_plan())
            .await
            .calls("exec", json!({ "command": "true" }));
        scene.user.event("approval", |_| true).await;
        scene.user.ok("chat.abort", json!({ "sessionKey": KEY })).await;
        assert_eq!(scene.run_end().await["state"], "aborted");
        let next = scene.ask("Something else").await;
        assert!(
            !next.messages().contains("NO_REPLY")
                && next.messages().contains("ended before this call finished")
        );
    }
);
