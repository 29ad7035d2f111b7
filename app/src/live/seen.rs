//! Which sessions have changed since this browser last showed them.

use std::collections::BTreeMap;

use headway_model::Millis;
use headway_model::session::SessionRow;
use leptos::ev;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::browser::on_window;
use super::browser::storage::stored;

const MAX_REMEMBERED: usize = 1000;

#[derive(Clone, Copy)]
pub struct Seen(RwSignal<Record>);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// Changes up to this time count as seen: at first, all from before this browser's first visit.
    all_until: Option<Millis>,
    by_session_id: BTreeMap<String, Millis>,
}

impl Seen {
    pub(super) fn start(now: Millis) -> Self {
        let record = stored::<Record>("headway.seen");
        Effect::new(move || {
            if record.read().all_until.is_none() {
                record.write().all_until = Some(now);
            }
        });
        Self(record)
    }

    pub fn is_unseen(self, row: &SessionRow) -> bool {
        let record = self.0.read();
        record.all_until.is_some_and(|until| {
            row.updated_at
                > until.max(record.by_session_id.get(&row.session_id).copied().unwrap_or(0))
        })
    }

    /// Counts the row's changes as seen while the current owner lives and the tab is in view.
    pub fn mark_while_shown(self, row: Memo<Option<SessionRow>>) {
        let came_into_view = Trigger::new();
        on_window(ev::Custom::<ev::Event>::new("visibilitychange"), move |_| {
            came_into_view.notify()
        });
        Effect::new(move || {
            came_into_view.track();
            let Some(row) = row.get().filter(|row| !document().hidden() && self.is_unseen(row))
            else {
                return;
            };
            let Record { all_until, by_session_id } = &mut *self.0.write();
            by_session_id.insert(row.session_id, row.updated_at);
            if by_session_id.len() > MAX_REMEMBERED {
                *all_until = by_session_id.values().min().copied().max(*all_until);
                by_session_id.retain(|_, shown| Some(*shown) > *all_until);
            }
        });
    }
}
