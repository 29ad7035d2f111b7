//! Posting a message to a chat or a webhook. It commits with its cause, and `channels` sends it.

use headway_model::channel::Destination;
use headway_model::text::shorten;
use headway_store::{Letter, Receipt, Tx, TxResult};
use serde_json::Value;
use uuid::Uuid;

use crate::Gateway;
use crate::events::Announcement;

const MAX_WAITING_PER_LANE: i64 = 1000;
const MAX_TEXT_BYTES: usize = 32 << 10;

/// False if too many letters wait for that place already.
pub async fn post(
    gateway: &Gateway,
    tx: &mut Tx,
    to: Destination,
    text: &str,
    facts: Value,
    receipt: Option<Receipt>,
) -> TxResult<bool> {
    let has_room = tx.count_letters(&to.lane()).await? < MAX_WAITING_PER_LANE;
    if has_room {
        tx.add_letter(&Letter {
            id: Uuid::new_v4().to_string(),
            to,
            text: shorten(text.trim(), MAX_TEXT_BYTES),
            facts,
            receipt,
            created_at: tx.now,
        });
        gateway.announce_after(tx, Announcement::MailChanged);
    }
    Ok(has_room)
}
