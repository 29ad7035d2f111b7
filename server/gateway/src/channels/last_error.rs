//! The latest error of each chat. It is stored, so that every gateway and `doctor` can tell of it.

use std::collections::BTreeMap;

use headway_model::channel::{Channel, Chat};
use headway_model::wire::Error;
use headway_model::wire::methods::ChannelHealth;

use super::services::Fault;
use crate::Gateway;

/// A chat's id is told only to those who `see_all`.
pub async fn health(
    gateway: &Gateway,
    sees_all: bool,
) -> Result<BTreeMap<String, ChannelHealth>, Error> {
    let mut channels = BTreeMap::new();
    for &channel in gateway.config.channels.keys() {
        let errors = gateway.store.channel_notes_under(&name(channel, None)).await?;
        channels.insert(
            channel.to_string(),
            ChannelHealth {
                ok: errors.is_empty(),
                last_error: Some(errors.join("; ")).filter(|text| sees_all && !text.is_empty()),
            },
        );
    }
    Ok(channels)
}

/// Records how the latest call for a chat went, or with none the latest poll, if that is news.
pub(super) async fn note(
    gateway: &Gateway,
    channel: Channel,
    chat: Option<&Chat>,
    fault: Option<&Fault>,
) {
    let place = chat.map(|chat| format!(" (chat {})", chat.id)).unwrap_or_default();
    let (name, text) = (
        name(channel, chat),
        fault.filter(|fault| **fault != Fault::Gone).map(|fault| format!("{fault}{place}")),
    );
    if gateway.store.channel_note(&name).await.is_ok_and(|noted| noted != text) {
        text.iter().for_each(|text| tracing::warn!("{channel}: {text}"));
        _ = gateway.write_plainly(move |tx| tx.set_channel_note(&name, text.as_deref())).await;
    }
}

fn name(channel: Channel, chat: Option<&Chat>) -> String {
    format!("trouble:{channel}:{}", chat.map_or("", |chat| &chat.id))
}
