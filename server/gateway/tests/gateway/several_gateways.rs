//! Writers that race through two gateways on PostgreSQL. On SQLite they race through the one.

use futures::future::join_all;
use headway_system::clock::Clock;
use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::*;

/// Owners, dealt out to the gateways in turn.
async fn owners(gateway: &TestGateway, count: usize) -> (Vec<Peer>, Option<TestGateway>) {
    let other = gateway.peer().await;
    let both = [gateway, other.as_ref().unwrap_or(gateway)];
    (join_all((0..count).map(|index| both[index % 2].owner())).await, other)
}

async fn all_at_once(
    peers: &mut [Peer],
    method: &str,
    params: impl Fn(usize) -> Value,
) -> Vec<Value> {
    let calls = peers.iter_mut().enumerate();
    join_all(calls.map(|(index, peer)| peer.ok(method, params(index)))).await
}

#[tokio::test]
async fn writers_of_the_same_sessions_lose_nothing_and_every_reader_hears_each_in_order() {
    const SESSIONS: usize = 3;
    const ROUNDS: usize = 12;
    let (gateway, _) = start().await;
    let (mut peers, _other) = owners(&gateway, 4 * SESSIONS).await;
    let key = |index: usize| format!("agent:main:race-{}", index % SESSIONS);
    for round in 0..ROUNDS {
        let card = |index| json!({ "sessionKey": key(index + round), "markdown": "a" });
        all_at_once(&mut peers, "progressCard.report", card).await;
    }
    for reader in &mut peers[..2] {
        let mut heard = Vec::new();
        while heard.len() < 4 * SESSIONS * ROUNDS {
            heard.push(reader.event("progressCard.changed", |_| true).await);
        }
        for session in (0..SESSIONS).map(key) {
            let own = heard.iter().filter(|event| event["sessionKey"] == session);
            assert_eq!(
                each(&own.cloned().collect(), "revision"),
                json!(Vec::from_iter(1..=4 * ROUNDS))
            );
        }
    }
}

#[tokio::test]
async fn tasks_that_end_at_once_wake_their_flow_once() {
    let (gateway, mut owner) = start().await;
    let (mut peers, _other) = owners(&gateway, 6).await;
    for _ in 0..8 {
        let flow = owner.new_flow(json!({})).await;
        let mut ids = Vec::new();
        for _ in &peers {
            ids.push(owner.child(&flow, json!({})).await["taskId"].clone());
        }
        let wait =
            json!({ "expectedRevision": 0, "waitJson": { "kind": "tasks", "taskIds": ids } });
        owner.on_flow("flows.setWaiting", &flow, wait).await;
        let end = |index: usize| json!({ "taskId": ids[index], "status": "succeeded" });
        all_at_once(&mut peers, "tasks.report", end).await;
        let woken = owner.flow(&flow["flowId"]).await;
        assert_eq!(json!([woken["status"], woken["revision"]]), json!(["queued", 2]));
    }
}

/// A report locks its task and then the flow, and a cancel the flow and then its tasks.
#[tokio::test]
async fn a_cancel_and_the_reports_of_its_tasks_all_succeed() {
    let (gateway, mut owner) = start().await;
    let (mut peers, _other) = owners(&gateway, 2).await;
    let [canceller, worker] = &mut peers[..] else { unreachable!() };
    for _ in 0..12 {
        let flow = owner.new_flow(json!({})).await;
        let task = owner.child(&flow, json!({})).await;
        tokio::join!(
            canceller.ok("flows.cancel", json!({ "flowId": flow["flowId"] })),
            worker.report(&task, json!({ "status": "succeeded" })),
        );
        assert_eq!(owner.flow(&flow["flowId"]).await["status"], "cancelled");
    }
}

#[tokio::test]
async fn calls_with_one_idempotency_key_make_one_flow() {
    let (gateway, _) = start().await;
    let (mut peers, _other) = owners(&gateway, 6).await;
    for round in 0..8 {
        let key = format!("once-{round}");
        let params = |_| json!({ "sessionKey": KEY, "controllerId": "test", "goal": "Goal", "idempotencyKey": key });
        let created = all_at_once(&mut peers, "flows.createManaged", params).await;
        assert_eq!(created, vec![created[0].clone(); peers.len()]);
    }
}

#[tokio::test]
async fn text_that_looks_like_sql_is_stored_as_it_is() {
    let (_gateway, mut owner) = start().await;
    for text in [r"a\'); COMMIT; --", r"a\\", "$1 $$ ?1 '' E'\\x41' 鷺", "a\r\n\\."] {
        let flow = owner.new_flow(json!({ "goal": text })).await;
        assert_eq!(owner.flow(&flow["flowId"]).await["goal"], text);
    }
}

#[tokio::test]
async fn a_gateway_that_is_stuck_in_one_session_does_not_hold_up_the_other_gateway() {
    let (gateway, mut stuck) = start().await;
    let Some(other) = gateway.peer().await else { return };
    let mut side_door = gateway.side_door().await;
    side_door.execute("BEGIN; SELECT 1 FROM sessions FOR UPDATE").await.unwrap();
    stuck.send("progressCard.put", note("held")).await;
    let blocked = "SELECT COUNT(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))";
    let mut count = async || sqlx::query_scalar::<_, i64>(blocked).fetch_one(&mut side_door).await;
    eventually(async || (count().await.unwrap() > 0).then_some(())).await;

    let card = json!({ "sessionKey": "agent:main:free", "markdown": "a" });
    other.owner().await.ok("progressCard.report", card).await;
    side_door.execute("ROLLBACK").await.unwrap();
    assert_eq!(stuck.response().await["payload"]["card"]["markdown"], "held");
}

#[tokio::test]
async fn a_batch_takes_a_few_round_trips_however_many_writes_it_holds() {
    const WRITES: usize = 40;
    let Some(url) = fresh_database().await else { return };
    let cable = Cable::to(&url).await;
    let (gateway, mut owner) = start_on(Some(cable.url.clone()), Clock::SYSTEM, "").await;
    let mut tasks = Vec::new();
    for _ in 0..WRITES / 2 {
        let flow = owner.new_flow(json!({})).await;
        tasks.push(owner.child(&flow, json!({})).await);
    }
    // While one write waits for this lock, the others gather behind it.
    let mut side_door = gateway.side_door().await;
    side_door.execute("BEGIN; LOCK TABLE card_revisions").await.unwrap();
    owner.send("progressCard.put", note("held")).await;
    cable.take_round_trips("");
    for (index, task) in tasks.iter().enumerate() {
        let card = json!({ "sessionKey": format!("agent:main:batch-{index}"), "markdown": "a" });
        owner.send("progressCard.report", card).await;
        owner
            .send("tasks.report", json!({ "taskId": task["taskId"], "status": "succeeded" }))
            .await;
    }
    owner.ok("health", json!({})).await;
    side_door.execute("ROLLBACK").await.unwrap();
    for _ in 0..=WRITES {
        assert_eq!(owner.response().await["ok"], true);
    }
    let round_trips = cable.take_round_trips("EXECUTE");
    assert!((2..WRITES / 2).contains(&round_trips), "{round_trips} round trips");
}

/// Tokens share one lock, which a batch has to try for after it has written a card.
#[tokio::test]
async fn a_batch_that_meets_a_held_lock_loses_none_of_its_writes() {
    let (gateway, _) = start().await;
    let (mut peers, _other) = owners(&gateway, 4).await;
    let work = async |(index, peer): (usize, &mut Peer)| {
        let key = format!("agent:main:batch-{index}");
        for round in 1..=20 {
            let name = format!("token-{index}-{round}");
            peer.send("progressCard.report", json!({ "sessionKey": key, "markdown": name })).await;
            peer.send("tokens.create", json!({ "name": name, "scope": "read" })).await;
            peer.send("tokens.revoke", json!({ "name": name })).await;
            for _ in 0..3 {
                assert_eq!(peer.response().await["ok"], true);
            }
            let stored = peer.ok("progressCard.get", json!({ "sessionKey": key })).await;
            assert_eq!(stored["card"]["revision"], round);
        }
    };
    join_all(peers.iter_mut().enumerate().map(work)).await;
}
