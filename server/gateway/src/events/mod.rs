//! Announces committed changes to every connection.

mod peer_message;

use std::sync::{Arc, LazyLock, OnceLock};

use headway_model::address::Address;
use headway_model::session::Session;
use headway_model::wire::events::{Audience, Event, SessionChanged};
use headway_model::wire::json;
use headway_model::wire::methods::TokenInfo;
use tokio::sync::broadcast;

pub use self::peer_message::PeerMessage;

/// Listeners take each announcement at once, also while their reader stalls. One that still falls
/// this many behind has to read everything again.
const BACKLOG: usize = 8192;

#[derive(Clone)]
pub struct Hub(broadcast::Sender<Arc<Announcement>>);

pub enum Announcement {
    Event(Published),
    /// `token` is `None` once it is revoked.
    TokenChanged {
        name: String,
        token: Option<TokenInfo>,
    },
    /// The sign-in with this id has ended.
    SignedOut(String),
    /// There is a new draft or outgoing message.
    DeliveriesChanged,
    /// Events were missed, so everyone has to read again.
    Gap,
}

pub struct Published {
    pub name: &'static str,
    pub audience: Audience,
    /// Who participates in the session that the event is about.
    pub about: Option<Subject>,
    /// Encoded by the first connection that hears it, and never if none does.
    pub payload: LazyLock<Arc<str>, Box<dyn FnOnce() -> Arc<str> + Send>>,
    payload_for_viewers: OnceLock<Option<Arc<str>>>,
}

/// What decides participation in a session.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Subject {
    pub display_key: String,
    pub parent_key: Option<String>,
}

impl Subject {
    pub fn of(session: &Session) -> Self {
        Self {
            display_key: session.address.display_key(),
            parent_key: session.parent.as_ref().map(Address::display_key),
        }
    }

    /// A session that does not exist, or whose parent is not known yet.
    pub fn at(address: &Address) -> Self {
        Self { display_key: address.display_key(), parent_key: None }
    }

    /// The owner of a flow or task.
    pub fn owner(owner_key: &str) -> Self {
        Self { display_key: owner_key.to_owned(), parent_key: None }
    }
}

impl Published {
    fn new(
        name: &'static str,
        audience: Audience,
        about: Option<Subject>,
        encode: impl FnOnce() -> String + Send + 'static,
    ) -> Self {
        let payload = LazyLock::new(Box::new(|| encode().into()) as Box<_>);
        Self { name, audience, about, payload, payload_for_viewers: OnceLock::new() }
    }

    /// The payload for a `view` token. `None` for a row that cannot be read, and so not be trimmed.
    pub fn for_viewers(&self) -> Option<&Arc<str>> {
        if self.name != SessionChanged::NAME {
            return Some(&self.payload);
        }
        let trim = || {
            let change: SessionChanged = self.decode()?;
            Some(json::encode(&SessionChanged { row: change.row.for_viewers(), ..change }).into())
        };
        self.payload_for_viewers.get_or_init(trim).as_ref()
    }

    /// `None` for another kind of event.
    pub fn decode<E: Event>(&self) -> Option<E> {
        (self.name == E::NAME).then(|| serde_json::from_str(&self.payload).ok())?
    }
}

impl Announcement {
    pub fn event<E: Event>(about: Option<Subject>, event: E) -> Self {
        Self::Event(Published::new(E::NAME, E::AUDIENCE, about, move || json::encode(&event)))
    }
}

impl Hub {
    pub fn new() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }

    pub fn announce(&self, announcement: Announcement) {
        // An error only means that nobody is connected.
        _ = self.0.send(Arc::new(announcement));
    }

    /// The announcements that some listener has yet to take.
    pub fn backlog(&self) -> usize {
        self.0.len()
    }

    pub fn listen(&self) -> broadcast::Receiver<Arc<Announcement>> {
        self.0.subscribe()
    }
}
