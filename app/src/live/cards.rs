//! The one store of cards behind every placement. Its rules are the model's `CardSlot`.

use std::collections::HashMap;
use std::time::Duration;

use headway_model::address::Address;
use headway_model::card::Card;
use headway_model::viewer::card_slot::{CardSlot, Ticket};
use headway_model::wire::Error;
use headway_model::wire::events::CardChanged;
use headway_model::wire::methods::{GetCard, PutCard};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Connection;
use super::browser::sleep;

const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Cards {
    slots: StoredValue<HashMap<Address, Watched>>,
    connection: Connection,
}

#[derive(Clone, Default)]
struct Watched {
    slot: ArcRwSignal<CardSlot>,
    watchers: usize,
}

impl Cards {
    pub(super) fn start(
        answers: Vec<(Address, Result<Option<Card>, Error>)>,
        connection: Connection,
    ) -> Self {
        let watched =
            |answer| Watched { slot: ArcRwSignal::new(CardSlot::answered(answer)), watchers: 0 };
        let slots =
            answers.into_iter().map(|(address, answer)| (address, watched(answer))).collect();
        let cards = Self { slots: StoredValue::new(slots), connection };
        connection.on(move |hint: CardChanged| {
            cards.read_watched(|address| address.display_key() == hint.session_key)
        });
        cards
    }

    /// The session's card, kept current for as long as the current owner lives.
    pub fn watch(self, address: &Address) -> ReadSignal<CardSlot> {
        let slot = self.with_entry(address, |watched| watched.slot.read_only());
        let address = address.clone();
        Effect::new(move || {
            if self.connection.is_ready() {
                self.with_entry(&address, |watched| watched.watchers += 1);
                self.read(&address);
                let address = address.clone();
                on_cleanup(move || self.with_entry(&address, |watched| watched.watchers -= 1));
            }
        });
        slot.into()
    }

    pub fn read(self, address: &Address) {
        let (slot, address) =
            (self.with_entry(address, |watched| watched.slot.clone()), address.clone());
        let mut next: Option<Ticket> = slot.write_untracked().hint();
        spawn_local(async move {
            let mut has_failed = false;
            while let Some(ticket) = next {
                let answer =
                    self.connection.call(GetCard::of(&address)).await.map(|answer| answer.card);
                has_failed = answer.as_ref().is_err_and(|error| error.retryable);
                next = slot.write().answer(ticket, answer);
            }
            if has_failed {
                sleep(RETRY_AFTER).await;
                self.read_watched(|watched| *watched == address);
            }
        });
    }

    /// False if `revision` is no longer the current one, which then stays.
    pub async fn clear(self, address: &Address, revision: i64) -> Result<bool, Error> {
        let slot = self.with_entry(address, |watched| watched.slot.clone());
        let ticket = slot.write_untracked().ticket();
        let kept = self.connection.call(PutCard::clearing(address, Some(revision))).await?.card;
        let has_cleared = kept.is_none();
        slot.write().answer(ticket, Ok(kept));
        Ok(has_cleared)
    }

    fn read_watched(self, is_meant: impl Fn(&Address) -> bool) {
        let is_wanted =
            |(address, watched): &(&Address, &Watched)| watched.watchers > 0 && is_meant(address);
        let wanted: Vec<_> = self
            .slots
            .read_value()
            .iter()
            .filter(is_wanted)
            .map(|(address, _)| address.clone())
            .collect();
        wanted.iter().for_each(|address| self.read(address));
    }

    fn with_entry<T>(self, address: &Address, use_entry: impl FnOnce(&mut Watched) -> T) -> T {
        use_entry(self.slots.write_value().entry(address.clone()).or_default())
    }
}
