//! How processes that share a database learn of each other's commits. Each commit adds one row, and
//! a writer reads the rows before its own while it holds the lock, so all see the same order.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::statement::{Statement, arguments};

const READ_AT_ONCE: i64 = 64;

/// Gets each commit's items as a JSON array, or `None` if some were missed.
pub type Listener = Box<dyn Fn(Option<&str>) + Send + Sync>;

pub struct Relay {
    seen: i64,
    listener: Listener,
}

impl Relay {
    pub fn new(seen: i64, listener: Listener) -> Self {
        Self { seen, listener }
    }

    pub fn latest() -> Statement {
        Statement::new("SELECT COALESCE(MAX(seq), 0) FROM relay", [])
    }

    pub fn append(items: &[String]) -> Statement {
        Statement::new(
            "INSERT INTO relay (seq, record) SELECT COALESCE(MAX(seq), 0) + 1, $1 FROM relay",
            arguments![format!("[{}]", items.join(","))],
        )
    }

    /// Starts with the last row that was seen, or with an earlier one if the database has gone back.
    pub fn unseen(&self) -> Statement {
        let sql = "SELECT seq, CASE WHEN seq > $1 THEN record ELSE '' END FROM relay
             WHERE seq >= (SELECT CASE WHEN MAX(seq) < $1 THEN MAX(seq) ELSE $1 END FROM relay) ORDER BY seq LIMIT $2";
        Statement::new(sql, arguments![self.seen, READ_AT_ONCE])
    }

    /// Whether there may be more.
    pub fn pass_on(&mut self, rows: &[AnyRow]) -> sqlx::Result<bool> {
        if rows.is_empty() && std::mem::take(&mut self.seen) > 0 {
            (self.listener)(None);
        }
        for row in rows {
            let seq: i64 = row.try_get(0)?;
            let step = seq - std::mem::replace(&mut self.seen, seq);
            if !(0..=1).contains(&step) {
                (self.listener)(None);
            }
            if step > 0 {
                (self.listener)(Some(&row.try_get::<String, _>(1)?));
            }
        }
        Ok(rows.len() as i64 == READ_AT_ONCE)
    }

    /// The last row stays, since it numbers the next. Whoever reads it now knows of a gap.
    pub fn forget_through(seq: i64) -> [Statement; 2] {
        ["DELETE FROM relay WHERE seq < $1", "UPDATE relay SET record = 'null' WHERE seq = $1"]
            .map(|sql| Statement::new(sql, arguments![seq]))
    }

    /// Our own commit needs no passing on.
    pub fn skip_own(&mut self) {
        self.seen += 1;
    }
}
