//! The index that narrows a search to the sessions that may match. It lags, so that a write of a card
//! does not pay for it: a session that has changed since is always among those.

use std::collections::BTreeSet;

use headway_model::wire::Error;
use headway_model::{MINUTE, Millis};

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::row::Row;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

/// With more sessions than this to look at, reading them in order is no slower.
const MOST_CANDIDATES: i64 = 2000;
const MOST_GRAMS_SOUGHT: usize = 32;
/// A session that is still changing would only have to be indexed again.
const SETTLED_AFTER: Millis = MINUTE;
const AT_ONCE: i64 = 20;

/// A session's key and agent.
#[derive(Clone)]
pub struct SearchEntry(String, String);

impl Store {
    /// Some of those that are due to be indexed.
    pub async fn stale_search_entries(&self, now: Millis) -> Result<Vec<SearchEntry>, Error> {
        let sql = "SELECT session_key, agent_id FROM search_entries e WHERE grams IS NULL
             AND (SELECT updated_at FROM sessions s WHERE s.session_key = e.session_key AND s.agent_id = e.agent_id) <= $1
             LIMIT $2";
        let rows = self.rows(Statement::new(sql, arguments![now - SETTLED_AFTER, AT_ONCE])).await?;
        let entry = |row: &Row| Some(SearchEntry(row.get(0).ok()?, row.get(1).ok()?));
        Ok(rows.iter().filter_map(entry).collect())
    }

    /// Adds a test that spares a query of `sessions` most rows, and never one that has those words.
    pub(super) async fn narrowed(
        &self,
        select: Statement,
        search: Option<&str>,
    ) -> Result<Statement, Error> {
        let sought = grams(&search.unwrap_or_default().to_lowercase(), MOST_GRAMS_SOUGHT);
        if sought.is_empty() {
            return Ok(select);
        }
        let entries = "SELECT session_key, agent_id FROM search_entries WHERE";
        let has_grams = self.database.has_grams();
        let candidates =
            format!("{entries} grams IS NULL UNION ALL {entries} {has_grams} LIMIT $2");
        let count = format!("SELECT COUNT(*) FROM ({candidates}) AS candidates");
        let count: Vec<i64> =
            self.column(Statement::new(count, arguments![&sought, MOST_CANDIDATES])).await?;
        if count == [MOST_CANDIDATES] {
            return Ok(select);
        }
        let test =
            format!("AND (session_key, agent_id) IN (SELECT * FROM ({candidates}) AS candidates)");
        Ok(select.push(&test, arguments![sought, i64::MAX]))
    }
}

impl Tx {
    pub async fn renew_search_entry(&mut self, entry: &SearchEntry) -> DbResult<()> {
        let SearchEntry(key, agent_id) = entry;
        let lock = Lock::session_at(key, agent_id);
        let sql = "SELECT display_key || ' ' || search_text || ' ' || COALESCE(private_text, '')
             FROM sessions WHERE session_key = $1 AND agent_id = $2";
        let select = Statement::new(sql, arguments![key, agent_id]).under([lock.clone()]);
        let Some(row) = self.rows(select).await?.pop() else { return Ok(()) };
        let grams = grams(&row.text(0).unwrap_or_default().to_lowercase(), usize::MAX);
        let sql = "UPDATE search_entries SET grams = $3 WHERE session_key = $1 AND agent_id = $2";
        self.change_under(lock, sql, arguments![key, agent_id, grams]);
        Ok(())
    }
}

/// A hash of each three letters in a row, and of each letter outside ASCII, since one or two of those
/// can be a word. A text has all the grams of each part of its words. They are stored, so the hash stays.
fn grams(text: &str, most: usize) -> String {
    let hash = |letters: &[char]| {
        let mix = |sum: u32, letter: &char| (sum ^ u32::from(*letter)).wrapping_mul(0x9e37_79b1);
        letters.iter().fold(0, mix) >> 12
    };
    let mut hashes = BTreeSet::new();
    for word in text.split_whitespace() {
        let letters = Vec::from_iter(word.chars());
        let foreign = letters.chunks(1).filter(|letter| !letter[0].is_ascii());
        hashes.extend(letters.windows(3).chain(foreign).map(hash));
    }
    Vec::from_iter(hashes.iter().take(most).map(|hash| format!("{hash:x}"))).join(" ")
}
