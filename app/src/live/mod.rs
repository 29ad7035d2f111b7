//! The page's state and the hooks that keep it current. On the server every hook is inert: it
//! answers from the snapshot, and its effects never run.

pub mod browser;
mod cards;
mod click_guard;
mod clock;
mod connection;
mod conversation;
mod flows;
mod following;
mod navigation;
mod notices;
mod pane;
mod preferences;
pub mod push;
mod query;
mod requests;
mod revisions;
mod search;
mod seen;
mod sessions;
mod spots;

pub use cards::Cards;
pub use click_guard::ClickGuard;
pub use clock::Clock;
pub use connection::{Connection, Status};
pub use conversation::Conversation;
pub use flows::watch_flows;
pub use following::{Following, Scroll};
use leptos::prelude::*;
pub use navigation::Navigation;
pub use notices::{Notices, Toast, ask_to_notify};
pub use pane::{Choice, Panes};
pub use preferences::{Preferences, Theme};
pub use query::Query;
pub use requests::watch_requests;
pub use revisions::Revisions;
pub use search::Search;
pub use seen::Seen;
pub use sessions::{Row, Sessions};

use crate::{PageData, Snapshot};

/// The part of the snapshot that only the first page shows, and takes.
#[derive(Clone, Copy)]
pub struct Preloaded(StoredValue<PageData>);

impl Preloaded {
    pub fn take<T>(self, part: impl FnOnce(&mut PageData) -> &mut Option<T>) -> Option<T> {
        part(&mut self.0.write_value()).take()
    }
}

/// `token` is for a page that keeps it in memory; any other connects with its cookie.
pub fn provide(snapshot: Snapshot, token: Option<String>) {
    // First, so that its effect has read the stored values before any other effect looks.
    provide_context(Preferences::start());
    let clock = Clock::start(snapshot.now);
    let connection = Connection::start(snapshot.viewer, token, clock);
    provide_context(clock);
    provide_context(connection);
    provide_context(Navigation::start(snapshot.route, snapshot.query, connection));
    provide_context(Sessions::start(snapshot.sessions, connection, clock));
    provide_context(Cards::start(snapshot.cards, connection));
    provide_context(Panes::start(connection));
    provide_context(Seen::start(snapshot.now));
    provide_context(Notices::default());
    provide_context(ClickGuard::start());
    provide_context(Preloaded(StoredValue::new(snapshot.page)));
    provide_context(Search::start());
}
