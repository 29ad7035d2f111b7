//! Listens to Codex's daemon as one more of its clients. It subscribes to no conversation by
//! itself, since that keeps one loaded after its terminal has closed.

use std::path::Path;

use anyhow::Result;
use futures::{SinkExt, StreamExt};
use headway_model::wire::json;
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_tungstenite::tungstenite::Message;

/// Sends `outgoing`, and passes on all but the notices of work in progress. Ends when the daemon
/// goes, or `outgoing` closes.
pub async fn listen(
    socket: &Path,
    mut outgoing: UnboundedReceiver<Value>,
    hear: impl Fn(Value),
) -> Result<()> {
    let stream = UnixStream::connect(socket).await?;
    let (mut daemon, _) = tokio_tungstenite::client_async("ws://localhost/", stream).await?;
    let message = |value: Value| Message::text(value.to_string());
    let client = json!({ "name": "headway", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "id": 0, "method": "initialize", "params": { "clientInfo": client } });
    daemon.send(message(hello)).await?;
    let mut is_greeted = false;
    loop {
        tokio::select! {
            next = outgoing.recv(), if is_greeted => {
                let Some(next) = next else { return Ok(()) };
                daemon.send(message(next)).await?;
            }
            said = daemon.next() => {
                let Some(said) = said.transpose()? else { return Ok(()) };
                let said = said.to_text().ok().and_then(|text| json::parse(text).ok()).unwrap_or_default();
                if !is_greeted && said["id"] == 0 {
                    is_greeted = true;
                    daemon.send(message(json!({ "method": "initialized" }))).await?;
                }
                let method = said["method"].as_str().unwrap_or_default();
                if !said["id"].is_null() || method.starts_with("thread/") || method.starts_with("serverRequest/") {
                    hear(said);
                }
            }
        }
    }
}

pub fn question_about(thread: &str) -> Value {
    let params = json!({ "threadId": thread, "includeTurns": false });
    json!({ "id": format!("read:{thread}"), "method": "thread/read", "params": params })
}

/// What a message says of a thread, as `{id, status?, name?}`. Null stays null.
pub fn about_thread(said: &Value) -> Option<Value> {
    let (params, thread) = (&said["params"], &said["result"]["thread"]);
    Some(match said["method"].as_str() {
        Some("thread/status/changed") => {
            json!({ "id": params["threadId"], "status": params["status"] })
        }
        Some("thread/name/updated") => {
            json!({ "id": params["threadId"], "name": params["threadName"] })
        }
        Some(_) => return None,
        None if said.is_null() => Value::Null,
        None => {
            json!({ "id": thread.get("id")?, "status": thread["status"], "name": thread["name"] })
        }
    })
}
