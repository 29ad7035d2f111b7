//! Durable state on SQLite or PostgreSQL. Each query is written once, for both; `engine::database`
//! holds the differences. Callers see the domain's types and never a row. Nothing here knows a
//! service or a transport.

mod address;
mod engine;
mod tables;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::future::BoxFuture;
use headway_model::wire::Error;
use headway_system::clock::Clock;
use prometheus::proto::MetricFamily;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::{Any, AnyPool, Decode, Row, Type};

pub use self::address::CheckedAddress;
pub use self::engine::database::Database;
pub use self::engine::job::{SendCall, WriteJob};
use self::engine::metrics::WriterMetrics;
use self::engine::relay;
use self::engine::statement::Statement;
pub use self::engine::tx::{Tx, TxResult};
use self::engine::writer::Writer;
pub use self::tables::drafts::{Draft, Posted, Purpose};
pub use self::tables::flows::*;
pub use self::tables::gateways::{Member, Presence};
pub use self::tables::job_results::JobResult;
pub use self::tables::outbox::{OutgoingMessage, Receipt};
pub use self::tables::pipelines::{Checkpoint, GateKey, Halt};
pub use self::tables::schedules::MAX_RUNS_PER_JOB;
pub use self::tables::sessions::SessionFilter;
use self::tables::sessions::{self, SessionCache};

/// How long one attempt at the database may take. A write can wait as long again for its turn.
const PATIENCE: Duration = Duration::from_secs(4);
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);

pub struct Store {
    readers: AnyPool,
    writer: Writer,
    cache: Option<Arc<SessionCache>>,
    database: Arc<Database>,
}

impl Store {
    /// Boxed, so that the migrations and the drivers are compiled here and not in each caller.
    pub fn open(database: Database, clock: Clock) -> BoxFuture<'static, anyhow::Result<Self>> {
        Box::pin(Self::connect(database, clock))
    }

    async fn connect(database: Database, clock: Clock) -> anyhow::Result<Self> {
        let connection =
            database.migrated().await.with_context(|| format!("cannot open {database}"))?;
        // Only a store that no other gateway writes to can answer from memory.
        let cache = database.is_exclusive().then(|| Arc::new(sessions::new_cache()));
        let database = Arc::new(database);
        let readers = database.readers();
        Ok(Self {
            readers: readers.clone(),
            writer: Writer::start(
                database.clone(),
                connection,
                readers,
                cache.clone(),
                clock,
                WriterMetrics::new()?,
            ),
            cache,
            database,
        })
    }

    /// Queues `job` at once, so writes commit in the order of these calls, awaited or not.
    pub fn write<Context: Send + Sync + 'static, T: Send + 'static>(
        &self,
        context: Context,
        job: impl WriteJob<Context, T>,
    ) -> BoxFuture<'static, Result<T, Error>> {
        self.writer.submit(context, job)
    }

    /// Whether other gateways may be using the same database.
    pub fn is_shared(&self) -> bool {
        !self.database.is_exclusive()
    }

    /// From now on, `listener` hears what other processes relay.
    pub async fn listen(&self, listener: relay::Listener) -> Result<(), Error> {
        let seen = self.column(relay::Relay::latest()).await?.pop().unwrap_or(0);
        self.writer.listen(relay::Relay::new(seen, listener)).await;
        Ok(())
    }

    /// Passes on what others have committed, and returns once that is done.
    pub async fn catch_up(&self) {
        self.writer.catch_up().await;
    }

    pub fn metrics(&self) -> Vec<MetricFamily> {
        self.writer.metrics().registry.gather()
    }

    pub fn failed_commits(&self) -> u64 {
        self.writer.metrics().failures.get()
    }

    /// The writes that wait for their batch.
    pub fn queued_writes(&self) -> usize {
        self.writer.queue_depth()
    }

    /// Looks for damage, and says what was looked at.
    pub async fn verify(&self) -> anyhow::Result<String> {
        if let Some(check) = self.database.integrity_check() {
            let faults: Vec<String> = self.column(check).await?;
            anyhow::ensure!(
                faults == ["ok"],
                "{} is damaged: {}",
                self.database,
                faults.join("; ")
            );
        }
        Ok(format!("{} opens and is up to date", self.database))
    }

    /// Keeps the log short on a gateway that writes too little for SQLite to do that by itself.
    pub async fn checkpoint(&self) {
        if let Some(checkpoint) = self.database.passive_checkpoint() {
            _ = self.rows(checkpoint).await;
        }
    }

    /// Commits what is queued, then leaves the database tidy.
    pub async fn close(&self) -> anyhow::Result<()> {
        _ = tokio::time::timeout(PATIENCE, self.readers.close()).await;
        Ok(self.writer.close().await?)
    }

    async fn rows(&self, query: Statement) -> Result<Vec<AnyRow>, Error> {
        self.read(query.rows(&self.readers)).await
    }

    async fn column<T: for<'r> Decode<'r, Any> + Type<Any>>(
        &self,
        query: Statement,
    ) -> Result<Vec<T>, Error> {
        self.read(async { column(query.rows(&self.readers).await?) }).await
    }

    /// The JSON records that a query selects.
    async fn records<T: DeserializeOwned>(&self, query: Statement) -> Result<Vec<T>, Error> {
        self.read(async { records(query.rows(&self.readers).await?) }).await
    }

    async fn read<T>(&self, query: impl Future<Output = sqlx::Result<T>>) -> Result<T, Error> {
        self.database.patiently(query).await.map_err(|error| {
            tracing::error!("a read failed: {error}");
            unavailable()
        })
    }
}

/// The details go to the log; callers learn only that trying again may help.
pub fn unavailable() -> Error {
    Error::temporary("the database is unavailable or its disk is full; try again")
}

/// Waits out an outage of the database.
pub async fn until_stored<T, Write: Future<Output = Result<T, Error>>>(
    mut write: impl FnMut() -> Write,
) -> Result<T, Error> {
    loop {
        match write().await {
            Err(error) if error.retryable => {}
            outcome => return outcome,
        }
        tokio::time::sleep(OUTAGE_PAUSE).await;
    }
}

fn decode<T: DeserializeOwned>(record: String) -> sqlx::Result<T> {
    serde_json::from_str(&record).map_err(|error| sqlx::Error::Decode(error.into()))
}

/// The first column of each row.
fn column<T: for<'r> Decode<'r, Any> + Type<Any>>(rows: Vec<AnyRow>) -> sqlx::Result<Vec<T>> {
    rows.iter().map(|row| row.try_get(0)).collect()
}

fn records<T: DeserializeOwned>(rows: Vec<AnyRow>) -> sqlx::Result<Vec<T>> {
    column(rows)?.into_iter().map(decode).collect()
}
