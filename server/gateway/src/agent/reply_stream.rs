//! Shows a reply to readers as the model writes it.

use std::time::{Duration, Instant};

use headway_model::chat::{Body, StopReason, policy};
use headway_model::session::TurnKind;
use headway_model::wire::events::{Chat, ChatState};
use headway_model::wire::json;
use headway_store::CheckedAddress;

use crate::Gateway;
use crate::events::{Announcement, PeerMessage, Subject};
use crate::runtime::live_turns::LiveTurn;

/// Every delta repeats the reply so far, so beyond this length they are sent less often.
const SHORT_REPLY_BYTES: usize = 2048;
const PACE: Duration = Duration::from_millis(80);

pub struct ReplyStream<'a> {
    gateway: &'a Gateway,
    turn: &'a LiveTurn,
    may_be_silence: bool,
    text: String,
    shown_bytes: usize,
    shown_at: Instant,
}

impl<'a> ReplyStream<'a> {
    /// After a self-check the reply may be `NO_REPLY`, of which not one letter is shown.
    pub fn start(gateway: &'a Gateway, turn: &'a LiveTurn, may_be_silence: bool) -> Self {
        let stream = Self {
            gateway,
            turn,
            may_be_silence,
            text: String::new(),
            shown_bytes: 0,
            shown_at: Instant::now(),
        };
        stream.publish(ChatState::Status { phase: "starting_model".to_owned() });
        stream
    }

    pub fn add(&mut self, text: &str) {
        self.text += text;
        if self.text.len() <= SHORT_REPLY_BYTES || self.shown_at.elapsed() >= PACE {
            self.show();
        }
    }

    fn show(&mut self) {
        let text = if self.may_be_silence {
            policy::before_possible_no_reply(&self.text)
        } else {
            &self.text
        };
        if text.trim().is_empty() || text.len() <= self.shown_bytes {
            return;
        }
        let (text, delta_text) = (text.to_owned(), text[self.shown_bytes..].to_owned());
        *self.turn.unrecorded.lock() += &delta_text;
        (self.shown_bytes, self.shown_at) = (text.len(), Instant::now());
        self.publish(ChatState::Delta {
            delta_text,
            message: Body::assistant(text, Vec::new(), StopReason::Incomplete),
        });
    }

    fn publish(&self, state: ChatState) {
        // The borrow keeps the end of the turn from being announced in between.
        if let Some(session) =
            self.turn.session.borrow().as_ref().filter(|_| self.turn.kind == TurnKind::Reply)
        {
            let event = Chat {
                about: (&session.address).into(),
                run_id: self.turn.id.clone(),
                seq: self.turn.next_event_seq(),
                state,
            };
            let announcement = Announcement::event(Some(Subject::of(session)), event);
            if self.gateway.store.is_shared() {
                // By its turn to commit, another gateway may have ended the run.
                let item = json::encode(&PeerMessage::of(&announcement));
                let (address, turn_id) = (CheckedAddress::of(session), self.turn.id.clone());
                drop(self.gateway.write(async move |_, tx| {
                    let stored = tx.session(&address).await?;
                    if stored.is_some_and(|it| it.turn().is_some_and(|turn| turn.id == turn_id)) {
                        tx.relay(item);
                    }
                    Ok(())
                }));
            }
            self.gateway.hub.announce(announcement);
        }
    }
}

impl Drop for ReplyStream<'_> {
    fn drop(&mut self) {
        self.show();
    }
}
