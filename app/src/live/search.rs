//! The overview's filter, and what its search finds. That outlives the page, so Back has it at once.

use std::collections::HashSet;

use headway_model::SECOND;
use headway_model::address::Address;
use headway_model::viewer::filter::Filter;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::ListSessions;
use leptos::prelude::*;

use super::{Clock, Navigation, Preloaded, Query, Sessions};

/// Cards change, so an open search is made again this often.
const SEARCH_AGAIN: i64 = 3 * SECOND;

#[derive(Clone, Copy)]
pub struct Search {
    pub filter: Memo<Filter>,
    /// `None` while there is no search, or no answer yet.
    pub found: RwSignal<Option<HashSet<Address>>>,
    navigation: Navigation,
}

impl Search {
    pub(super) fn start() -> Self {
        let (navigation, sessions, clock) = (
            expect_context::<Navigation>(),
            expect_context::<Sessions>(),
            expect_context::<Clock>(),
        );
        let is_shown = Memo::new(move |_| navigation.route.get() == Route::Overview);
        let filter = Memo::new(move |last: Option<&Filter>| match is_shown.get() {
            true => Filter::parse(&navigation.query.read()),
            false => last.cloned().unwrap_or_default(),
        });
        let preloaded = expect_context::<Preloaded>().take(|page| &mut page.found);
        let found = RwSignal::new(preloaded.map(HashSet::from_iter));
        let round = Memo::new(move |_| clock.now() / SEARCH_AGAIN);
        let words = Memo::new(move |_| filter.read().words().map(str::to_owned));
        let answer = Query::new(None, move || {
            let words = words.get().filter(|_| is_shown.get())?;
            round.get();
            Some(ListSessions::searching(&words))
        });
        Effect::new(move || {
            if words.read().is_none() {
                found.set(None);
            } else if let Some(list) = answer.value.get() {
                found.set(Some(list.sessions.iter().map(|row| row.address.clone()).collect()));
                sessions.add_missing(list.sessions);
            }
        });
        Self { filter, found, navigation }
    }

    pub fn change(self, change: impl FnOnce(&mut Filter)) {
        let mut filter = self.filter.get_untracked();
        change(&mut filter);
        self.navigation.set_query(filter.query());
    }
}
