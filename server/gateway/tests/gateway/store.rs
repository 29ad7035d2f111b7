use futures::future::join_all;
use headway_system::clock::Clock;
use serde_json::json;
use sqlx::Executor;

use crate::support::*;

#[tokio::test]
async fn cards_and_their_numbering_survive_a_restart() {
    let (gateway, mut owner) = start().await;
    owner.ok("progressCard.put", note("first")).await;
    owner.ok("progressCard.put", json!({ "sessionKey": KEY })).await;
    let (gateway, mut owner) = gateway.restart().await;
    let written =
        owner.ok("progressCard.put", note("👩\u{200d}💻 '; DROP TABLE sessions")).await["card"]
            .clone();
    let (_gateway, mut owner) = gateway.restart().await;
    assert_eq!((&written["revision"], owner.card().await), (&json!(3), written.clone()));
}

#[tokio::test]
async fn racing_writers_each_get_a_revision_of_their_own_and_refusals_spoil_no_batch() {
    let (gateway, mut owner) = start().await;
    let write = async |_| {
        let mut writer = gateway.owner().await;
        let mut revisions = Vec::new();
        for _ in 0..10 {
            writer
                .refused(
                    "progressCard.put",
                    json!({ "sessionKey": "agent:main:missing", "markdown": "a" }),
                )
                .await;
            revisions.push(
                writer.ok("progressCard.put", note("a")).await["card"]["revision"]
                    .as_i64()
                    .unwrap(),
            );
        }
        revisions
    };
    let mut revisions = join_all((0..16).map(write)).await.concat();
    revisions.sort_unstable();
    assert_eq!(revisions, (1..=160).collect::<Vec<_>>());
    assert_eq!(each(&owner.heard("progressCard.changed").await, "revision"), json!(revisions));
}

#[tokio::test]
async fn a_write_that_fails_halfway_leaves_nothing_and_announces_nothing() {
    let (gateway, mut owner) = start().await;
    owner.ok("progressCard.put", note("kept")).await;
    let mut side_door = gateway.side_door().await;
    side_door.execute("ALTER TABLE card_revisions RENAME TO away").await.unwrap();
    let error = owner.refused("progressCard.put", note("lost")).await;
    assert_eq!(
        json!([error["code"], error["retryable"], owner.card().await["markdown"]]),
        json!(["UNAVAILABLE", true, "kept"])
    );
    assert!(!error.to_string().contains("card_revisions"));

    side_door.execute("ALTER TABLE away RENAME TO card_revisions").await.unwrap();
    owner.ok("progressCard.put", note("next")).await;
    assert_eq!(each(&owner.heard("progressCard.changed").await, "revision"), json!([1, 2]));
}

/// PostgreSQL loses its link; SQLite has no link, so another process takes its lock.
#[tokio::test]
async fn a_lost_database_is_a_retryable_error_and_the_gateway_recovers() {
    let cable = match fresh_database().await {
        Some(url) => Some(Cable::to(&url).await),
        None => None,
    };
    let (gateway, mut owner) =
        start_on(cable.as_ref().map(|cable| cable.url.clone()), Clock::SYSTEM, "").await;
    let mut side_door = gateway.side_door().await;
    let mut set_lost = async |is_lost| match &cable {
        Some(cable) => cable.set_cut(is_lost),
        None => {
            _ = side_door
                .execute(if is_lost { "BEGIN IMMEDIATE" } else { "ROLLBACK" })
                .await
                .unwrap()
        }
    };
    set_lost(true).await;
    let error = owner.refused("progressCard.put", note("lost")).await;
    assert_eq!(json!([error["code"], error["retryable"]]), json!(["UNAVAILABLE", true]));
    set_lost(false).await;
    assert_eq!(owner.ok("progressCard.put", note("back")).await["card"]["revision"], 1);
    assert_eq!(owner.card().await["markdown"], "back");
}

#[tokio::test]
async fn a_database_that_defaults_to_a_stricter_isolation_takes_writes() {
    let strict = |url: String| url + "+-cdefault_transaction_isolation%3Dserializable";
    let (_gateway, mut owner) =
        start_on(fresh_database().await.map(strict), Clock::SYSTEM, "").await;
    assert_eq!(owner.ok("progressCard.put", note("a")).await["card"]["revision"], 1);
}
