//! Posting a message to a chat or a webhook. It commits with its cause, and `channels` sends it.

use headway_model::channel::Destination;
use headway_model::text::shorten;
use headway_store::{OutgoingMessage, Receipt, Tx, TxResult};
use serde_json::Value;
use uuid::Uuid;

use crate::Gateway;
use crate::events::Announcement;

const MAX_WAITING_PER_QUEUE: i64 = 1000;
const MAX_TEXT_BYTES: usize = 32 << 10;

/// False if too many messages wait for that place already.
pub async fn post(
    gateway: &Gateway,
    tx: &mut Tx,
    to: Destination,
    text: &str,
    facts: Value,
    receipt: Option<Receipt>,
) -> TxResult<bool> {
    post_message(gateway, tx, OutgoingMessage { facts, receipt, ..message(to, text, tx) }).await
}

pub fn message(to: Destination, text: &str, tx: &Tx) -> OutgoingMessage {
    OutgoingMessage {
        id: Uuid::new_v4().to_string(),
        to,
        text: shorten(text.trim(), MAX_TEXT_BYTES),
        facts: Value::Null,
        receipt: None,
        created_at: tx.now,
        buttons: Vec::new(),
        replaces: None,
    }
}

/// As `post`.
pub async fn post_message(
    gateway: &Gateway,
    tx: &mut Tx,
    message: OutgoingMessage,
) -> TxResult<bool> {
    let has_room = tx.count_outgoing(&message.to.queue()).await? < MAX_WAITING_PER_QUEUE;
    if has_room {
        tx.add_outgoing(&message);
        gateway.announce_after(tx, Announcement::DeliveriesChanged);
    }
    Ok(has_room)
}
