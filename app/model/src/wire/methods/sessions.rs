//! Sessions.

use serde_json::{Map, Value};

use super::{params, results};
use crate::Millis;
use crate::address::Address;
use crate::session::SessionRow;

pub const MAX_SESSIONS_PER_PAGE: i64 = 2000;

params! {
    #[derive(Default)]
    ListSessions { ; limit: i64, offset: i64, agent_id: String, search: String, key: String,
        /// Only those that need their user, have failed or work, and are not archived.
        attention: bool
    }

    /// With `archived` false it brings them back.
    ArchiveSessions { sessions: Vec<SessionRef>, archived: bool }

    SessionRef { key: String; agent_id: String }

    Subscribe {}

    #[derive(Default)]
    CreateSession { ; key: String, agent_id: String, label: String }

    /// A blank label removes it.
    PatchSession { key: String, label: String; agent_id: String }

    ResetSession { key: String; agent_id: String, reason: ResetReason, expected_session_id: String }

    DeleteSession { key: String; agent_id: String }

    PruneSessions { older_than_ms: Millis; dry_run: bool }

    GetDiff { key: String; agent_id: String }

    GetOutput { key: String; agent_id: String }
}

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResetReason {
    New,
    Reset,
}

results! {
    SessionList {
        ts: Millis, count: usize, total_count: i64, has_more: bool, next_offset: Option<i64>,
        defaults: Map<String, Value>, sessions: Vec<SessionRow>
    }

    /// How many it changed.
    ArchivedSessions { count: usize }

    Subscribed { subscribed: bool }

    CreatedSession {
        ok: bool, key: String, session_id: String, entry: SessionRow, run_started: bool
    }

    SessionEntry { ok: bool, key: String, entry: SessionRow }

    DeletedSession { ok: bool, key: String, deleted: bool, archived: Vec<String> }

    /// `keys` has the first thousand.
    PrunedSessions { count: usize, keys: Vec<String>, dry_run: bool }
}

impl From<&Address> for SessionRef {
    fn from(address: &Address) -> Self {
        Self { key: address.key().to_owned(), agent_id: address.agent_param() }
    }
}

impl ListSessions {
    pub fn wanting_attention() -> Self {
        Self { attention: Some(true), ..Self::most() }
    }

    pub fn searching(words: &str) -> Self {
        Self { search: Some(words.to_owned()), ..Self::most() }
    }

    /// As many as one page holds, most recently changed first.
    pub fn most() -> Self {
        Self { limit: Some(MAX_SESSIONS_PER_PAGE), ..Self::default() }
    }

    pub fn only(address: &Address) -> Self {
        Self {
            key: Some(address.key().to_owned()),
            agent_id: address.agent_param(),
            ..Self::default()
        }
    }
}
