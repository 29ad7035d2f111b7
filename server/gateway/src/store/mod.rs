//! Durable state on SQLite or PostgreSQL. Each query is written once, for both; `database` holds
//! the differences. Callers see the domain's types and never a row.

mod boards;
mod conversations;
mod database;
mod milestones;
mod revisions;
mod sessions;
mod statement;
mod tokens;
mod tx;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
pub use database::Database;
use futures::future::BoxFuture;
use headway_model::wire::Error;
use serde::de::DeserializeOwned;
use sessions::SessionCache;
pub use sessions::SessionFilter;
use sqlx::AnyPool;
pub use tx::{Tx, TxResult};
use writer::{Writer, WriterCounters};

/// How long one attempt at the database may take. A write can wait as long again for its turn.
const PATIENCE: Duration = Duration::from_secs(4);

pub struct Store {
    readers: AnyPool,
    writer: Writer,
    cache: Option<Arc<SessionCache>>,
}

impl Store {
    pub async fn open(database: Database) -> anyhow::Result<Self> {
        let connection =
            database.migrated().await.with_context(|| format!("cannot open {database}"))?;
        // Only a store that no other gateway writes to can answer from memory.
        let cache = database.is_exclusive().then(|| Arc::new(sessions::new_cache()));
        Ok(Self {
            readers: database.readers(),
            writer: Writer::start(database, connection, cache.clone()),
            cache,
        })
    }

    /// Queues `job` at the first poll, so writes commit in the order in which they were started.
    pub async fn write<T, Job>(&self, job: Job) -> Result<T, Error>
    where
        T: Send + 'static,
        Job: for<'t> FnOnce(&'t mut Tx) -> BoxFuture<'t, TxResult<T>> + Send + 'static,
    {
        self.writer.submit(job).await
    }

    pub fn counters(&self) -> &WriterCounters {
        self.writer.counters()
    }

    /// Commits what is queued, then leaves the database tidy.
    pub async fn close(&self) -> anyhow::Result<()> {
        _ = tokio::time::timeout(PATIENCE, self.readers.close()).await;
        Ok(self.writer.close().await?)
    }
}

async fn read<T>(query: impl Future<Output = sqlx::Result<T>>) -> Result<T, Error> {
    patiently(query).await.map_err(|error| {
        tracing::error!("a read failed: {error}");
        unavailable()
    })
}

async fn patiently<T>(attempt: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let timed_out = |_| sqlx::Error::Io(std::io::ErrorKind::TimedOut.into());
    tokio::time::timeout(PATIENCE, attempt).await.map_err(timed_out)?
}

/// The details go to the log; callers learn only that trying again may help.
fn unavailable() -> Error {
    Error::temporary("the database is unavailable or its disk is full; try again")
}

fn decode<T: DeserializeOwned>(record: String) -> sqlx::Result<T> {
    serde_json::from_str(&record).map_err(|error| sqlx::Error::Decode(error.into()))
}

fn decode_all<T: DeserializeOwned>(records: Vec<String>) -> sqlx::Result<Vec<T>> {
    records.into_iter().map(decode).collect()
}
