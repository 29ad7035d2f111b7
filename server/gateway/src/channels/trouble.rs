//! Each channel's latest trouble. It is stored, so that every gateway and `doctor` can tell of it.

use std::collections::BTreeMap;

use headway_model::channel::Channel;
use headway_model::wire::Error;
use headway_model::wire::methods::ChannelHealth;

use super::services::Fault;
use crate::Gateway;

#[derive(Debug, Clone, Copy)]
pub(super) enum Direction {
    Sending,
    Receiving,
}

pub async fn health(gateway: &Gateway) -> Result<BTreeMap<String, ChannelHealth>, Error> {
    let mut channels = BTreeMap::new();
    for &channel in gateway.config.channels.keys() {
        let note = async |direction| gateway.store.channel_note(&name(channel, direction)).await;
        let last_error = note(Direction::Sending).await?.or(note(Direction::Receiving).await?);
        channels
            .insert(channel.to_string(), ChannelHealth { ok: last_error.is_none(), last_error });
    }
    Ok(channels)
}

/// Records how the latest call went, if that is news.
pub(super) async fn note(
    gateway: &Gateway,
    channel: Channel,
    direction: Direction,
    fault: Option<&Fault>,
) {
    let (name, text) = (
        name(channel, direction),
        fault.filter(|fault| **fault != Fault::Gone).map(Fault::to_string),
    );
    if gateway.store.channel_note(&name).await.is_ok_and(|noted| noted != text) {
        text.iter().for_each(|text| tracing::warn!("{channel}: {text}"));
        _ = gateway.write_plainly(move |tx| tx.set_channel_note(&name, text.as_deref())).await;
    }
}

fn name(channel: Channel, direction: Direction) -> String {
    format!("trouble:{channel}:{direction:?}")
}
