//! Places outside the gateway that messages go to.

use serde::{Deserialize, Serialize};

use crate::vocabulary::vocabulary;
use crate::wire::Error;

const MAX_TARGET_BYTES: usize = 128;

vocabulary! {
    Channel { Telegram = "telegram", Slack = "slack", Discord = "discord" }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    pub channel: Channel,
    pub id: String,
    /// A Telegram topic or a Slack thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Destination {
    Chat(Chat),
    Webhook(String),
    /// The URL of a topic.
    Ntfy(String),
    Push(Subscription),
}

/// A browser's `PushSubscription`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subscription {
    pub endpoint: String,
    pub keys: SubscriptionKeys,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubscriptionKeys {
    pub p256dh: String,
    pub auth: String,
}

/// Under a Telegram message. `data` comes back when it is pressed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    pub data: String,
}

impl Chat {
    /// Reads `ID` or `ID:topic:THREAD`, after any prefixes such as `channel:` or `user:`.
    pub fn parse(channel: Channel, to: &str) -> Result<Self, Error> {
        let (chat, thread) = to
            .trim()
            .split_once(":topic:")
            .map_or((to.trim(), None), |(chat, thread)| (chat, Some(thread)));
        let id = chat.rsplit(':').next().unwrap_or(chat);
        // Discord's ids become part of a path.
        let is_plain = |part: &str| {
            part.contains(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_@#.".contains(c))
        };
        let is_id = is_plain(id) && (channel != Channel::Discord || !id.contains(['#', '.', '@']));
        if to.len() > MAX_TARGET_BYTES
            || !is_id
            || !thread.is_none_or(|thread| {
                is_plain(thread) && thread.chars().all(|c| c.is_ascii_digit() || c == '.')
            })
        {
            return Err(Error::invalid(format!(
                "to must be the id of a {channel} chat or channel, not {to:?}"
            )));
        }
        Ok(Self { channel, id: id.to_owned(), thread: thread.map(str::to_owned) })
    }

    pub fn queue(&self) -> String {
        format!("{}:{}", self.channel, self.id)
    }
}

impl Destination {
    /// What shares one rate limit, and so one queue. A chat's threads do.
    pub fn queue(&self) -> String {
        match self {
            Self::Chat(chat) => chat.queue(),
            Self::Webhook(url) | Self::Ntfy(url) => url.clone(),
            Self::Push(subscription) => subscription.endpoint.clone(),
        }
    }
}
