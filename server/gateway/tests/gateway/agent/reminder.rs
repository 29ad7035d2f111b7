use super::*;

/// Whether a run in `key` gets the tool, and whether it gets the reminder.
async fn offer(api: Api, config: &str, key: &str, mode: &str) -> (bool, bool) {
    let scene = Scene::with(api, config).await;
    let mut params = connect_params(json!({ "token": OWNER_TOKEN }));
    params["client"]["mode"] = json!(mode);
    Peer::open(&scene.gateway.url, &[]).await.ok("connect", params).await;
    let mut scene = scene.restart().await;
    scene
        .user
        .ok("chat.send", json!({ "sessionKey": key, "message": "Hello", "idempotencyKey": "k" }))
        .await;
    let request = scene.model.next().await;
    (request.tools().contains(&"progress_card"), request.system_prompt().contains("progress_card"))
}

on_both_apis!(
    async fn each_condition_decides_both_ways(api: Api) {
        for (config, key, mode, expected) in [
            ("", KEY, "ui", (true, true)),
            ("", KEY, "webchat", (true, true)),
            ("", KEY, "cli", (true, false)),
            ("", "main", "ui", (true, false)),
            ("cards.remindMain = true", "main", "ui", (true, true)),
            ("cards.remindMain = true", "subagent:by-hand", "ui", (false, false)),
            ("agents.main.utilityModel = 'test/large'", KEY, "ui", (true, false)),
            ("agents.main.utilityModel = 'test/small'", KEY, "ui", (true, true)),
            ("tools.updatePlan = false", KEY, "ui", (false, false)),
            ("tools.deny = ['progress*']", KEY, "ui", (false, false)),
            ("tools.deny = ['exec']", KEY, "ui", (true, true)),
        ] {
            assert_eq!(offer(api, config, key, mode).await, expected, "{config} {key} {mode}");
        }
    }
);
