//! Listens to Codex's daemon as one more of its clients. It subscribes to no conversation, since
//! that would keep one loaded after its terminal has closed.

use std::path::Path;

use anyhow::Result;
use futures::{SinkExt, StreamExt};
use headway_model::wire::json;
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_tungstenite::tungstenite::Message;

/// Passes on what is said of any thread as `{id, status?, name?}`, and asks about each of `wanted`.
/// Ends when the daemon goes, or `wanted` closes.
pub async fn listen(
    socket: &Path,
    mut wanted: UnboundedReceiver<String>,
    hear: impl Fn(Value),
) -> Result<()> {
    let stream = UnixStream::connect(socket).await?;
    let (mut daemon, _) = tokio_tungstenite::client_async("ws://localhost/", stream).await?;
    let message = |value: Value| Message::text(value.to_string());
    let client = json!({ "name": "headway", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "id": 0, "method": "initialize", "params": { "clientInfo": client } });
    daemon.send(message(hello)).await?;
    let (mut is_greeted, mut requests) = (false, 0);
    loop {
        tokio::select! {
            thread = wanted.recv(), if is_greeted => {
                let Some(thread) = thread else { return Ok(()) };
                requests += 1;
                let params = json!({ "threadId": thread, "includeTurns": false });
                daemon.send(message(json!({ "id": requests, "method": "thread/read", "params": params }))).await?;
            }
            said = daemon.next() => {
                let Some(said) = said.transpose()? else { return Ok(()) };
                let said = said.to_text().ok().and_then(|text| json::parse(text).ok()).unwrap_or_default();
                if !is_greeted && said["id"] == 0 {
                    is_greeted = true;
                    daemon.send(message(json!({ "method": "initialized" }))).await?;
                }
                about_thread(&said).into_iter().for_each(&hear);
            }
        }
    }
}

fn about_thread(said: &Value) -> Option<Value> {
    let (params, thread) = (&said["params"], &said["result"]["thread"]);
    Some(match said["method"].as_str() {
        Some("thread/status/changed") => {
            json!({ "id": params["threadId"], "status": params["status"] })
        }
        Some("thread/name/updated") => {
            json!({ "id": params["threadId"], "name": params["threadName"] })
        }
        Some(_) => return None,
        None => {
            json!({ "id": thread.get("id")?, "status": thread["status"], "name": thread["name"] })
        }
    })
}
