//! What the user has chosen or typed in each session's chat. A reload keeps only the typed text.

use std::collections::HashMap;

use headway_model::address::Address;
use headway_model::card::Card;
use headway_model::viewer::card_choice::{CardChoice, Opening};
use headway_model::viewer::refresh::Refresh;
use headway_model::wire::events::RefreshEnded;
use headway_model::wire::methods::RefreshCard;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::browser::{random_id, storage};
use super::{Clock, Connection};

#[derive(Clone, Copy)]
pub struct Panes {
    by_session: StoredValue<HashMap<Address, Pane>>,
    /// Outlives every page, and so do the signals made under it.
    owner: StoredValue<Owner>,
}

#[derive(Clone, Copy, Default)]
pub struct Pane {
    pub unsent: RwSignal<String>,
    pub refresh: RwSignal<Option<Refresh>>,
    choice: RwSignal<Option<CardChoice>>,
}

/// The choice for the card on show.
#[derive(Clone, Copy)]
pub struct Choice {
    current: Memo<Option<CardChoice>>,
    kept: RwSignal<Option<CardChoice>>,
}

impl Panes {
    pub(super) fn start(connection: Connection) -> Self {
        let panes =
            Self { by_session: StoredValue::default(), owner: StoredValue::new(Owner::new()) };
        connection.on(move |ended: RefreshEnded| {
            let pane = panes.by_session.read_value().get(&ended.about.address).copied();
            pane.inspect(|pane| {
                pane.with_refresh(|refresh| refresh.turn_ended(&ended.run_id, ended.revision))
            });
        });
        panes
    }

    pub fn of(self, address: &Address) -> Pane {
        let unsent = || storage::draft(&address.display_key(), String::new());
        let new = || Pane { unsent: unsent(), ..Pane::default() };
        *self
            .by_session
            .write_value()
            .entry(address.clone())
            .or_insert_with(|| self.owner.read_value().with(new))
    }
}

impl Pane {
    /// `opens_by_default` is asked when a new card is first shown in the browser.
    pub fn choice(
        self,
        card: Memo<Option<Card>>,
        opens_by_default: impl Fn() -> bool + Copy + Send + Sync + 'static,
    ) -> Choice {
        let (kept, is_in_browser) = (self.choice, expect_context::<Clock>().is_in_browser);
        let current = Memo::new(move |_| {
            let default = Opening::when(!is_in_browser.get() || opens_by_default());
            Some(CardChoice::for_card(kept.get(), card.read().as_ref()?.lifetime(), default))
        });
        // Kept at first sight, so that a later change of preference or window leaves this card alone.
        Effect::new(move || {
            if let Some(choice) = current
                .get()
                .filter(|choice| is_in_browser.get() && kept.get_untracked() != Some(*choice))
            {
                kept.set(Some(choice));
            }
        });
        Choice { current, kept }
    }

    pub fn ask_for_refresh(
        self,
        connection: Connection,
        address: Address,
        card: Card,
        clock: Clock,
    ) {
        spawn_local(async move {
            // A retry may learn only now that the earlier request has ended; then a new one follows.
            for _ in 0..2 {
                let asked = Refresh::ask(
                    self.refresh.read_untracked().as_ref(),
                    &card,
                    random_id(),
                    untrack(|| clock.now()),
                );
                let params = RefreshCard {
                    session_key: address.key().to_owned(),
                    agent_id: address.agent_param(),
                    idempotency_key: asked.key.clone(),
                };
                self.refresh.set(Some(asked));
                match connection.call(params).await {
                    Ok(accepted) => {
                        return self.with_refresh(|refresh| {
                            refresh.accepted(accepted.run_id, accepted.revision)
                        });
                    }
                    Err(error) => self.with_refresh(|refresh| refresh.failed(error)),
                }
                if !self.refresh.read_untracked().as_ref().is_some_and(Refresh::has_ended) {
                    return;
                }
            }
        });
    }

    fn with_refresh(self, change: impl FnOnce(&mut Refresh)) {
        self.refresh.write().as_mut().map(change);
    }
}

impl Choice {
    pub fn opening(self) -> Opening {
        self.current.get().map_or(Opening::Closed, |choice| choice.opening)
    }

    /// There is a card, and it is not dismissed.
    pub fn is_shown(self) -> bool {
        self.current.get().is_some_and(|choice| !choice.is_dismissed)
    }

    pub fn change(self, change: impl FnOnce(&mut CardChoice)) {
        if let Some(mut choice) = self.current.get_untracked() {
            change(&mut choice);
            self.kept.set(Some(choice));
        }
    }
}
