//! The turns that this process is working on. They follow the store: a commit that gives a session
//! a turn starts one here, and a commit that takes it away, for whatever reason, ends it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use headway_model::address::Address;
use headway_model::chat::Body;
use headway_model::session::{Session, TurnKind};
use headway_model::wire::events::{Chat, ChatState, MessageAdded};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use crate::events::Published;

pub struct LiveTurns {
    live: Mutex<HashMap<Address, Arc<LiveTurn>>>,
    /// Bounded by the limit on concurrent runs.
    started: mpsc::UnboundedSender<Arc<LiveTurn>>,
}

pub struct LiveTurn {
    pub id: String,
    pub kind: TurnKind,
    /// The session when the turn began.
    pub opening: Arc<Session>,
    /// The session as last committed; `None` once the turn is over.
    pub session: watch::Sender<Option<Arc<Session>>>,
    /// Text that was streamed to readers and is not stored yet.
    pub unrecorded: Mutex<String>,
    events_sent: AtomicU64,
}

impl LiveTurns {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Arc<LiveTurn>>) {
        let (started, starts) = mpsc::unbounded_channel();
        (Self { live: Mutex::default(), started }, starts)
    }

    pub fn get(&self, address: &Address) -> Option<Arc<LiveTurn>> {
        self.live.lock().get(address).cloned()
    }

    /// What readers were shown of the reply of the session's turn, and is not stored yet.
    pub fn unrecorded(&self, session: &Session) -> String {
        let turn = self.get(&session.address).filter(|turn| turn.is_held_in(session));
        turn.map(|turn| turn.unrecorded.lock().clone()).unwrap_or_default()
    }

    /// Follows the reply of a turn that another gateway hosts.
    pub fn overhear(&self, event: &Published) {
        if let Some(chat) = event.decode::<Chat>()
            && let ChatState::Delta { message, .. } = chat.state
            && let Some(turn) = self.get(&chat.about.address).filter(|turn| turn.id == chat.run_id)
        {
            *turn.unrecorded.lock() = message.text();
            turn.events_sent.fetch_max(chat.seq, Ordering::Relaxed);
        } else if let Some(added) = event
            .decode::<MessageAdded>()
            .filter(|added| matches!(added.message.body, Body::Assistant { .. }))
            && let Some(turn) = self.get(&added.about.address)
        {
            turn.unrecorded.lock().clear();
        }
    }

    pub fn addresses(&self) -> Vec<Address> {
        self.live.lock().keys().cloned().collect()
    }

    /// For a session that turned out to be deleted.
    pub fn forget(&self, address: &Address) {
        self.live.lock().remove(address).inspect(|turn| drop(turn.session.send_replace(None)));
    }

    /// Takes note of a committed change. Only the turns of `host` start here; the others are
    /// followed, so that a stop or a takeover keeps what they have shown.
    pub fn observe(&self, session: Arc<Session>, host: i64) {
        let mut live = self.live.lock();
        if let Some(turn) = live.get(&session.address) {
            if turn.is_held_in(&session) {
                return drop(turn.session.send_replace(Some(session)));
            }
            turn.session.send_replace(None);
            live.remove(&session.address);
        }
        let Some(turn) = session.turn() else { return };
        let is_own = turn.host == Some(host);
        let turn = Arc::new(LiveTurn {
            id: turn.id.clone(),
            kind: turn.kind,
            opening: session.clone(),
            session: watch::Sender::new(Some(session.clone())),
            unrecorded: Mutex::default(),
            events_sent: AtomicU64::new(0),
        });
        live.insert(session.address.clone(), turn.clone());
        if is_own {
            _ = self.started.send(turn);
        }
    }
}

impl LiveTurn {
    pub fn is_held_in(&self, session: &Session) -> bool {
        session.session_id == self.opening.session_id
            && session.turn().is_some_and(|turn| turn.id == self.id)
    }

    /// For the event that ends it, which a write may make more than once.
    pub fn last_event_seq(&self) -> u64 {
        self.events_sent.load(Ordering::Relaxed) + 1
    }

    pub fn next_event_seq(&self) -> u64 {
        self.events_sent.fetch_add(1, Ordering::Relaxed) + 1
    }
}
