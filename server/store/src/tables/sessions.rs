//! Sessions, each stored whole with its card and runs.

use std::sync::Arc;

use headway_model::Millis;
use headway_model::access::SessionPatterns;
use headway_model::address::Address;
use headway_model::session::Session;
use headway_model::wire::{Error, json};

use super::session_index::{private_text, search_text};
use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::records;
use crate::engine::statement::{Argument, Statement, arguments, escape_like};
use crate::{CheckedAddress, Store, Tx};

const CACHED_SESSIONS: usize = 1024;

/// Committed sessions, and the knowledge that one does not exist.
pub type SessionCache = quick_cache::sync::Cache<Address, Option<Arc<Session>>>;

pub fn new_cache() -> SessionCache {
    SessionCache::new(CACHED_SESSIONS)
}

#[derive(Default)]
pub struct SessionFilter<'a> {
    pub patterns: Option<&'a SessionPatterns>,
    pub agent_id: Option<&'a str>,
    pub address: Option<&'a CheckedAddress>,
    /// Each of its words is looked for in what a row or a card shows, in any letter case.
    pub search: Option<&'a str>,
    /// Looks in the title, the last reply and what is asked too.
    pub searches_private_text: bool,
    pub unchanged_since: Option<Millis>,
    pub wants_attention: bool,
}

impl Store {
    pub async fn session(&self, address: &CheckedAddress) -> Result<Option<Arc<Session>>, Error> {
        let address: &Address = address;
        let load = || Box::pin(async { self.record(by_address(address)).await });
        match &self.cache {
            // A commit that lands during the load takes the entry's place, and this load is not kept.
            Some(cache) => cache.get_or_insert_async(address, async { load().await }).await,
            None => load().await,
        }
    }

    /// Most recently changed first. One that cannot be read keeps its place, as `None`.
    pub async fn sessions(
        &self,
        filter: &SessionFilter<'_>,
        limit: i64,
        offset: i64,
    ) -> Result<Vec<Option<Session>>, Error> {
        let order = "ORDER BY updated_at DESC, session_key, agent_id LIMIT $1 OFFSET $2";
        let select = self.narrowed(filter.select("record"), filter.search).await?;
        let rows = self.rows(select.push(order, arguments![limit, offset])).await?;
        Ok(rows.iter().map(|row| records::decode(row).ok()).collect())
    }

    pub async fn count_sessions(&self, filter: &SessionFilter<'_>) -> Result<i64, Error> {
        let count = match filter {
            SessionFilter {
                patterns: None,
                agent_id: None,
                address: None,
                search: None,
                unchanged_since: None,
                wants_attention: false,
                ..
            } => Statement::new("SELECT total FROM session_count", []),
            _ => self.narrowed(filter.select("COUNT(*)"), filter.search).await?,
        };
        Ok(self.column(count).await?.pop().unwrap_or(0))
    }

    /// The sessions in which a hosted agent has a turn.
    pub async fn sessions_with_turn(&self) -> Result<Vec<Session>, Error> {
        self.records(Statement::new("SELECT record FROM sessions WHERE turn_id IS NOT NULL", []))
            .await
    }

    /// Those that may have a question or an approval of their own open.
    pub async fn sessions_that_ask(&self) -> Result<Vec<Session>, Error> {
        let sql = "SELECT record FROM sessions WHERE turn_id IS NOT NULL
                   UNION ALL SELECT record FROM sessions WHERE is_asking IS NOT NULL AND turn_id IS NULL";
        self.records(Statement::new(sql, [])).await
    }

    /// The sessions whose run leases end soonest.
    pub async fn sessions_by_lease(&self, limit: i64) -> Result<Vec<Session>, Error> {
        let sql =
            "SELECT record FROM sessions WHERE lease_end IS NOT NULL ORDER BY lease_end LIMIT $1";
        self.records(Statement::new(sql, arguments![limit])).await
    }
}

impl Tx {
    pub async fn session(&mut self, address: &CheckedAddress) -> DbResult<Option<Arc<Session>>> {
        let address: &Address = address;
        let changed = self.latest_change(address).cloned();
        match changed.or_else(|| self.cache.as_ref()?.get(address)) {
            Some(session) => Ok(session),
            None => Ok(self.record(by_address(address)).await?),
        }
    }

    /// Whether this batch has saved the session since `loaded` was read.
    pub fn is_outdated(&self, loaded: &Arc<Session>) -> bool {
        self.latest_change(&loaded.address)
            .is_some_and(|saved| !saved.as_ref().is_some_and(|it| Arc::ptr_eq(it, loaded)))
    }

    /// What this batch last made of a session, which is `None` after a delete.
    fn latest_change(&self, address: &Address) -> Option<&Option<Arc<Session>>> {
        self.changed.iter().rfind(|(changed, _)| changed == address).map(|(_, session)| session)
    }

    pub async fn count_turns(&mut self) -> DbResult<i64> {
        let count = Statement::new("SELECT COUNT(*) FROM sessions WHERE turn_id IS NOT NULL", []);
        self.count(count).await
    }

    pub fn save_session(&mut self, session: Arc<Session>) {
        self.change_under(Lock::session(&session.address),
            "INSERT INTO sessions (session_key, agent_id, display_key, updated_at, lease_end, search_text, record, turn_id, parent_key, private_text, is_asking, attention)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
             ON CONFLICT (session_key, agent_id)
             DO UPDATE SET updated_at = $4, lease_end = $5, search_text = $6, record = $7, turn_id = $8, private_text = $10, is_asking = $11, attention = $12",
            [
                session.address.key().into(),
                session.address.agent_id().into(),
                session.address.display_key().into(),
                session.updated_at.into(),
                Argument::Number(session.next_lease_end()),
                search_text(&session).into(),
                json::encode(&session).into(),
                Argument::Text(session.turn().map(|turn| turn.id.clone())),
                Argument::Text(session.parent.as_ref().map(Address::display_key)),
                Argument::Text(private_text(&session)),
                Argument::Number(session.own_prompts().next().map(|_| 1)),
                session.wants_attention().into(),
            ],
        );
        self.changed.push((session.address.clone(), Some(session)));
    }

    /// Deletes the session with everything that belongs to it.
    pub fn delete_session(&mut self, session: &Session) {
        let address = &session.address;
        let key = arguments![address.key(), address.agent_id()];
        let sql = "DELETE FROM sessions WHERE session_key = $1 AND agent_id = $2";
        self.change_under(Lock::session(address), sql, key.clone());
        self.change("UPDATE drafts SET is_ended = 1 WHERE session_key = $1 AND agent_id = $2", key);
        for sql in [
            "DELETE FROM card_revisions WHERE session_id = $1",
            "DELETE FROM messages WHERE session_id = $1",
            "DELETE FROM thoughts WHERE session_id = $1",
            "DELETE FROM requests WHERE session_id = $1",
            "DELETE FROM job_results WHERE session_id = $1",
            "DELETE FROM boards WHERE session_id = $1",
        ] {
            self.change_under(Lock::session(address), sql, [session.session_id.as_str().into()]);
        }
        self.changed.push((address.clone(), None));
    }
}

fn by_address(address: &Address) -> Statement {
    Statement::new(
        "SELECT record FROM sessions WHERE session_key = $1 AND agent_id = $2",
        arguments![address.key(), address.agent_id()],
    )
    .under([Lock::session(address)])
}

impl SessionFilter<'_> {
    fn select(&self, what: &str) -> Statement {
        let test = match self.searches_private_text {
            true => r"(search_text LIKE $1 ESCAPE '\' OR private_text LIKE $1 ESCAPE '\')",
            false => r"search_text LIKE $1 ESCAPE '\'",
        };
        let rows = if self.wants_attention { "attention = 1" } else { "1 = 1" };
        let search = self.search.unwrap_or_default().to_lowercase();
        let with_word = |statement: Statement, word: &str| {
            // The texts leave out how a key starts, since every session would match that.
            let test =
                if word.starts_with("agent:") { r"display_key LIKE $1 ESCAPE '\'" } else { test };
            statement.and(test, Some(format!("%{}%", escape_like(word))))
        };
        let all = Statement::new(format!("SELECT {what} FROM sessions WHERE {rows}"), []);
        (search.split_whitespace().fold(all, with_word))
            .and("agent_id = $1", self.address.map(|address| address.agent_id()).or(self.agent_id))
            .and("session_key = $1", self.address.map(|address| address.key()))
            .and("updated_at < $1", self.unchanged_since)
            .and_matching(&["display_key", "parent_key"], self.patterns)
    }
}
