//! A card's history, kept current by reading only what is new.

use headway_model::address::Address;
use headway_model::card::{Card, Revision};
use headway_model::viewer::timeline::merge;
use headway_model::wire::methods::{CardHistory, GetCardHistory, MAX_HISTORY_PAGE};
use leptos::prelude::*;

use super::{Preloaded, Query};

/// Asked for beyond the known gap, for writes that land while the request travels.
const SLACK: i64 = 3;

#[derive(Clone, Copy)]
pub struct Revisions {
    /// Newest first.
    pub all: RwSignal<Vec<Revision>>,
    pub latest_read: Query<CardHistory>,
}

impl Revisions {
    pub fn watch(address: Address, card: Memo<Option<Card>>) -> Self {
        let preloaded = expect_context::<Preloaded>().take(|page| &mut page.revisions);
        let all = RwSignal::new(preloaded.clone().unwrap_or_default());
        let (is_whole, is_reading_whole) = (StoredValue::new(false), StoredValue::new(false));
        let latest_read =
            Query::new(preloaded.map(|revisions| CardHistory { revisions }), move || {
                let newest_held = all.read_untracked().first().map_or(0, Revision::number);
                let gap = card.read().as_ref().map_or(1, |card| card.revision - newest_held);
                is_reading_whole.set_value(!is_whole.get_value());
                let limit =
                    is_whole.get_value().then(|| (gap.max(0) + SLACK).min(MAX_HISTORY_PAGE));
                Some(GetCardHistory { limit, ..GetCardHistory::of(&address) })
            });
        let take = move |answer: &Option<CardHistory>| {
            let newest = answer.clone().map(|history| history.revisions).unwrap_or_default();
            let is_everything = is_reading_whole.get_value()
                || newest.last().is_none_or(|oldest| oldest.number() == 1);
            let merged =
                if is_everything { Some(newest) } else { merge(newest, &all.read_untracked()) };
            is_whole.set_value(merged.is_some());
            match merged {
                Some(merged) => {
                    all.set(merged.into_iter().take(MAX_HISTORY_PAGE as usize).collect())
                }
                None => latest_read.read_again(),
            }
        };
        Effect::watch(move || latest_read.value.get(), move |answer, _, _| take(answer), false);
        Self { all, latest_read }
    }
}
