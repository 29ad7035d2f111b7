//! The transaction that a write job runs in. Changes are held back until a query or the commit needs
//! them, so that a refused job seldom has anything to undo.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use headway_model::Millis;
use headway_model::address::Address;
use headway_model::session::Session;
use headway_model::wire::Error;
use serde::de::DeserializeOwned;

use super::fault::{DbResult, Fault};
use super::job::Job;
use super::locks::Lock;
use super::relay::Relay;
use super::row::{Row, column};
use super::shared_batch::{Answers, SharedBatch};
use super::statement::{Argument, Statement};
use super::{records, sqlite};
use crate::SessionCache;

pub type TxResult<T> = Result<T, TxError>;

#[derive(Debug, thiserror::Error)]
pub enum TxError {
    /// Undoes this job alone.
    #[error(transparent)]
    Refused(#[from] Error),
    /// Fails the whole batch: the engine may have rolled everything back.
    #[error(transparent)]
    Database(Fault),
}

impl From<Fault> for TxError {
    fn from(fault: Fault) -> Self {
        fault.refusal().map_or(Self::Database(fault), Self::Refused)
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
    pub(super) link: Link,
    held: Vec<Statement>,
    effects: Vec<Box<dyn FnOnce() + Send>>,
    /// JSON for the other processes that use this database.
    for_peers: Vec<String>,
    job: JobStart,
    /// After a fault the changes so far may be gone, so nothing commits, even if a job ignores it.
    failure: Option<fn() -> Fault>,
}

pub(super) enum Link {
    Local(sqlite::Connection),
    Shared(Box<SharedBatch>),
    /// Reaches no database, and ends at the first query that it has no answer to.
    Rehearsal {
        answers: Arc<Answers>,
        unanswered: Option<Statement>,
    },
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
        Relay::forget_through(mark).into_iter().for_each(|change| self.push(change));
    }

    /// Returns once every transaction that began earlier has ended, also one that seemed to fail.
    pub async fn wait_for_others(&mut self) -> DbResult<()> {
        self.rows(Statement::new("SELECT 1", []).under([Lock::Store])).await.map(drop)
    }

    pub(super) fn new(link: Link, cache: Option<Arc<SessionCache>>) -> Self {
        Self {
            now: 0,
            cache,
            changed: Vec::new(),
            link,
            held: Vec::new(),
            effects: Vec::new(),
            for_peers: Vec::new(),
            job: JobStart::default(),
            failure: None,
        }
    }

    pub(super) fn start_job(&mut self, now: Millis) {
        if let Link::Shared(batch) = &mut self.link {
            batch.start_job();
        }
        self.now = now;
        self.job = JobStart {
            changed: self.changed.len(),
            effects: self.effects.len(),
            for_peers: self.for_peers.len(),
            held: self.held.len(),
            has_savepoint: false,
        };
    }

    pub(crate) fn change<const COUNT: usize>(
        &mut self,
        sql: &'static str,
        arguments: [Argument; COUNT],
    ) {
        self.push(Statement::new(sql, arguments));
    }

    pub(crate) fn change_under<const COUNT: usize>(
        &mut self,
        lock: Lock,
        sql: &'static str,
        arguments: [Argument; COUNT],
    ) {
        self.push(Statement::new(sql, arguments).under([lock]));
    }

    pub(crate) fn push(&mut self, change: Statement) {
        if let Link::Shared(batch) = &mut self.link {
            batch.note_change(&change);
        }
        self.held.push(change);
    }

    /// Spares the lock of a record whose id was just made up.
    pub(crate) fn note_new(&mut self, lock: Lock) {
        if let Link::Shared(batch) = &mut self.link {
            batch.locks.note_new(lock);
        }
    }

    pub(crate) async fn records<T: DeserializeOwned>(
        &mut self,
        query: Statement,
    ) -> DbResult<Vec<T>> {
        Ok(records::readable(&self.rows(query).await?))
    }

    pub(crate) async fn record<T: DeserializeOwned>(
        &mut self,
        query: Statement,
    ) -> DbResult<Option<T>> {
        self.rows(query).await?.last().map(records::decode).transpose()
    }

    pub(crate) async fn count(&mut self, query: Statement) -> DbResult<i64> {
        Ok(column(self.rows(query).await?)?.pop().unwrap_or(0))
    }

    /// Runs a query that sees every change so far. Boxed, since it may rehearse other jobs.
    pub(crate) fn rows(&mut self, query: Statement) -> BoxFuture<'_, DbResult<Vec<Row>>> {
        Box::pin(async move {
            self.check_unbroken()?;
            self.send(query).await.inspect_err(|fault| {
                self.failure = Some(match fault {
                    Fault::Contended => || Fault::Contended,
                    _ => || Fault::BrokenOff,
                })
            })
        })
    }

    pub(super) fn check_unbroken(&self) -> DbResult<()> {
        self.failure.map_or(Ok(()), |fault| Err(fault()))
    }

    async fn send(&mut self, query: Statement) -> DbResult<Vec<Row>> {
        let Self { now, changed, link, held, job, .. } = self;
        match link {
            Link::Local(connection) => {
                run_all(connection, job.release(held))?;
                connection.rows(&query)
            }
            Link::Shared(batch) => {
                if let Some(rows) = batch.answer_to(&query) {
                    return Ok(rows);
                }
                let ahead = batch.look_ahead(|job, it| rehearse(job, it, *now, changed.clone()));
                let ahead = ahead.await;
                batch.rows(job.release(held), query, ahead).await
            }
            Link::Rehearsal { answers, unanswered } => {
                let changed = held.iter().flat_map(Statement::locks).map(|it| it.0.clone());
                if query.is_unaffected_by(&HashSet::from_iter(changed)) {
                    if let Some(rows) = answers.get(&query) {
                        return Ok(rows.clone());
                    }
                    *unanswered = Some(query);
                }
                Err(Fault::NotReadYet)
            }
        }
    }

    pub(super) async fn undo_job(&mut self) -> DbResult<()> {
        self.changed.truncate(self.job.changed);
        self.effects.truncate(self.job.effects);
        self.for_peers.truncate(self.job.for_peers);
        self.held.truncate(self.job.held);
        let undo = control("ROLLBACK TO job");
        match &mut self.link {
            Link::Local(connection) if self.job.has_savepoint => connection.rows(&undo).map(drop),
            Link::Shared(batch) if self.job.has_savepoint => batch.roll_back(undo).await,
            _ => Ok(()),
        }
    }

    /// Readers see the new state before anyone is told of it.
    pub(super) async fn commit(&mut self) -> DbResult<()> {
        let mut changes = std::mem::take(&mut self.held);
        match &mut self.link {
            Link::Local(connection) => {
                if !self.for_peers.is_empty() {
                    changes.push(Relay::append(&self.for_peers));
                }
                changes.push(control("COMMIT"));
                run_all(connection, changes)?;
            }
            Link::Shared(batch) => batch.commit(changes, &self.for_peers).await?,
            Link::Rehearsal { .. } => return Err(Fault::NotReadYet),
        }
        if let Some(cache) = &self.cache {
            self.changed.drain(..).for_each(|(address, session)| cache.insert(address, session));
        }
        self.effects.drain(..).for_each(|effect| effect());
        Ok(())
    }
}

impl JobStart {
    /// The changes to send, with a savepoint before the first of this job's.
    fn release(&mut self, held: &mut Vec<Statement>) -> Vec<Statement> {
        if held.len() > self.held && !std::mem::replace(&mut self.has_savepoint, true) {
            held.insert(self.held, control("SAVEPOINT job"));
        }
        self.held = 0;
        std::mem::take(held)
    }
}

/// A statement about the transaction itself, which needs no lock that it does not have.
fn control(sql: &'static str) -> Statement {
    Statement::new(sql, []).sharing(Lock::Store)
}

fn run_all(connection: &mut sqlite::Connection, changes: Vec<Statement>) -> DbResult<()> {
    changes.iter().try_for_each(|change| connection.rows(change).map(drop))
}

/// The first query of `job` that has no answer yet.
async fn rehearse(
    job: Job,
    answers: Arc<Answers>,
    now: Millis,
    changed: Vec<(Address, Option<Arc<Session>>)>,
) -> Option<Statement> {
    let mut tx =
        Tx { now, changed, ..Tx::new(Link::Rehearsal { answers, unanswered: None }, None) };
    _ = AssertUnwindSafe(job(&mut tx)).catch_unwind().await;
    if let Link::Rehearsal { unanswered, .. } = tx.link { unanswered } else { None }
}
