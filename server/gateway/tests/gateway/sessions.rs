use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn create_adopts_a_key_and_makes_one_up_without() {
    let (_gateway, mut owner) = start().await;
    let before = owner.row().await["sessionId"].clone();
    owner.ok("progressCard.put", note("kept")).await;
    let adopted = owner
        .ok("sessions.create", json!({ "key": "JOB", "agentId": "main", "label": "Same" }))
        .await;
    assert_eq!(
        (&adopted["key"], &adopted["sessionId"], &owner.card().await["markdown"]),
        (&json!(KEY), &before, &json!("kept"))
    );
    let made = owner.ok("sessions.create", json!({ "agentId": "research", "label": "Same" })).await;
    assert!(made["key"].as_str().unwrap().starts_with("agent:research:dashboard:"));
}

#[tokio::test]
async fn nothing_creates_a_session_under_an_unknown_agent() {
    let (_gateway, mut owner) = start().await;
    for (method, params) in [
        ("sessions.create", json!({ "key": "agent:nobody:x" })),
        ("sessions.reset", json!({ "key": "agent:nobody:x" })),
        ("progressCard.report", json!({ "sessionKey": "agent:nobody:x", "markdown": "a" })),
        (
            "runs.report",
            json!({ "sessionKey": "agent:nobody:x", "runId": "r", "state": "running" }),
        ),
    ] {
        assert_eq!(owner.refused(method, params).await["message"], "Unknown agent id \"nobody\"");
    }
    assert_eq!(owner.ok("health", json!({ "probe": true })).await["sessions"]["count"], 1);
}

#[tokio::test]
async fn lists_filter_search_and_page() {
    let (_gateway, mut owner) = start().await;
    owner.ok("sessions.create", json!({ "key": "agent:research:a", "label": "Überprüfung" })).await;
    owner
        .ok(
            "progressCard.put",
            json!({ "sessionKey": KEY, "markdown": "50% there", "plan": plan(&["pending"]) }),
        )
        .await;
    for (params, keys) in [
        (json!({ "agentId": "research" }), json!(["agent:research:a"])),
        (json!({ "search": "ÜBER" }), json!(["agent:research:a"])),
        (json!({ "search": "Step 0" }), json!([KEY])),
        (json!({ "search": "%" }), json!([KEY])),
        (json!({ "search": "_" }), json!([])),
        (json!({ "search": "' OR 1=1 --" }), json!([])),
    ] {
        assert_eq!(each(&owner.ok("sessions.list", params).await["sessions"], "key"), keys);
    }
    let first = owner.ok("sessions.list", json!({ "limit": 1 })).await;
    let second =
        owner.ok("sessions.list", json!({ "limit": 1, "offset": first["nextOffset"] })).await;
    assert_eq!(
        (&first["totalCount"], &first["hasMore"], &second["hasMore"]),
        (&json!(2), &json!(true), &json!(false))
    );
    assert_ne!(first["sessions"][0]["key"], second["sessions"][0]["key"]);
}

#[tokio::test]
async fn delete_removes_the_history_and_numbering_starts_again() {
    let (gateway, mut owner) = start().await;
    owner.ok("progressCard.put", note("old")).await;
    assert_eq!(owner.ok("sessions.delete", json!({ "key": KEY })).await["deleted"], true);
    assert_eq!(owner.ok("sessions.delete", json!({ "key": KEY })).await["deleted"], false);
    let left = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM card_revisions");
    assert_eq!(left.fetch_one(&mut gateway.side_door().await).await.unwrap(), 0);
    assert_eq!(owner.ok("progressCard.report", note("new")).await["card"]["revision"], 1);
    assert_eq!(
        owner.refused("sessions.delete", json!({ "key": "agent:main:main" })).await["code"],
        "INVALID_REQUEST"
    );
}

#[tokio::test]
async fn reset_checks_the_expected_session() {
    let (_gateway, mut owner) = start().await;
    owner.ok("progressCard.put", note("kept")).await;
    owner.refused("sessions.reset", json!({ "key": KEY, "expectedSessionId": "another" })).await;
    assert_eq!(owner.card().await["markdown"], "kept");
}

#[tokio::test]
async fn only_subscribers_hear_of_rows() {
    let (gateway, mut owner) = start().await;
    let mut subscriber = gateway.owner().await;
    subscriber.ok("sessions.subscribe", json!({})).await;
    owner
        .ok(
            "progressCard.put",
            json!({ "sessionKey": KEY, "plan": plan(&["completed", "pending"]) }),
        )
        .await;
    owner.ok("sessions.patch", json!({ "key": KEY, "label": "Re\u{202e}named\n" })).await;
    owner.ok("sessions.delete", json!({ "key": KEY })).await;
    let changes = subscriber.heard("sessions.changed").await;
    assert_eq!(each(&changes, "reason"), json!(["update", "update", "delete"]));
    let (row, card) = (&changes[1], &changes[1]["card"]);
    assert_eq!(
        json!([row["label"], row["progressState"], card["completed"], card["total"], card["step"]]),
        json!(["Renamed", "paused", 1, 2, "step 1"])
    );
    assert_eq!(owner.heard("sessions.changed").await, json!([]));
}

#[tokio::test]
async fn pruning_takes_old_sessions_and_spares_those_in_use() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    for name in (0..120).map(|index| format!("old-{index}")).chain(["main".into()]) {
        owner.ok("sessions.create", json!({ "key": name })).await;
    }
    let run = json!({ "sessionKey": KEY, "runId": "r", "state": "waiting", "leaseMs": DAY });
    owner.ok("runs.report", run).await;
    clock.advance(2 * HOUR);
    owner.ok("sessions.create", json!({ "key": "new" })).await;

    for (dry_run, left) in [(true, 123), (false, 3)] {
        let pruned =
            owner.ok("sessions.prune", json!({ "olderThanMs": HOUR, "dryRun": dry_run })).await;
        let listed = owner.ok("sessions.list", json!({})).await;
        assert_eq!(json!([pruned["count"], listed["totalCount"]]), json!([120, left]));
    }
}

#[tokio::test]
async fn keep_for_deletes_a_session_with_its_share_link() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "sessions.keepFor = '7d'").await;
    let mut guest =
        gateway.holder_of(json!({ "name": "link", "scope": "view", "sessions": [KEY] })).await;
    gateway.token(json!({ "name": "script", "scope": "write", "sessions": [KEY] })).await;
    gateway
        .token(json!({ "name": "wall", "scope": "view", "sessions": [KEY, "agent:main:*"] }))
        .await;
    assert_eq!(while_time_passes(&clock, DAY, guest.close_code()).await, 1008);
    assert!(owner.row().await.is_null() && clock.clock().now() > START + 7 * DAY);
    let tokens = owner.ok("tokens.list", json!({})).await;
    assert_eq!(each(&tokens["tokens"], "sessions"), json!([[KEY], ["agent:main:*"]]));
}

#[tokio::test]
async fn an_archived_session_wants_no_attention_until_it_changes() {
    let (_gateway, mut owner) = start().await;
    let report =
        |run: &str, state: &str| json!({ "sessionKey": KEY, "runId": run, "state": state });
    let archive = json!({ "sessions": [{ "key": KEY }], "archived": true });
    for (run, state, archived, listed) in
        [("a", "running", 0, 1), ("a", "failed", 1, 0), ("b", "waiting", 0, 1)]
    {
        owner
            .ok("runs.report", with(report(run, state), json!({ "origin": { "source": "cli" } })))
            .await;
        assert_eq!(owner.ok("sessions.archive", archive.clone()).await["count"], archived);
        owner.ok("sessions.patch", json!({ "key": KEY, "label": state })).await;
        assert_eq!(owner.ok("sessions.list", json!({ "attention": true })).await["count"], listed);
    }
}

#[tokio::test]
async fn search_finds_every_readable_word_also_of_a_session_that_was_not_indexed() {
    let (gateway, mut owner) = start().await;
    let note = "<progress aria-label=\"Rows\" value=1 max=2></progress>\n\nMigrate the **orders** database";
    let origin = json!({ "source": "cli" });
    owner
        .ok("progressCard.report", json!({ "sessionKey": KEY, "markdown": note, "origin": origin }))
        .await;
    owner
        .ok(
            "runs.report",
            json!({ "sessionKey": KEY, "runId": "r", "state": "failed", "reason": "Disk full" }),
        )
        .await;
    gateway.sql("UPDATE sessions SET attention = NULL, search_text = 'aria-label'").await;
    let (_gateway, mut owner) = gateway.restart().await;
    let mut count = async |params| owner.ok("sessions.list", params).await["count"].clone();
    eventually(async || (count(json!({ "attention": true })).await == 1).then_some(())).await;
    for (words, found) in [
        ("ORDERS migrate", 1),
        ("rows disk", 1),
        (KEY, 1),
        ("orders invoices", 0),
        ("aria-label", 0),
        ("main", 0),
    ] {
        assert_eq!(count(json!({ "search": words })).await, found, "{words}");
    }
}
