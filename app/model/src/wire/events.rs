//! Events, each declared once with its name and who may hear it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::access::Scope;
use crate::session::SessionRow;

pub trait Event: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;
    const AUDIENCE: Audience;
}

/// Who hears an event. One about a session also needs participation in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Everyone,
    Holders(Scope),
    /// Holders of the scope that called `sessions.subscribe`.
    Subscribers(Scope),
}

macro_rules! events {
    ($($name:literal, $payload:ty, $audience:expr;)*) => {
        $(impl Event for $payload {
            const NAME: &'static str = $name;
            const AUDIENCE: Audience = $audience;
        })*
        pub const NAMES: &[&str] = &[$($name),*];
    };
}

events! {
    "connect.challenge", Challenge, Audience::Everyone;
    "tick", Tick, Audience::Everyone;
    "shutdown", Shutdown, Audience::Everyone;
    "access.changed", AccessChanged, Audience::Everyone;
    "progressCard.changed", CardChanged, Audience::Holders(Scope::View);
    "sessions.changed", SessionChanged, Audience::Subscribers(Scope::View);
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Challenge {
    pub nonce: String,
    pub ts: Millis,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tick {
    pub ts: Millis,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Shutdown {
    pub reason: String,
}

/// The connection's token gained or lost sessions: read everything again.
#[derive(Debug, Serialize, Deserialize)]
pub struct AccessChanged {}

/// A hint to read the card again; `revision` is null for a clear.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardChanged {
    pub session_key: String,
    pub revision: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionChanged {
    pub session_key: String,
    pub reason: ChangeReason,
    #[serde(flatten)]
    pub row: SessionRow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeReason {
    Create,
    Update,
    Delete,
}
