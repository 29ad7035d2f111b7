//! The page's state and the browser hooks that keep it current. On the server every hook is inert:
//! it answers from the snapshot, and its effects never run.

mod cards;
mod clock;
mod connection;
mod navigation;
mod query;
mod revisions;
mod sessions;
mod socket;

pub use cards::Cards;
pub use clock::Clock;
pub use connection::{Connection, Status};
use headway_model::card::Revision;
use leptos::prelude::*;
pub use navigation::Navigation;
pub use query::Query;
pub use revisions::Revisions;
pub use sessions::{Row, Sessions};

use crate::Snapshot;

/// Parts of the snapshot that only the first page shows, and takes.
#[derive(Clone, Copy)]
pub struct Preloaded {
    pub revisions: StoredValue<Option<Vec<Revision>>>,
}

pub fn provide(snapshot: Snapshot) {
    let clock = Clock::start(snapshot.now);
    let connection = Connection::start(snapshot.viewer, clock);
    provide_context(clock);
    provide_context(connection);
    provide_context(Navigation::start(snapshot.route, connection));
    provide_context(Sessions::start(snapshot.sessions, connection, clock));
    provide_context(Cards::start(snapshot.cards, connection));
    provide_context(Preloaded { revisions: StoredValue::new(snapshot.revisions) });
}

/// Listens on `window` for as long as the current owner lives.
pub fn on_window<E>(event: E, handler: impl Fn(E::EventType) + Clone + 'static)
where
    E: leptos::ev::EventDescriptor + Clone + 'static,
    E::EventType: wasm_bindgen::JsCast,
{
    Effect::new(move || {
        let listener = window_event_listener(event.clone(), handler.clone());
        on_cleanup(move || listener.remove());
    });
}
