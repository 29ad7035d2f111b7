//! The transaction that a write job runs in. Changes are held back until a read or the commit needs
//! them, so that SQLite gets a whole write in one trip to its thread.

use std::sync::Arc;

use headway_model::Millis;
use headway_model::address::Address;
use headway_model::session::Session;
use headway_model::wire::Error;
use headway_system::clock::Clock;
use serde::de::DeserializeOwned;
use sqlx::AnyConnection;
use sqlx::any::AnyRow;

use super::records;
use super::relay::Relay;
use super::statement::{Argument, Statement};
use crate::{Database, SessionCache};

pub type TxResult<T> = Result<T, TxError>;

#[derive(Debug, thiserror::Error)]
pub enum TxError {
    /// Undoes this job alone.
    #[error(transparent)]
    Refused(#[from] Error),
    /// Fails the whole batch unless the job was isolated: the engine may have rolled everything back.
    #[error(transparent)]
    Database(sqlx::Error),
}

impl From<sqlx::Error> for TxError {
    fn from(error: sqlx::Error) -> Self {
        records::refusal(&error).map_or(Self::Database(error), Self::Refused)
    }
}

impl TxError {
    pub fn map_refusal(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Refused(refusal) => Self::Refused(change(refusal)),
            database => database,
        }
    }

    /// Goes on with `value` after a refusal that changed nothing, such as an unreadable record's.
    pub fn unless_refusal<T>(self, value: T) -> TxResult<T> {
        match self {
            Self::Refused(_) => Ok(value),
            database => Err(database),
        }
    }
}

pub struct Tx {
    /// The time of this job's changes.
    pub now: Millis,
    pub(crate) cache: Option<Arc<SessionCache>>,
    /// Sessions saved or deleted in this batch, which the cache does not have yet.
    pub(crate) changed: Vec<(Address, Option<Arc<Session>>)>,
    database: Arc<Database>,
    connection: AnyConnection,
    held: Vec<Statement>,
    effects: Vec<Box<dyn FnOnce() + Send>>,
    /// JSON for the other processes that use this database.
    for_peers: Vec<String>,
    job: JobStart,
}

/// What undoing the running job has to restore.
#[derive(Default)]
struct JobStart {
    changed: usize,
    effects: usize,
    for_peers: usize,
    held: usize,
    /// Set once the database has seen a change of this job.
    has_savepoint: bool,
}

impl Tx {
    /// Runs `effect` once the commit is durable, and never otherwise.
    pub fn after_commit(&mut self, effect: impl FnOnce() + Send + 'static) {
        self.effects.push(Box::new(effect));
    }

    pub fn relay(&mut self, item: String) {
        self.for_peers.push(item);
    }

    pub fn forget_relayed_through(&mut self, mark: i64) {
        self.held.extend(Relay::forget_through(mark));
    }

    pub(crate) async fn begin(
        database: Arc<Database>,
        at_hand: Option<AnyConnection>,
        cache: Option<Arc<SessionCache>>,
    ) -> sqlx::Result<Self> {
        let (connection, held) = database.begin(at_hand).await?;
        let held = held.into_iter().collect();
        Ok(Self {
            now: 0,
            cache,
            changed: Vec::new(),
            database,
            connection,
            held,
            effects: Vec::new(),
            for_peers: Vec::new(),
            job: JobStart::default(),
        })
    }

    /// The last job's changes stay, to go with this job's first read. Any before them are sent, so
    /// that scripts come in few shapes, which stay prepared.
    pub(crate) async fn start_job(&mut self, clock: &Clock) -> sqlx::Result<()> {
        if self.job.held > 0 && self.held.len() > self.job.held {
            let earlier = self.held.drain(..self.job.held).collect();
            self.database.execute(&mut self.connection, earlier).await?;
        }
        self.now = clock.now();
        self.job = JobStart {
            changed: self.changed.len(),
            effects: self.effects.len(),
            for_peers: self.for_peers.len(),
            held: self.held.len(),
            has_savepoint: false,
        };
        Ok(())
    }

    /// From here to `send_job`, a statement that fails harms only this job.
    pub(crate) async fn isolate_job(&mut self) -> sqlx::Result<()> {
        self.change("SAVEPOINT job", []);
        self.job.has_savepoint = true;
        self.send_job().await
    }

    pub(crate) async fn send_job(&mut self) -> sqlx::Result<()> {
        self.send_held().await.map(drop)
    }

    pub(crate) fn change<const COUNT: usize>(
        &mut self,
        sql: &'static str,
        arguments: [Argument; COUNT],
    ) {
        self.push(Statement::new(sql, arguments));
    }

    pub(crate) fn push(&mut self, change: Statement) {
        self.held.push(change);
    }

    pub(crate) async fn records<T: DeserializeOwned>(
        &mut self,
        query: Statement,
    ) -> sqlx::Result<Vec<T>> {
        Ok(records::readable(&self.rows(query).await?))
    }

    pub(crate) async fn record<T: DeserializeOwned>(
        &mut self,
        query: Statement,
    ) -> sqlx::Result<Option<T>> {
        self.rows(query).await?.last().map(records::decode).transpose()
    }

    pub(crate) async fn count(&mut self, query: Statement) -> sqlx::Result<i64> {
        Ok(crate::column(self.rows(query).await?)?.pop().unwrap_or(0))
    }

    /// Runs a query that sees every change so far.
    pub(crate) async fn rows(&mut self, query: Statement) -> sqlx::Result<Vec<AnyRow>> {
        if self.held.len() > self.job.held && !std::mem::replace(&mut self.job.has_savepoint, true)
        {
            self.held.insert(self.job.held, Statement::new("SAVEPOINT job", []));
        }
        self.push(query);
        self.send_held().await
    }

    pub(crate) fn undo_job(&mut self) {
        self.changed.truncate(self.job.changed);
        self.effects.truncate(self.job.effects);
        self.for_peers.truncate(self.job.for_peers);
        self.held.truncate(self.job.held);
        if self.job.has_savepoint {
            self.change("ROLLBACK TO job", []);
        }
    }

    /// Readers see the new state before anyone is told of it.
    pub(crate) async fn commit(mut self, relay: Option<&mut Relay>) -> sqlx::Result<AnyConnection> {
        let tells_peers = !self.for_peers.is_empty();
        if tells_peers {
            self.held.push(Relay::append(&self.for_peers));
        }
        self.database
            .commit(&mut self.connection, std::mem::take(&mut self.held), tells_peers)
            .await?;
        if let Some(relay) = relay.filter(|_| tells_peers) {
            relay.skip_own();
        }
        if let Some(cache) = &self.cache {
            self.changed.into_iter().for_each(|(address, session)| cache.insert(address, session));
        }
        self.effects.into_iter().for_each(|effect| effect());
        Ok(self.connection)
    }

    async fn send_held(&mut self) -> sqlx::Result<Vec<AnyRow>> {
        self.job.held = 0;
        self.database.execute(&mut self.connection, std::mem::take(&mut self.held)).await
    }
}
