//! Durable state on SQLite or PostgreSQL. Each query is written once, for both; `engine`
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

pub use self::address::CheckedAddress;
pub use self::engine::database::Database;
pub use self::engine::fault::{DbResult, Fault};
pub use self::engine::job::{SendCall, WriteJob};
use self::engine::readers::Readers;
use self::engine::row::{FromValue, Row, column};
use self::engine::statement::Statement;
pub use self::engine::tx::{Tx, TxError, TxResult};
use self::engine::writer::Writer;
use self::engine::{records, relay};
pub use self::tables::alerts::{Alert, AlertStage, AlertSubject, KeptRule};
pub use self::tables::closed_requests::ClosedRequest;
pub use self::tables::drafts::{Draft, Posted, Purpose};
pub use self::tables::examination::Contents;
pub use self::tables::flows::Attempts;
pub use self::tables::flows::*;
pub use self::tables::gateways::{Member, Presence};
pub use self::tables::job_results::JobResult;
pub use self::tables::outbox::{OutgoingMessage, Receipt};
pub use self::tables::pipelines::{
    Branch, BranchState, Branching, Call, Checkpoint, Continuation, Definition, Frame, GateKey,
    Halt, Included, KeptState, Looping, Mark, Progress, Within,
};
pub use self::tables::schedules::MAX_RUNS_PER_JOB;
pub use self::tables::sessions::SessionFilter;
use self::tables::sessions::{self, SessionCache};
pub use self::tables::sign_ins::SignIn;

/// How long one attempt at the database may take. A write can wait as long again for its turn.
const PATIENCE: Duration = Duration::from_secs(4);
/// A page of a list ends before the record that would take it past this.
const PAGE_BYTES: i64 = 4 << 20;
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);

pub struct Store {
    readers: Readers,
    writer: Writer,
    cache: Option<Arc<SessionCache>>,
    database: Arc<Database>,
    /// Tells this process's notifications from those of others.
    signature: String,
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
        let readers = Readers::of(&database);
        Ok(Self {
            readers: readers.clone(),
            writer: Writer::start(database.clone(), connection, readers, cache.clone(), clock)?,
            signature: fastrand::u64(..).to_string(),
            cache,
            database,
        })
    }

    /// Queues `job` at once, so writes commit in the order of these calls, awaited or not.
    pub fn write<Context: Clone + Send + Sync + 'static, T: Send + 'static>(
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
        let relay = relay::Relay::new(self.relay_mark().await?, listener, self.signature.clone());
        self.writer.listen(relay).await;
        Ok(())
    }

    /// Stands for all that was relayed so far.
    pub async fn relay_mark(&self) -> Result<i64, Error> {
        Ok(self.column(relay::Relay::latest()).await?.pop().unwrap_or(0))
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

    async fn rows(&self, query: Statement) -> Result<Vec<Row>, Error> {
        self.read(self.readers.rows(query)).await
    }

    async fn column<T: FromValue>(&self, query: Statement) -> Result<Vec<T>, Error> {
        self.read(async { column(self.readers.rows(query).await?) }).await
    }

    /// The JSON records that a query selects.
    async fn records<T: DeserializeOwned>(&self, query: Statement) -> Result<Vec<T>, Error> {
        Ok(records::readable(&self.rows(query).await?))
    }

    async fn record<T: DeserializeOwned>(&self, query: Statement) -> Result<Option<T>, Error> {
        let rows = self.rows(query).await?;
        self.read(async { rows.last().map(records::decode).transpose() }).await
    }

    /// How many rows make a page, given a query for the bytes of each. The first always does.
    async fn rows_that_fit(&self, sizes: Statement, mut room: i64) -> Result<i64, Error> {
        let fits = |size: &i64| {
            room -= size;
            room >= 0
        };
        let sizes: Vec<i64> = self.column(sizes).await?;
        Ok(match sizes.iter().copied().take_while(fits).count() {
            count if count == sizes.len() => i64::MAX,
            count => count.max(1) as i64,
        })
    }

    async fn read<T>(&self, query: impl Future<Output = DbResult<T>>) -> Result<T, Error> {
        self.database.patiently(query).await.map_err(|error| {
            tracing::error!("a read failed: {error}");
            error.refusal().unwrap_or_else(unavailable)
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

/// SQL for the bytes in these columns. Neither engine reads a value to measure it.
fn size_of(columns: &[&str]) -> String {
    let lengths: String =
        columns.iter().map(|column| format!("COALESCE(octet_length({column}), 0) + ")).collect();
    // A row's short fields, with their names.
    format!("CAST({lengths}500 AS BIGINT)")
}
