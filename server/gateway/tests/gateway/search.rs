//! A search finds the same, whether or not the index has caught up with a session.

use serde_json::{Value, json};

use crate::support::*;

const NOTES: [(&str, &str); 3] = [
    ("orders", "Migrate the **Orders** database"),
    ("tokyo", "東京の倉庫 is 100% done"),
    ("straße", "ÜBERPRÜFUNG of orders"),
];

async fn write(owner: &mut Peer, name: &str, markdown: &str) {
    let card = json!({ "sessionKey": format!("agent:main:{name}"), "markdown": markdown });
    owner.ok("progressCard.report", card).await;
}

async fn found(owner: &mut Peer, search: &str) -> Vec<String> {
    let list = owner.ok("sessions.list", json!({ "search": search })).await;
    let name = |key: &Value| key.as_str().unwrap().replace("agent:main:", "");
    let mut names =
        Vec::from_iter(each(&list["sessions"], "key").as_array().unwrap().iter().map(name));
    names.sort();
    names
}

async fn count(gateway: &TestGateway, sql: &'static str) -> i64 {
    sqlx::query_scalar(sql).fetch_one(&mut gateway.side_door().await).await.unwrap()
}

async fn let_index_catch_up(gateway: &TestGateway, clock: &ManualClock) {
    let stale = "SELECT COUNT(*) FROM search_entries WHERE grams IS NULL";
    let indexed = eventually(async || (count(gateway, stale).await == 0).then_some(()));
    while_time_passes(clock, 5 * SECOND, indexed).await;
}

#[tokio::test]
async fn the_index_changes_no_result() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    for (name, markdown) in NOTES {
        write(&mut owner, name, markdown).await;
    }
    let cases: [(&str, &[&str]); 9] = [
        ("DATABASE migrate", &["orders"]),
        ("rder", &["orders", "straße"]),
        ("orders of", &["straße"]),
        ("倉庫", &["tokyo"]),
        ("0%", &["tokyo"]),
        ("überprüf", &["straße"]),
        ("agent:main:tok", &["tokyo"]),
        ("orders warehouse", &[]),
        ("\"orders\" OR *", &[]),
    ];
    for _ in ["stale", "indexed"] {
        for (search, expected) in cases {
            assert_eq!(found(&mut owner, search).await, expected, "{search}");
        }
        let_index_catch_up(&gateway, &clock).await;
    }
}

#[tokio::test]
async fn a_search_goes_by_the_index_and_follows_a_change_or_a_delete_at_once() {
    let clock = manual_clock();
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    for name in ["changed", "deleted", "hidden"] {
        write(&mut owner, name, "heron").await;
    }
    let_index_catch_up(&gateway, &clock).await;
    gateway.sql("UPDATE search_entries SET grams = '0' WHERE session_key LIKE '%hidden'").await;
    write(&mut owner, "changed", "egret").await;
    owner.ok("sessions.delete", json!({ "key": "agent:main:deleted" })).await;
    for _ in ["stale", "indexed"] {
        assert_eq!(found(&mut owner, "egret").await, ["changed"]);
        assert_eq!(found(&mut owner, "heron").await, [""; 0]);
        let_index_catch_up(&gateway, &clock).await;
    }
    assert_eq!(count(&gateway, "SELECT COUNT(*) FROM search_entries").await, 3);
}
