//! What one gateway tells the others about a commit.

use std::sync::Arc;

use headway_model::session::Session;
use headway_model::wire::events::{self, Audience};
use headway_model::wire::methods::TokenInfo;
use serde::{Deserialize, Serialize};

use crate::events::{Announcement, Published, Subject};

/// A gateway ignores the kinds that it does not know, so that versions can differ during an upgrade.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PeerMessage {
    Event {
        name: String,
        audience: Audience,
        about: Option<Subject>,
        payload: String,
    },
    Token {
        name: String,
        token: Option<TokenInfo>,
    },
    SignedOut(String),
    #[serde(rename = "mail")]
    Deliveries,
    Gap,
    /// A session that has or had a turn, for the gateway that hosts it.
    Turn(Arc<Session>),
    StopTask(String),
}

impl PeerMessage {
    pub fn of(announcement: &Announcement) -> Self {
        match announcement {
            Announcement::Event(event) => Self::Event {
                name: event.name.to_owned(),
                audience: event.audience,
                about: event.about.clone(),
                payload: event.payload.to_string(),
            },
            Announcement::TokenChanged { name, token } => {
                Self::Token { name: name.clone(), token: token.clone() }
            }
            Announcement::SignedOut(id) => Self::SignedOut(id.clone()),
            Announcement::DeliveriesChanged => Self::Deliveries,
            Announcement::Gap => Self::Gap,
        }
    }

    /// `None` for what is meant for a worker and not for listeners.
    pub fn into_announcement(self) -> Option<Announcement> {
        Some(match self {
            Self::Event { name, audience, about, payload } => {
                let name = events::NAMES.iter().find(|known| **known == name)?;
                Announcement::Event(Published::new(name, audience, about, move || payload))
            }
            Self::Token { name, token } => Announcement::TokenChanged { name, token },
            Self::SignedOut(id) => Announcement::SignedOut(id),
            Self::Deliveries => Announcement::DeliveriesChanged,
            Self::Gap => Announcement::Gap,
            Self::Turn(_) | Self::StopTask(_) => return None,
        })
    }
}
