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
    let has_room = tx.count_outgoing(&to.queue()).await? < MAX_WAITING_PER_QUEUE;
    if has_room {
        tx.add_outgoing(&OutgoingMessage {
            id: Uuid::new_v4().to_string(),
            to,
            text: shorten(text.trim(), MAX_TEXT_BYTES),
            facts,
            receipt,
            created_at: tx.now,
        });
        gateway.announce_after(tx, Announcement::DeliveriesChanged);
    }
    Ok(has_room)
}
