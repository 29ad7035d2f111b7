//! Flows and tasks. Unlike other records they are stored column by column, as OpenClaw stores them.

mod attempts;
mod flow_runs;
mod idempotency;
mod openclaw;
mod rows;
mod signals;
mod sweep;
mod task_runs;

use std::sync::atomic::{AtomicI64, Ordering};

pub use attempts::Attempts;
pub use flow_runs::{FlowDetail, FlowFilter};
use headway_model::Millis;
use headway_model::wire::Error;
pub use idempotency::RequestKey;
pub use openclaw::{OpenClawRecords, read_openclaw};
use rows::Unreadable;
pub use sweep::SweepRule;
pub use task_runs::{TaskFilter, TaskSort};

use crate::engine::row::Row;
use crate::engine::statement::{Statement, arguments};
use crate::{CheckedAddress, PAGE_BYTES, Store};

const ACTIVE: &str = "status IN ('queued', 'running')";

/// Whose flows or tasks to list.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Session(&'a CheckedAddress),
    /// What a person typed to find something, which may name no session. The filter's patterns
    /// decide what it finds.
    Lookup(&'a str),
}

impl Owner<'_> {
    fn key(self) -> String {
        match self {
            Self::Session(address) => address.display_key(),
            Self::Lookup(text) => text.to_owned(),
        }
    }
}

/// Which part of a list to read.
#[derive(Clone, Copy)]
pub struct Window {
    limit: i64,
    bytes: i64,
    before: Option<(i64, i64)>,
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub unreadable: Vec<Unreadable>,
    pub next_cursor: Option<String>,
}

impl Window {
    pub const FIRST_ONLY: Self = Self { limit: 1, bytes: PAGE_BYTES, before: None };
    /// For the tasks that come with their flow, in an answer that clients still take.
    pub const CHILDREN: Self = Self { limit: i32::MAX as i64, bytes: 16 << 20, before: None };

    pub fn new(limit: i64, cursor: Option<&str>) -> Result<Self, Error> {
        let parse = |cursor: &str| {
            let (time, serial) = cursor.split_once(':')?;
            Some((time.parse().ok()?, serial.parse().ok()?))
        };
        let before = cursor.map(|cursor| {
            parse(cursor).ok_or_else(|| Error::invalid("cursor is not one that this list gave"))
        });
        Ok(Self { limit, bytes: PAGE_BYTES, before: before.transpose()? })
    }

    /// Newest first by `time`, and one row more than asked for, which tells whether there are more.
    fn apply(self, select: Statement, time: &str) -> Statement {
        let select = match self.before {
            Some((at, serial)) => select.push(
                &format!("AND {time} <= $1 AND ({time} < $1 OR serial < $2)"),
                arguments![at, serial],
            ),
            None => select,
        };
        select.push(
            &format!("ORDER BY {time} DESC, serial DESC LIMIT $1"),
            arguments![self.limit + 1],
        )
    }

    /// Ends where its bytes do. `sizes` selects those of each row.
    async fn fitted(self, store: &Store, sizes: Statement, time: &str) -> Result<Self, Error> {
        let fitting = store.rows_that_fit(self.apply(sizes, time), self.bytes).await?;
        Ok(Self { limit: self.limit.min(fitting), ..self })
    }

    /// The rows must have the columns `place` and `serial`.
    fn page<T>(self, mut rows: Vec<Row>, decode: fn(&Row) -> Result<T, Unreadable>) -> Page<T> {
        let has_more = rows.len() as i64 > self.limit;
        rows.truncate(self.limit as usize);
        let cursor = |row: &Row| {
            Some(format!(
                "{}:{}",
                row.named::<i64>("place").ok()??,
                row.named::<i64>("serial").ok()??
            ))
        };
        let mut page = Page {
            items: Vec::new(),
            unreadable: Vec::new(),
            next_cursor: rows.last().filter(|_| has_more).and_then(cursor),
        };
        for row in rows {
            match decode(&row) {
                Ok(item) => page.items.push(item),
                Err(fault) => page.unreadable.push(fault),
            }
        }
        page
    }
}

/// Rises with every call, and with the clock across restarts.
fn next_serial(now: Millis) -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    LAST.fetch_max(now * 1000, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}
