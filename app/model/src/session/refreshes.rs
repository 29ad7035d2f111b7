//! Requests for a fresh card, on their way to the agent.

use super::conversation::MAX_WAITING;
use super::{Session, TurnKind};
use crate::Millis;
use crate::wire::Error;

impl Session {
    /// The request is steered into the active run, gets a status turn as soon as none is active,
    /// or waits for an outside agent's next call.
    pub fn request_refresh(&mut self, id: String, now: Millis) -> Result<(), Error> {
        if self.conversation.refreshes.len() + self.conversation.relayed.len() >= MAX_WAITING {
            return Err(Error::temporary(format!("{MAX_WAITING} refreshes are waiting already")));
        }
        self.conversation.refreshes.push(id);
        self.start_next_turn(now);
        Ok(())
    }

    /// Whether an outside agent is at work that will call again.
    pub fn takes_requests(&self) -> bool {
        self.active_runs().any(|run| run.takes_requests)
    }

    /// Whether there is a request to pass on, which now counts as passed on.
    pub fn relay_refreshes(&mut self) -> bool {
        let waiting = std::mem::take(&mut self.conversation.refreshes);
        let is_asked = !waiting.is_empty();
        self.conversation.relayed.extend(waiting);
        is_asked
    }

    pub fn drop_unanswerable_refreshes(&mut self) {
        if !self.takes_requests() {
            self.settle_relayed_refreshes();
            if self.source.is_outside() {
                self.conversation.refreshes.clear();
            }
        }
    }

    pub(super) fn has_relayed_refresh(&self) -> bool {
        !self.conversation.relayed.is_empty()
    }

    pub(super) fn settle_relayed_refreshes(&mut self) {
        self.conversation.relayed.clear();
    }

    /// A refresh that was asked for before a clear would bring the card back.
    pub(super) fn drop_refreshes(&mut self) {
        self.conversation.refreshes.clear();
        self.settle_relayed_refreshes();
        self.conversation.turn.take_if(|turn| turn.kind == TurnKind::Status);
    }
}
