//! What programs rely on changes only through a diff that someone reviews.

use headway_model::card::tool;
use headway_model::wire::{events, methods};
use serde_json::{Value, json};

use crate::support::*;

/// Keeps the shape, and drops what differs from run to run.
pub fn steady(value: Value) -> Value {
    let is_volatile = |name: &str| {
        name.ends_with("At")
            || ["ts", "sessionId", "connId", "uptimeMs", "durationMs", "version"].contains(&name)
    };
    match value {
        Value::Object(fields) => {
            let fields = fields.into_iter().map(|(name, value)| {
                (name.clone(), if is_volatile(&name) { json!("…") } else { steady(value) })
            });
            fields.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
        }
        Value::Array(items) => items.into_iter().map(steady).collect(),
        other => other,
    }
}

#[tokio::test]
async fn frames() {
    let (gateway, _) = start().await;
    let mut peer = Peer::open(&gateway.url, &[]).await;
    let hello = peer.ok("connect", connect_params(json!({ "token": OWNER_TOKEN }))).await;
    peer.ok("runs.report", json!({ "sessionKey": KEY, "runId": "r", "state": "running" })).await;
    peer.ok("sessions.subscribe", json!({})).await;
    let markdown =
        "<progress aria-label=\"Files · 1/2\" value=\"1\" max=\"2\"></progress>\n\nOne left.";
    let put = peer
        .request(
            "progressCard.put",
            json!({ "sessionKey": KEY, "markdown": markdown, "plan": plan(&["in_progress"]) }),
        )
        .await;
    insta::assert_json_snapshot!(steady(
        json!({ "hello": hello, "put": put, "events": peer.events })
    ));
}

#[test]
fn tool_schemas() {
    insta::assert_json_snapshot!(steady(
        json!({ "input": tool::input_schema(), "output": tool::output_schema() })
    ));
}

#[test]
fn the_manual_lists_every_method_and_event() {
    let pages =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference")).unwrap();
    let manual: String =
        pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
    for name in methods::ALL.iter().map(|(name, _)| name).chain(events::NAMES) {
        assert!(manual.contains(&format!("| `{name}` |")), "the manual has no row for {name}");
    }
}
