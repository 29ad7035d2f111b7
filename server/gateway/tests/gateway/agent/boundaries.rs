//! What happens where a message, a summary or a clear meets a run.

use super::*;

on_both_apis!(
    async fn a_message_keeps_the_remaining_calls_from_running(api: Api) {
        let mut scene = Scene::new(api).await;
        let reply = scene
            .ask("Go")
            .await
            .stream()
            .call("list", "{}")
            .call("progress_card", &open_plan().to_string());
        scene.send("Stop that").await;
        reply.finish(false);
        assert!(scene.model.next().await.messages().contains("Not run"));
        assert_eq!(scene.user.card().await, Value::Null);
    }

    async fn a_message_comes_before_the_self_check(api: Api) {
        let mut scene = Scene::new(api).await;
        let request = scene.ask("Go").await;
        let request = scene.call(request, "progress_card", open_plan()).await;
        scene.send("One more thing").await;
        request.says("Done so far");
        assert!(!scene.model.next().await.messages().contains("NO_REPLY"));
    }

    async fn a_reply_that_is_cut_off_before_its_first_word_fails(api: Api) {
        let mut scene = Scene::new(api).await;
        scene.ask("Go").await.stream().finish(true);
        assert!(scene.run_end().await["errorMessage"].as_str().unwrap().contains("maxTokens"));
    }

    async fn a_summary_request_shrinks_until_it_fits_and_keeps_short_messages_whole(api: Api) {
        let mut scene = Scene::new(api).await;
        let rule = format!("{} The last rule.", "Rule. ".repeat(100));
        for message in [rule, "x".repeat(40_000)] {
            let request = scene.ask(&message).await;
            scene.finish(request, "Noted").await;
        }
        scene.ask("Hi").await.fails(400, "context length exceeded");
        let first = scene.model.next().await;
        let length = first.messages().len();
        first.fails(400, "context length exceeded");
        let second = scene.model.next().await;
        assert!(
            second.messages().len() < length * 2 / 3
                && second.messages().contains("The last rule.")
        );
    }

    async fn a_clear_calls_off_an_idle_refresh(api: Api) {
        let mut scene = Scene::new(api).await;
        scene.user.ok("progressCard.put", note("Old")).await;
        scene
            .user
            .ok("progressCard.refresh", json!({ "sessionKey": KEY, "idempotencyKey": "k" }))
            .await;
        let _request = scene.model.next().await;
        scene.user.ok("progressCard.put", json!({ "sessionKey": KEY })).await;
        assert_eq!(scene.user.event("progressCard.refreshEnded", |_| true).await["revision"], 2);
    }
);
