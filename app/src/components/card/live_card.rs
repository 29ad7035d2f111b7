//! One session's card and what is known of its work, kept current.

use headway_model::Millis;
use headway_model::address::Address;
use headway_model::card::Card;
use headway_model::session::{ProgressState, SessionRow};
use headway_model::viewer::card_slot::ReadStatus;
use leptos::prelude::*;

use crate::live::{Cards, Sessions};

#[derive(Clone, Copy)]
pub struct LiveCard {
    pub address: StoredValue<Address>,
    pub card: Memo<Option<Card>>,
    pub status: Memo<ReadStatus>,
    pub row: Memo<Option<SessionRow>>,
    /// Of the work on the card, which marks its current step.
    pub state: Memo<ProgressState>,
    /// The one that is said in words.
    pub session_state: Memo<ProgressState>,
}

impl LiveCard {
    pub fn watch(address: &Address) -> Self {
        let slot = expect_context::<Cards>().watch(address);
        let row = expect_context::<Sessions>().watch(address);
        let card = Memo::new(move |_| slot.read().card().cloned());
        let state = move |_: Option<&_>| {
            card.read().as_ref().map_or(ProgressState::Idle, |card| {
                ProgressState::of_shown(card, row.read().as_ref())
            })
        };
        Self {
            address: StoredValue::new(address.clone()),
            card,
            status: Memo::new(move |_| slot.read().status()),
            row,
            state: Memo::new(state),
            session_state: Memo::new(move |_| {
                ProgressState::beside(card.read().as_ref(), row.read().as_ref())
            }),
        }
    }

    pub fn read<T>(self, part: impl FnOnce(&Card) -> Option<T>) -> Option<T> {
        self.card.read().as_ref().and_then(part)
    }

    pub fn updated_at(self) -> Signal<Millis> {
        Signal::derive(move || self.read(|card| Some(card.updated_at)).unwrap_or_default())
    }

    pub fn can_message(self) -> bool {
        self.row.read().as_ref().is_some_and(|row| row.can_message)
    }

    /// Its work happens outside the gateway.
    pub fn is_outside(self) -> bool {
        self.row.read().as_ref().is_some_and(|row| row.source.is_outside())
    }
}

/// Tells a screen reader when the step changes, whether or not the card is open.
#[component]
pub fn StepAnnouncer(live: LiveCard) -> AnyView {
    let sentence = Memo::new(move |_| {
        live.read(|card| {
            let step = card.current_step().map(|step| format!(" Now: {}", step.step));
            Some(format!("{} steps completed.{}", card.count()?, step.unwrap_or_default()))
        })
    });
    // Empty at first: only a change is news.
    let announced = RwSignal::new(None);
    Effect::watch(
        move || sentence.get(),
        move |sentence, _, _| announced.set(sentence.clone()),
        false,
    );
    view! {
        <p class="visually-hidden" aria-live="polite" aria-atomic="true">
            {announced}
        </p>
    }
    .into_any()
}
