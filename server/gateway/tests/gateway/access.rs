use serde_json::{Value, json};

use crate::support::*;

const OTHER: &str = "agent:main:other";

/// The least token that each method answers, and params that name the session `key` if it takes one.
fn methods(key: &str) -> Vec<(&'static str, &'static str, Value)> {
    let revision = json!({ "sessionKey": key, "flowId": "f", "expectedRevision": 0 });
    vec![
        ("health", "view", json!({})),
        ("progressCard.get", "view", json!({ "sessionKey": key })),
        ("sessions.list", "view", json!({ "key": key })),
        ("sessions.subscribe", "view", json!({})),
        ("progressCard.history", "read", json!({ "sessionKey": key })),
        ("progressCard.put", "write", json!({ "sessionKey": key })),
        ("progressCard.report", "write", json!({ "sessionKey": key })),
        ("progressCard.refresh", "write", json!({ "sessionKey": key, "idempotencyKey": "k" })),
        ("runs.report", "write", json!({ "sessionKey": key, "runId": "r", "state": "done" })),
        ("runs.observe", "write", json!({ "sessionKey": key, "activity": { "kind": "stopped" } })),
        ("sessions.create", "write", json!({ "key": key })),
        ("sessions.patch", "write", json!({ "key": key, "label": "a" })),
        ("config.reload", "admin", json!({})),
        ("agents.list", "read", json!({})),
        ("runs.sync", "write", json!({ "sessionKey": key, "sentAt": 0, "isCleared": true })),
        ("sessions.diff", "read", json!({ "key": key })),
        ("sessions.output", "read", json!({ "key": key })),
        ("chat.history", "read", json!({ "sessionKey": key })),
        ("chat.send", "write", json!({ "sessionKey": key, "message": "a", "idempotencyKey": "k" })),
        ("chat.abort", "write", json!({ "sessionKey": key })),
        ("questions.list", "read", json!({ "sessionKey": key })),
        ("questions.answer", "write", json!({})),
        ("approvals.list", "read", json!({ "sessionKey": key })),
        ("approvals.resolve", "admin", json!({})),
        ("board.get", "read", json!({ "sessionKey": key })),
        (
            "board.widget.put",
            "write",
            json!({
                "sessionKey": key,
                "name": "a",
                "content": { "kind": "plugin", "pluginKind": "session:progress" },
            }),
        ),
        ("board.widget.remove", "write", json!({ "sessionKey": key, "name": "a" })),
        (
            "flows.createManaged",
            "write",
            json!({ "sessionKey": key, "controllerId": "c", "goal": "g" }),
        ),
        ("flows.get", "read", json!({ "sessionKey": key, "flowId": "f" })),
        ("flows.list", "read", json!({ "sessionKey": key })),
        ("flows.query", "read", json!({ "sessionKey": key })),
        ("flows.setWaiting", "write", revision.clone()),
        ("flows.resume", "write", revision.clone()),
        ("flows.finish", "write", revision.clone()),
        ("flows.fail", "write", revision.clone()),
        ("flows.requestCancel", "write", revision),
        ("flows.cancel", "write", json!({ "sessionKey": key, "flowId": "f" })),
        (
            "flows.runTask",
            "write",
            json!({ "sessionKey": key, "flowId": "f", "runtime": "cli", "task": "t" }),
        ),
        ("flows.signal", "write", json!({ "sessionKey": key, "flowId": "f", "name": "n" })),
        ("tasks.create", "write", json!({ "sessionKey": key, "runtime": "cli", "task": "t" })),
        ("tasks.report", "write", json!({})),
        ("tasks.list", "read", json!({ "sessionKey": key })),
        ("tasks.query", "read", json!({})),
        ("tasks.get", "read", json!({})),
        ("tasks.cancel", "write", json!({})),
        ("tasks.retry", "write", json!({})),
        ("tasks.dismiss", "write", json!({})),
        ("tasks.notify", "write", json!({})),
        ("tasks.audit", "read", json!({})),
        ("tasks.maintenance", "read", json!({})),
        ("sessions.reset", "admin", json!({ "key": key })),
        ("sessions.delete", "admin", json!({ "key": key })),
        ("sessions.prune", "admin", json!({ "olderThanMs": DAY })),
        ("pipelines.run", "admin", json!({})),
        ("pipelines.resume", "admin", json!({})),
        ("pipelines.get", "admin", json!({})),
        ("pipelines.steps", "admin", json!({})),
        ("pipelines.items", "admin", json!({})),
        ("pipelines.output", "admin", json!({})),
        ("cron.add", "admin", json!({})),
        ("cron.list", "admin", json!({})),
        ("cron.get", "admin", json!({})),
        ("cron.update", "admin", json!({})),
        ("cron.remove", "admin", json!({})),
        ("cron.run", "admin", json!({})),
        ("cron.runs", "admin", json!({})),
        ("cron.status", "admin", json!({})),
        ("channels.follow", "admin", json!({})),
        ("channels.unfollow", "admin", json!({})),
        ("alerts.add", "admin", json!({})),
        ("alerts.list", "admin", json!({})),
        ("alerts.remove", "admin", json!({})),
        ("alerts.test", "admin", json!({})),
        ("tokens.pair", "admin", json!({})),
        ("sessions.archive", "write", json!({ "sessions": [{ "key": KEY }], "archived": true })),
        ("tokens.create", "admin", json!({})),
        ("tokens.list", "admin", json!({})),
        ("tokens.update", "admin", json!({})),
        ("tokens.revoke", "admin", json!({})),
        ("tools.invoke", "admin", json!({})),
    ]
}

#[tokio::test]
async fn every_method_needs_its_scope() {
    let (gateway, _) = start().await;
    let mut covered: Vec<_> = methods(KEY).into_iter().map(|(name, ..)| name).collect();
    let mut declared: Vec<_> =
        headway_model::wire::methods::ALL.iter().map(|(name, _)| *name).collect();
    covered.sort_unstable();
    declared.sort_unstable();
    assert_eq!(covered, declared);

    let scopes = ["view", "read", "write", "admin"];
    for (rank, scope) in scopes.iter().enumerate() {
        let mut holder = gateway.holder_of(json!({ "name": scope, "scope": scope })).await;
        for (method, least, params) in
            methods(KEY).into_iter().chain([("no.such.method", "admin", json!({}))])
        {
            let response = holder.request(method, params).await;
            let is_allowed = scopes[..=rank].contains(&least);
            assert_eq!(
                response["error"]["details"]["code"] == "MISSING_SCOPE",
                !is_allowed,
                "{scope} {method}: {response}"
            );
        }
    }
}

#[tokio::test]
async fn a_limited_token_is_refused_alike_whether_or_not_a_session_exists() {
    let (gateway, _) = start().await;
    let mut holder = gateway
        .holder_of(json!({ "name": "ci", "scope": "write", "sessions": ["agent:main:ci-*"] }))
        .await;
    for key in [KEY, OTHER, "agent:main:ci-1"] {
        for (method, _, params) in methods(key)
            .into_iter()
            .filter(|(_, least, params)| *least != "admin" && params.to_string().contains(key))
        {
            let response = holder.request(method, params).await;
            assert_eq!(
                response["error"]["details"]["code"] == "SESSION_PARTICIPATION_REQUIRED",
                !key.contains("ci-"),
                "{method}: {response}"
            );
        }
    }
    assert_eq!(
        holder.refused("sessions.create", json!({ "agentId": "main" })).await["code"],
        "FORBIDDEN"
    );
}

#[tokio::test]
async fn a_limited_token_learns_of_no_other_session() {
    let (gateway, mut owner) = start().await;
    let token = gateway
        .token(json!({ "name": "one", "scope": "read", "sessions": [KEY, "agent:main:othe_"] }))
        .await;
    let mut holder = Peer::connect(&gateway.url, &token).await;
    holder.ok("sessions.subscribe", json!({})).await;
    for key in [OTHER, KEY] {
        owner.ok("progressCard.report", json!({ "sessionKey": key, "markdown": "a" })).await;
    }
    for event in ["progressCard.changed", "sessions.changed"] {
        assert_eq!(each(&holder.heard(event).await, "sessionKey"), json!([KEY]));
    }
    assert_eq!(each(&holder.ok("sessions.list", json!({})).await["sessions"], "key"), json!([KEY]));
    assert_eq!(holder.ok("health", json!({})).await["sessions"]["count"], 1);
    let (_, metrics) =
        gateway.http("GET /metrics", &[&format!("Authorization: Bearer {token}")], "").await;
    assert!(
        metrics.contains("\nheadway_sessions 1\n") && !metrics.contains("card_writes"),
        "{metrics}"
    );
}

#[tokio::test]
async fn open_connections_follow_their_token() {
    let (gateway, mut owner) = start().await;
    let token = gateway.token(json!({ "name": "guest", "scope": "view", "sessions": [KEY] })).await;
    let mut guest = Peer::connect(&gateway.url, &token).await;
    owner.ok("tokens.update", json!({ "name": "guest", "sessions": [] })).await;
    guest.event("access.changed", |_| true).await;
    assert_eq!(
        guest.refused("progressCard.get", json!({ "sessionKey": KEY })).await["code"],
        "FORBIDDEN"
    );
    assert_eq!(guest.ok("sessions.list", json!({})).await["count"], 0);

    owner.ok("tokens.revoke", json!({ "name": "guest" })).await;
    assert_eq!(guest.close_code().await, 1008);
    assert_eq!(
        gateway.http("POST /rpc/health", &[&format!("Authorization: Bearer {token}")], "").await.0,
        401
    );
}

#[tokio::test]
async fn a_token_is_stored_only_as_a_hash_and_outlives_a_restart() {
    let (gateway, _) = start().await;
    let token = gateway.token(json!({ "name": "ci", "scope": "read" })).await;
    let (gateway, mut owner) = gateway.restart().await;
    Peer::connect(&gateway.url, &token).await;
    let stored = sqlx::query_scalar::<_, String>("SELECT hash || record FROM tokens")
        .fetch_one(&mut gateway.side_door().await)
        .await;
    let listed = owner.ok("tokens.list", json!({})).await;
    assert_eq!(each(&listed["tokens"], "name"), json!(["ci"]));
    assert!(!stored.unwrap().contains(&token) && !listed.to_string().contains(&token));
}

#[tokio::test]
async fn unsound_tokens_are_refused() {
    let (gateway, mut owner) = start().await;
    gateway.token(json!({ "name": "root", "scope": "admin" })).await;
    for (method, params, fault) in [
        (
            "tokens.create",
            json!({ "name": "a", "scope": "admin", "sessions": [KEY] }),
            "cannot be admin",
        ),
        ("tokens.update", json!({ "name": "root", "sessions": [KEY] }), "cannot be admin"),
        ("tokens.create", json!({ "name": "root", "scope": "read" }), "already exists"),
        ("tokens.create", json!({ "name": "Owner", "scope": "read" }), "reserved"),
        ("tokens.revoke", json!({ "name": "nobody" }), "no token named"),
    ] {
        let error = owner.refused(method, params).await;
        assert!(error["message"].as_str().unwrap().contains(fault), "{error}");
    }
}

#[tokio::test]
async fn the_cookie_signs_in_only_a_same_origin_socket() {
    let (gateway, _) = start_with("gateway.allowedOrigins = ['https://status.example.org']").await;
    let cookie = format!("headway_{}={OWNER_TOKEN}", gateway.url.rsplit(':').next().unwrap());
    for (origin, is_admitted) in
        [(gateway.url.as_str(), true), ("https://status.example.org", false)]
    {
        let mut browser =
            Peer::open(&gateway.url, &[("Origin", origin), ("Cookie", &cookie)]).await;
        assert_eq!(
            browser.request("connect", connect_params(json!(null))).await["ok"],
            is_admitted
        );
    }
    assert_eq!(gateway.http("POST /rpc/health", &[&format!("Cookie: {cookie}")], "").await.0, 401);
}

#[tokio::test]
async fn http_answers_with_the_status_of_the_error() {
    let (gateway, _) = start().await;
    let (owner, reader) = (
        format!("Authorization: Bearer {OWNER_TOKEN}"),
        gateway.token(json!({ "name": "r", "scope": "read" })).await,
    );
    let (put, card) = ("POST /rpc/progressCard.put", note("a").to_string());
    for (request, headers, body, status) in [
        ("GET /readyz", vec![], "", 200),
        ("GET /readyz", vec!["Host: rebound.example"], "", 403),
        ("GET /metrics", vec![], "", 401),
        ("POST /mcp", vec![], "", 401),
        (put, vec![owner.as_str()], card.as_str(), 200),
        (put, vec![&owner], "{", 400),
        (put, vec![&owner, "Origin: https://other.example"], &card, 403),
        (put, vec![&format!("Authorization: Bearer {reader}")], &card, 403),
        (put, vec!["Authorization: Bearer wrong"], &card, 401),
    ] {
        assert_eq!(gateway.http(request, &headers, body).await.0, status, "{request} {headers:?}");
    }
}
