//! The transaction that a write job runs in.

use std::sync::Arc;

use headway_model::Millis;
use headway_model::address::Address;
use headway_model::session::Session;
use headway_model::wire::Error;
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, Executor};

use super::SessionCache;
use crate::clock;

pub type TxResult<T> = Result<T, TxError>;

#[derive(Debug, thiserror::Error)]
pub enum TxError {
    /// Undoes this job alone.
    #[error(transparent)]
    Refused(#[from] Error),
    /// Fails the whole batch: the engine may have rolled everything back already.
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

pub struct Tx {
    /// The time of this job's changes.
    pub now: Millis,
    pub(super) connection: AnyConnection,
    pub(super) cache: Option<Arc<SessionCache>>,
    /// Sessions saved or deleted in this batch, which the cache does not have yet.
    pub(super) changed: Vec<(Address, Option<Arc<Session>>)>,
    effects: Vec<Box<dyn FnOnce() + Send>>,
    job: JobStart,
}

/// What undoing the running job has to restore.
#[derive(Default)]
struct JobStart {
    changed: usize,
    effects: usize,
    /// A job that is alone in its batch is undone with the transaction, and saves a statement.
    is_alone: bool,
    has_written: bool,
}

impl Tx {
    /// Runs `effect` once the commit is durable, and never otherwise.
    pub fn after_commit(&mut self, effect: impl FnOnce() + Send + 'static) {
        self.effects.push(Box::new(effect));
    }

    pub(super) fn new(connection: AnyConnection, cache: Option<Arc<SessionCache>>) -> Self {
        Self {
            now: 0,
            connection,
            cache,
            changed: Vec::new(),
            effects: Vec::new(),
            job: JobStart::default(),
        }
    }

    pub(super) fn start_job(&mut self, is_alone: bool) {
        self.now = clock::now();
        self.job = JobStart {
            changed: self.changed.len(),
            effects: self.effects.len(),
            is_alone,
            has_written: false,
        };
    }

    /// Runs a statement that changes rows, and returns how many.
    pub(super) async fn change(
        &mut self,
        statement: Query<'_, Any, AnyArguments>,
    ) -> sqlx::Result<u64> {
        if !std::mem::replace(&mut self.job.has_written, true) && !self.job.is_alone {
            self.connection.execute("SAVEPOINT job").await?;
        }
        Ok(statement.execute(&mut self.connection).await?.rows_affected())
    }

    pub(super) async fn undo_job(&mut self) -> sqlx::Result<()> {
        self.changed.truncate(self.job.changed);
        self.effects.truncate(self.job.effects);
        if self.job.has_written {
            let undo = if self.job.is_alone { "ROLLBACK; BEGIN" } else { "ROLLBACK TO job" };
            self.connection.execute(undo).await?;
        }
        Ok(())
    }

    /// Readers see the new state before anyone is told of it.
    pub(super) async fn commit(mut self) -> sqlx::Result<AnyConnection> {
        self.connection.execute("COMMIT").await?;
        if let Some(cache) = &self.cache {
            self.changed.into_iter().for_each(|(address, session)| cache.insert(address, session));
        }
        self.effects.into_iter().for_each(|effect| effect());
        Ok(self.connection)
    }
}
