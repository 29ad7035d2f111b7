use super::*;

async fn failure(scene: &mut Scene) -> String {
    let end = scene.run_end().await;
    assert_eq!(
        json!([end["state"], scene.user.row().await["progressState"]]),
        json!(["error", "failed"])
    );
    end["errorMessage"].as_str().unwrap().to_owned()
}

on_both_apis!(
    async fn a_call_that_is_cut_off_or_does_not_parse_leaves_the_card(api: Api) {
        let mut scene = Scene::new(api).await;
        scene.user.ok("progressCard.put", note("kept")).await;
        let mut request = scene.ask("Work").await;
        for (arguments, is_cut_off) in [
            ("", true),
            ("{}", true),
            (r#"{"plan": [{"st"#, true),
            (r#"{"plan": oops}"#, false),
            ("null", false),
        ] {
            request.stream().call("progress_card", arguments).finish(is_cut_off);
            request = scene.model.next().await;
            assert!(request.last_message().contains("not run"), "{arguments}");
        }
        drop(request.stream().call("progress_card", ""));
        assert!(failure(&mut scene).await.contains("ended before the reply did"));
        assert_eq!(scene.user.card().await["markdown"], "kept");
    }

    async fn a_passing_error_is_retried_a_few_times_and_a_lasting_one_never(api: Api) {
        let clock = manual_clock();
        let mut scene = Scene::with_clock(api, clock.clock(), "").await;
        scene.ask("Work").await.fails(429, "slow down");
        let retry = while_time_passes(&clock, 100, scene.model.next()).await;
        scene.finish(retry, "Fine").await;

        scene.send("Work").await;
        for _ in 0..4 {
            while_time_passes(&clock, 100, scene.model.next()).await.fails(503, "overloaded");
        }
        assert_eq!(failure(&mut scene).await, "The model test/large failed: HTTP 503: overloaded");

        scene.ask("Work").await.fails(401, &format!("bad key {API_KEY}"));
        assert_eq!(
            failure(&mut scene).await,
            "The model test/large failed: HTTP 401: bad key [API key]"
        );
        assert!(scene.model.is_unasked());
    }

    async fn a_context_that_the_model_refuses_is_summarised_once(api: Api) {
        let mut scene = Scene::new(api).await;
        let request = scene.ask("ancient").await;
        scene.finish(request, "Noted").await;
        scene.ask("recent").await.fails(400, "prompt is too long");
        scene.model.next().await.says("the summary");
        let retry = scene.model.next().await;
        assert!(retry.messages().contains("the summary") && !retry.messages().contains("ancient"));
        retry.fails(400, "prompt is too long");
        assert!(failure(&mut scene).await.contains("too long"));
    }

    async fn turns_time_and_concurrent_runs_are_bounded(api: Api) {
        let mut scene = Scene::with(api, "runs.maxTurns = 2\nruns.maxConcurrent = 1").await;
        let request = scene.ask("Loop").await;
        let busy = scene
            .user
            .refused(
                "chat.send",
                json!({ "sessionKey": "other", "message": "Hi", "idempotencyKey": "k" }),
            )
            .await;
        assert_eq!(
            json!([busy["retryable"], scene.user.ok("sessions.list", json!({})).await["count"]]),
            json!([true, 1])
        );
        scene.call(request, "list", json!({})).await.calls("list", json!({}));
        assert!(failure(&mut scene).await.contains("runs.maxTurns"));

        let clock = manual_clock();
        let mut scene = Scene::with_clock(api, clock.clock(), "runs.maxTime = '1h'").await;
        let _unanswered = scene.ask("Hang").await;
        let failure = while_time_passes(&clock, HOUR, failure(&mut scene)).await;
        assert!(failure.contains("runs.maxTime"));
    }
);

on_both_apis!(
    async fn arguments_nested_too_deeply_leave_the_conversation_usable(api: Api) {
        let mut scene = Scene::new(api).await;
        let deep = (0..124).fold(json!([]), |inner, _| json!([inner]));
        let request = scene.ask("Go").await;
        let request = scene.call(request, "list", json!({ "path": deep })).await;
        scene.finish(request, "Done").await;
        assert_eq!(
            each(&scene.messages().await, "role"),
            json!(["user", "assistant", "toolResult", "assistant"])
        );
        assert!(scene.ask("Again").await.messages().contains("Done"));
    }
);
