//! Turns a change of a session into events for its participants, sent once it has committed.

use std::borrow::Cow;

use headway_model::chat::{Body, Prompt, StopReason};
use headway_model::session::{Ending, News, Outcome, Session, SessionRow};
use headway_model::wire::events::*;
use headway_model::wire::methods::REFRESH_PREFIX;
use headway_store::Tx;

use crate::Gateway;
use crate::events::{Announcement, Subject};

pub struct SessionEvents<'a> {
    gateway: &'a Gateway,
    tx: &'a mut Tx,
    session: &'a Session,
}

impl<'a> SessionEvents<'a> {
    pub fn new(gateway: &'a Gateway, tx: &'a mut Tx, session: &'a Session) -> Self {
        Self { gateway, tx, session }
    }

    pub fn event(&mut self, event: impl Event) {
        self.gateway
            .announce_after(self.tx, Announcement::event(Some(Subject::of(self.session)), event));
    }

    pub fn card(&mut self) {
        let revision = self.session.card().map(|card| card.revision);
        self.event(CardChanged { session_key: self.session.address.display_key(), revision });
    }

    pub(super) fn run_end(&mut self, run_id: &str, ending: &Ending) {
        let message = ending.reply.clone().unwrap_or(Body::assistant(
            String::new(),
            Vec::new(),
            StopReason::Stop,
        ));
        let state = match (ending.outcome.failure(), &message) {
            (Some(reason), _) => ChatState::Error { error_message: reason.to_owned() },
            (None, _) if ending.outcome == Outcome::Stopped => {
                ChatState::Aborted { message, stop_reason: "rpc".to_owned() }
            }
            (None, Body::Assistant { stop_reason: StopReason::Length, .. }) => {
                ChatState::Final { message, stop_reason: StopReason::Length }
            }
            (None, _) => ChatState::Final { message, stop_reason: StopReason::Stop },
        };
        let turn =
            self.gateway.live_turns.get(&self.session.address).filter(|turn| turn.id == run_id);
        let seq = turn.map_or(1, |turn| turn.last_event_seq());
        self.event(Chat {
            about: (&self.session.address).into(),
            run_id: run_id.to_owned(),
            seq,
            state,
        });
    }

    pub(super) fn changes(&mut self, before: Option<&Session>, news: &News) {
        let is_new_revision = self.session.revision() != before.map_or(0, Session::revision);
        if is_new_revision {
            self.card();
        }
        for message in &news.messages {
            self.event(MessageAdded {
                about: (&self.session.address).into(),
                message: message.clone(),
            });
        }
        let after = row(self.gateway, self.session);
        match before {
            None => self.row(ChangeReason::Create, after),
            Some(before)
                if is_new_revision
                    || before.row(self.gateway.config.cards.quiet_after) != after =>
            {
                self.row(ChangeReason::Update, after)
            }
            Some(_) => {}
        }
        self.turn_changes(before, news);
    }

    pub(super) fn deletion(&mut self, before: Option<&Session>, news: &News) {
        if self.session.revision() > 0 {
            self.card();
        }
        self.turn_changes(before, news);
        self.row(ChangeReason::Delete, row(self.gateway, self.session));
    }

    fn turn_changes(&mut self, before: Option<&Session>, news: &News) {
        let (old, new) = (before.iter().flat_map(|before| before.own_prompts()), self.session);
        for gone in old.filter(|old| new.own_prompts().all(|prompt| prompt.id != old.id)) {
            self.prompt(PromptAction::Resolved, gone.clone());
        }
        let is_known =
            |new: &Prompt| before.is_some_and(|it| it.own_prompts().any(|old| old == new));
        for prompt in new.own_prompts().filter(|prompt| !is_known(prompt)) {
            self.prompt(PromptAction::Requested, prompt.clone());
        }
        for run_id in before
            .into_iter()
            .flat_map(Session::in_flight)
            .filter(|id| id.starts_with(REFRESH_PREFIX))
        {
            if !self.session.is_in_flight(run_id) {
                self.event(RefreshEnded {
                    about: (&self.session.address).into(),
                    run_id: run_id.clone(),
                    revision: self.session.revision(),
                });
            }
        }
        for (run_id, ending) in news.ended_run.iter().chain(&news.settled_messages) {
            self.run_end(run_id, ending);
        }
        for conversation in news.ordered.iter().cloned() {
            self.event(Ordered { conversation });
        }
    }

    fn prompt(&mut self, action: PromptAction, prompt: Prompt) {
        match prompt.ask.is_approval() {
            true => self.event(ApprovalChanged(PromptChanged { action, prompt })),
            false => self.event(QuestionChanged(PromptChanged { action, prompt })),
        }
    }

    fn row(&mut self, reason: ChangeReason, row: SessionRow) {
        self.event(SessionChanged { session_key: self.session.address.display_key(), reason, row });
    }
}

/// A lease that has run out counts at once, whether or not that is stored yet.
pub fn row(gateway: &Gateway, session: &Session) -> SessionRow {
    let (now, mut session) = (gateway.clock.now(), Cow::Borrowed(session));
    if session.next_lease_end().is_some_and(|end| end <= now) {
        session.to_mut().expire_leases(now);
    }
    session.row(gateway.config.cards.quiet_after)
}

pub fn announce_unsaved(gateway: &Gateway, session: &Session) {
    let change = SessionChanged {
        session_key: session.address.display_key(),
        reason: ChangeReason::Update,
        row: row(gateway, session),
    };
    gateway.hub.announce(Announcement::event(Some(Subject::of(session)), change));
}
