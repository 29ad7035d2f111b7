use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_refused_write_names_its_fault_and_changes_nothing() {
    let (_gateway, mut owner) = start().await;
    let stored = owner.ok("progressCard.put", note("kept")).await["card"].clone();
    owner.heard("progressCard.changed").await;
    for (field, value, fault) in [
        ("markdown", json!("x".repeat(8193)), "markdown exceeds 8192 UTF-8 bytes"),
        ("markdown", json!(null), "markdown must not be null"),
        ("markdown", json!("x".repeat(5 << 20)), "exceeds 4194304 bytes"),
        ("plan", plan(&["pending"; 51]), "plan exceeds 50 steps"),
        ("plan", plan(&["pending", "done"]), "plan[1].status"),
        ("plan", plan(&["in_progress"; 2]), "at most one in_progress"),
        ("expectedRevision", json!(0), "expectedRevision must be at least 1"),
        ("title", json!("x"), "unknown field `title`"),
    ] {
        let error =
            owner.refused("progressCard.put", json!({ "sessionKey": KEY, field: value })).await;
        assert_eq!(error["code"], "INVALID_REQUEST");
        assert!(error["message"].as_str().unwrap().contains(fault), "{error}");
    }
    assert_eq!(
        (owner.card().await, owner.heard("progressCard.changed").await),
        (stored, json!([]))
    );
}

#[tokio::test]
async fn every_put_that_answers_null_is_announced() {
    let (_gateway, mut owner) = start().await;
    owner.ok("progressCard.put", json!({ "sessionKey": "agent:main:missing" })).await;
    owner.ok("progressCard.put", json!({ "sessionKey": KEY })).await;
    owner.ok("sessions.reset", json!({ "key": KEY })).await;
    owner.ok("progressCard.put", note("first")).await;
    owner.ok("progressCard.put", json!({ "sessionKey": KEY, "expectedRevision": 7 })).await;
    owner.ok("progressCard.put", json!({ "sessionKey": KEY, "expectedRevision": 1 })).await;
    owner.ok("progressCard.put", json!({ "sessionKey": KEY, "expectedRevision": 2 })).await;
    assert_eq!(
        each(&owner.heard("progressCard.changed").await, "revision"),
        json!([null, null, 1, null, null])
    );
    assert_eq!(owner.ok("progressCard.put", note("next")).await["card"]["revision"], 3);
}

#[tokio::test]
async fn global_is_a_session_of_each_agent_and_not_its_namesake() {
    let (_gateway, mut owner) = start().await;
    let sessions = [("global", "main"), ("global", "research"), ("agent:main:global", "main")];
    for (key, agent) in sessions {
        owner.ok("sessions.create", json!({ "key": key, "agentId": agent })).await;
        owner
            .ok(
                "progressCard.put",
                json!({
                    "sessionKey": key,
                    "agentId": agent,
                    "markdown": format!("{key} {agent}"),
                }),
            )
            .await;
    }
    for (key, agent) in sessions {
        let card = owner
            .ok("progressCard.get", json!({ "sessionKey": key, "agentId": agent }))
            .await["card"]
            .clone();
        assert_eq!(
            (&card["markdown"], &card["revision"]),
            (&json!(format!("{key} {agent}")), &json!(1))
        );
    }
}

#[tokio::test]
async fn history_pages_backwards_through_the_revisions_that_are_kept() {
    let (gateway, mut owner) = start_with("[cards]\nkeepRevisions = 5").await;
    for number in 1..=33 {
        owner.ok("progressCard.put", note(&number.to_string())).await;
    }
    for (mut params, revisions) in [
        (json!({}), json!([33, 32, 31, 30, 29])),
        (json!({ "before": 32, "limit": 2 }), json!([31, 30])),
    ] {
        params["sessionKey"] = json!(KEY);
        assert_eq!(
            each(&owner.ok("progressCard.history", params).await["revisions"], "revision"),
            revisions
        );
    }
    let error =
        owner.refused("progressCard.history", json!({ "sessionKey": KEY, "limit": 201 })).await;
    assert_eq!(error["message"], "limit must be between 1 and 200");
    let oldest = sqlx::query_scalar::<_, i64>("SELECT MIN(revision) FROM card_revisions");
    assert_eq!(oldest.fetch_one(&mut gateway.side_door().await).await.unwrap(), 28);
}

#[tokio::test]
async fn an_outside_session_cannot_be_asked_to_refresh() {
    let (_gateway, mut owner) = start().await;
    owner
        .ok(
            "progressCard.report",
            json!({ "sessionKey": "agent:main:outside", "markdown": "note" }),
        )
        .await;
    let error = owner
        .refused(
            "progressCard.refresh",
            json!({ "sessionKey": "agent:main:outside", "idempotencyKey": "k" }),
        )
        .await;
    assert_eq!(
        (&error["code"], &error["details"]["code"]),
        (&json!("UNAVAILABLE"), &json!("REFRESH_UNSUPPORTED"))
    );
}

#[tokio::test]
async fn the_tool_answers_with_a_receipt_inside_a_successful_response() {
    let (_gateway, mut owner) = start().await;
    let mut invoke = async |key, args| {
        owner
            .ok("tools.invoke", json!({ "name": "progress_card", "sessionKey": key, "args": args }))
            .await
    };
    for (args, receipt, details) in [
        (
            json!({ "plan": plan(&["completed", "pending"]) }),
            "Progress card updated (rev 1, 1/2 done)",
            json!({ "revision": 1, "steps": { "completed": 1, "total": 2 } }),
        ),
        (
            json!({ "markdown": "note" }),
            "Progress card updated (rev 2)",
            json!({ "revision": 2, "steps": null }),
        ),
        (json!({}), "Progress card cleared", json!({ "revision": null, "steps": null })),
    ] {
        let output = invoke(KEY, args).await["output"].clone();
        assert_eq!(
            (&output["content"][0]["text"], &output["details"]),
            (&json!(receipt), &details)
        );
    }
    assert_eq!(invoke(KEY, json!({ "sessionKey": "other" })).await["ok"], false);
    assert_eq!(invoke("agent:main:subagent:1", json!({})).await["error"]["code"], "not_found");
}

#[tokio::test]
async fn configuration_can_switch_the_tool_off() {
    for config in ["tools.updatePlan = false", "tools.deny = ['Progress_*']"] {
        let (_gateway, mut owner) = start_with(config).await;
        let invoked = owner
            .ok(
                "tools.invoke",
                json!({ "name": "progress_card", "sessionKey": KEY, "args": { "markdown": "a" } }),
            )
            .await;
        let error = owner
            .refused(
                "progressCard.report",
                json!({ "sessionKey": KEY, "markdown": "a", "origin": { "source": "mcp" } }),
            )
            .await;
        assert_eq!(
            (&invoked["ok"], &error["details"]["code"], owner.card().await),
            (&json!(false), &json!("TOOL_DISABLED"), json!(null))
        );
    }
}
