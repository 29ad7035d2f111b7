//! How processes that share a database learn of each other's commits. Each commit adds one row, and
//! rows are numbered without a gap, so all see the same order and know if they missed any.

use std::sync::atomic::{AtomicI64, Ordering};

use super::row::Row;
use super::statement::{Statement, arguments};

pub const CHANNEL: &str = "headway";
const READ_AT_ONCE: i64 = 64;

/// Gets each commit's items as a JSON array, or `None` if some were missed.
pub type Listener = Box<dyn Fn(Option<&str>) + Send + Sync>;

/// Only the writer moves it on.
pub struct Relay {
    seen: AtomicI64,
    listener: Listener,
    /// In this process's notifications, so that they do not wake itself.
    signature: String,
}

impl Relay {
    pub fn new(seen: i64, listener: Listener, signature: String) -> Self {
        Self { seen: seen.into(), listener, signature }
    }

    pub fn latest() -> Statement {
        Statement::new("SELECT COALESCE(MAX(seq), 0) FROM relay", [])
    }

    /// On PostgreSQL, commits that add a row take turns from here to their end. That is all within
    /// one message, so the lock never waits for the network. `NOTIFY` takes such a lock anyway.
    pub fn take_turn() -> Statement {
        Statement::new("SELECT pg_advisory_xact_lock(18792, hashtext(current_schema()))", [])
    }

    pub fn append(items: &[String]) -> Statement {
        Statement::new(
            "INSERT INTO relay (seq, record) SELECT COALESCE(MAX(seq), 0) + 1, $1 FROM relay",
            arguments![format!("[{}]", items.join(","))],
        )
    }

    pub fn wake_peers(own: Option<&Self>) -> Statement {
        let signature = own.map_or("", |own| &own.signature);
        Statement::new("SELECT pg_notify($1, $2)", arguments![CHANNEL, signature])
    }

    pub fn unseen(&self) -> Statement {
        self.first_unseen(READ_AT_ONCE)
    }

    pub fn all_unseen(&self) -> Statement {
        self.first_unseen(i64::MAX)
    }

    /// Starts with the last row that was seen, or with an earlier one if the database has gone back.
    fn first_unseen(&self, limit: i64) -> Statement {
        let sql = "SELECT seq, CASE WHEN seq > $1 THEN record ELSE '' END FROM relay
             WHERE seq >= (SELECT CASE WHEN MAX(seq) < $1 THEN MAX(seq) ELSE $1 END FROM relay) ORDER BY seq LIMIT $2";
        Statement::new(sql, arguments![self.seen.load(Ordering::Relaxed), limit])
    }

    /// Whether there may be more.
    pub fn pass_on(&self, rows: &[Row]) -> bool {
        if rows.is_empty() && self.seen.swap(0, Ordering::Relaxed) > 0 {
            (self.listener)(None);
        }
        for row in rows {
            let seq: i64 = row.get(0).unwrap_or_default();
            let step = seq - self.seen.swap(seq, Ordering::Relaxed);
            if !(0..=1).contains(&step) {
                (self.listener)(None);
            }
            if step > 0 {
                (self.listener)(row.text(1).ok());
            }
        }
        rows.len() as i64 == READ_AT_ONCE
    }

    /// The last row stays, since it numbers the next. Whoever reads it now knows of a gap.
    pub fn forget_through(seq: i64) -> [Statement; 2] {
        ["DELETE FROM relay WHERE seq < $1", "UPDATE relay SET record = 'null' WHERE seq = $1"]
            .map(|sql| Statement::new(sql, arguments![seq]))
    }

    /// Our own commit needs no passing on.
    pub fn skip_own(&self, has_added_row: bool) {
        self.seen.fetch_add(has_added_row.into(), Ordering::Relaxed);
    }
}
