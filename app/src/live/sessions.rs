//! The rows of the sessions that the viewer participates in. Each row is its own signal, so one
//! update repaints one row.

use std::collections::HashMap;
use std::time::Duration;

use headway_model::MINUTE;
use headway_model::address::Address;
use headway_model::session::SessionRow;
use headway_model::viewer::order::{Group, Place};
use headway_model::wire::Error;
use headway_model::wire::events::{ChangeReason, SessionChanged};
use headway_model::wire::methods::{ListSessions, SessionList};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::browser::{keep_focus_on_row, sleep};
use super::{Clock, Connection, Preferences, notices};

const RETRY_AFTER: Duration = Duration::from_secs(3);

pub type Row = ArcRwSignal<SessionRow>;

#[derive(Clone, Copy)]
pub struct Sessions {
    /// Every row in display order, with its group.
    pub ordered: Memo<Vec<(Group, Row)>>,
    /// False until a list has been read.
    pub is_known: RwSignal<bool>,
    /// The gateway has older sessions than one list holds.
    pub has_more: RwSignal<bool>,
    /// Notifies when a row comes, goes or changes its place.
    rows: RwSignal<HashMap<Address, Row>>,
    /// Changes heard while a list is on its way; they may be newer than that list.
    heard_meanwhile: StoredValue<Option<Vec<SessionChanged>>>,
    lists_asked: StoredValue<u64>,
    clock: Clock,
}

impl Sessions {
    pub(super) fn start(
        initial: Option<Vec<SessionRow>>,
        connection: Connection,
        clock: Clock,
    ) -> Self {
        let is_known = RwSignal::new(initial.is_some());
        let rows = initial.into_iter().flatten().map(|row| (row.address.clone(), Row::new(row)));
        let rows = RwSignal::new(rows.collect::<HashMap<_, _>>());
        let minute = Memo::new(move |_| clock.now() / MINUTE);
        let ordered = Memo::new(move |_| {
            minute.get();
            let (now, rows) = (untrack(|| clock.now()), rows.read());
            let mut placed: Vec<_> = rows
                .iter()
                .map(|(address, row)| (Place::of(&row.read_untracked(), now), address, row))
                .collect();
            placed.sort_unstable_by_key(|(place, address, _)| (*place, *address));
            placed.into_iter().map(|(place, _, row)| (place.0, row.clone())).collect()
        });
        let sessions = Self {
            ordered,
            is_known,
            has_more: RwSignal::new(false),
            rows,
            heard_meanwhile: StoredValue::new(None),
            lists_asked: StoredValue::new(0),
            clock,
        };
        let preferences = Preferences::signal();
        connection.on(move |change: SessionChanged| {
            let state_before = sessions
                .rows
                .read_untracked()
                .get(&change.row.address)
                .map(|row| row.read_untracked().progress_state);
            if preferences.read_untracked().notifies
                && state_before != Some(change.row.progress_state)
                && change.row.spawned_by.is_none()
            {
                notices::notify_of(&change.row);
            }
            if let Some(heard) = &mut *sessions.heard_meanwhile.write_value() {
                heard.push(change.clone());
            }
            sessions.apply(change);
        });
        Effect::new(move || {
            if connection.is_ready() {
                spawn_local(sessions.load(connection));
            }
        });
        sessions
    }

    /// One session's row, also if it is older than those that the list holds.
    pub fn watch(self, address: &Address) -> Memo<Option<SessionRow>> {
        let (wanted, address) = (address.clone(), address.clone());
        let row = Memo::new(move |_| self.rows.read().get(&address).map(Get::get));
        let is_beyond_list = Memo::new(move |_| self.has_more.get() && row.read().is_none());
        let connection = expect_context::<Connection>();
        Effect::new(move || {
            let params = ListSessions::only(&wanted);
            if is_beyond_list.get() && connection.is_ready() {
                spawn_local(async move {
                    connection
                        .call(params)
                        .await
                        .into_iter()
                        .for_each(|list| self.add_missing(list.sessions))
                });
            }
        });
        row
    }

    pub fn name_of(self, address: &Address) -> String {
        self.rows
            .read()
            .get(address)
            .map_or_else(|| address.name().to_owned(), |row| row.read().display_name.clone())
    }

    /// Takes in rows that a search found beyond the list.
    pub fn add_missing(self, found: Vec<SessionRow>) {
        let missing: Vec<_> = found
            .into_iter()
            .filter(|row| !self.rows.read_untracked().contains_key(&row.address))
            .collect();
        missing.into_iter().for_each(|row| self.upsert(row));
    }

    async fn load(self, connection: Connection) {
        *self.lists_asked.write_value() += 1;
        let number = self.lists_asked.get_value();
        while self.lists_asked.get_value() == number {
            self.heard_meanwhile.set_value(Some(Vec::new()));
            let answer = list(connection).await;
            if self.lists_asked.get_value() != number {
                return;
            }
            let heard = self.heard_meanwhile.write_value().take();
            let Ok(list) = answer else {
                sleep(RETRY_AFTER).await;
                continue;
            };
            let listed: std::collections::HashSet<_> =
                list.sessions.iter().map(|row| &row.address).collect();
            self.rows.write().retain(|address, _| listed.contains(address));
            list.sessions.into_iter().for_each(|row| self.upsert(row));
            heard.into_iter().flatten().for_each(|change| self.apply(change));
            self.has_more.set(list.has_more);
            return self.is_known.set(true);
        }
    }

    fn apply(self, change: SessionChanged) {
        match change.reason {
            ChangeReason::Delete => drop(self.rows.write().remove(&change.row.address)),
            ChangeReason::Create | ChangeReason::Update => self.upsert(change.row),
        }
    }

    fn upsert(self, row: SessionRow) {
        let Some(shown) = self.rows.read_untracked().get(&row.address).cloned() else {
            return drop(self.rows.write().insert(row.address.clone(), Row::new(row)));
        };
        let now = untrack(|| self.clock.now());
        let has_moved = Place::of(&shown.read_untracked(), now) != Place::of(&row, now);
        if *shown.read_untracked() != row {
            shown.set(row);
        }
        if has_moved {
            keep_focus_on_row();
            self.rows.notify();
        }
    }
}

/// The latest, and all that want attention however old they are.
async fn list(connection: Connection) -> Result<SessionList, Error> {
    let mut list = connection.call(ListSessions::most()).await?;
    if list.has_more {
        list.sessions.extend(connection.call(ListSessions::wanting_attention()).await?.sessions);
    }
    Ok(list)
}
