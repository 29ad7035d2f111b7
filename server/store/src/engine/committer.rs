//! The writer's own work: run a batch of jobs, commit it, and run it again where that is safe and may help.

use std::ops::RangeInclusive;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use headway_model::wire::Error;
use headway_system::clock::Clock;
use tokio::sync::{mpsc, oneshot};
use tracing::{Instrument, Span};

use super::database::{Connection, Database};
use super::fault::{DbResult, Fault};
use super::job::{Job, Outcome};
use super::locks::Locks;
use super::metrics::WriterMetrics;
use super::readers::Readers;
use super::relay::Relay;
use super::shared_batch::SharedBatch;
use super::statement::Statement;
use super::tx::{Link, Tx, TxError};
use crate::{SessionCache, unavailable};

const BATCH: usize = 64;
/// The runtime's timer is no finer than the first.
const GATHERING: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_millis(2);

pub enum Message {
    Job(Queued),
    Listen(Relay),
    CatchUp(oneshot::Sender<()>),
    Close(oneshot::Sender<DbResult<()>>),
}

pub struct Queued {
    pub job: Job,
    /// Dropping it tells the caller that the database failed.
    pub reply: oneshot::Sender<Result<Outcome, Error>>,
    pub since: Instant,
    /// The request or background work that asked for it.
    pub span: Span,
}

pub struct Committer {
    pub database: Arc<Database>,
    /// Dropped after any error, which also rolls its transaction back.
    pub connection: Option<Connection>,
    pub readers: Readers,
    pub relay: Option<Arc<Relay>>,
    pub cache: Option<Arc<SessionCache>>,
    pub clock: Clock,
    pub metrics: Arc<WriterMetrics>,
}

type Outcomes = Vec<Result<Outcome, Error>>;

impl Committer {
    pub async fn run(mut self, mut queue: mpsc::Receiver<Message>) {
        let (mut messages, mut catching_up) = (Vec::new(), Vec::new());
        loop {
            // On a shared database a commit catches up by itself, so it need not wait for this.
            tokio::select! {
                biased;
                () = self.catch_up(), if !catching_up.is_empty() => catching_up.clear(),
                count = queue.recv_many(&mut messages, BATCH) => if count == 0 { return },
            }
            let (mut jobs, mut close) = (Vec::new(), None);
            for message in messages.drain(..) {
                match message {
                    Message::Job(job) => jobs.push(job),
                    Message::Listen(relay) => self.relay = Some(Arc::new(relay)),
                    Message::CatchUp(reply) => catching_up.push(reply),
                    Message::Close(reply) => close = Some(reply),
                }
            }
            let (started, has_several) = (Instant::now(), jobs.len() > 1);
            if self.settle(jobs).await && !self.database.is_exclusive() {
                catching_up.clear();
                if has_several && queue.len() < BATCH {
                    gather(started.elapsed()).await;
                }
            }
            if let Some(reply) = close {
                _ = reply.send(self.close());
                return;
            }
        }
    }

    /// If it fails, the next one finds the same rows.
    async fn catch_up(&mut self) {
        let Some(relay) = &self.relay else { return };
        loop {
            let unseen = match &mut self.connection {
                Some(Connection::Sqlite(connection)) => connection.rows(&relay.unseen()),
                _ => {
                    // A task of its own, since the pool closes a connection whose read is dropped.
                    let (database, readers) = (self.database.clone(), self.readers.clone());
                    let query = relay.unseen();
                    let read = async move { database.patiently(readers.rows(query)).await };
                    tokio::spawn(read).await.unwrap_or(Err(Fault::BrokenOff))
                }
            };
            if !unseen.is_ok_and(|rows| relay.pass_on(&rows)) {
                return;
            }
        }
    }

    /// Answers each job, and says whether they committed at the first try.
    async fn settle(&mut self, jobs: Vec<Queued>) -> bool {
        let mut jobs = self.still_awaited(jobs);
        if jobs.is_empty() {
            return false;
        }
        let had_connection = self.connection.is_some();
        let batches = match self.commit(&mut jobs).await {
            Ok(()) => return true,
            // PostgreSQL refuses values that SQLite takes, such as a key too long for an index. It
            // also ends one of two transactions that wait for each other's rows.
            Err(Fault::Postgres(sqlx::Error::Database(_))) if had_connection || jobs.len() > 1 => {
                jobs.into_iter().map(|job| vec![job]).collect()
            }
            Err(Fault::Postgres(_)) if had_connection => vec![jobs],
            Err(fault) => {
                self.fail(jobs, &fault);
                return false;
            }
        };
        for batch in batches {
            let mut batch = self.still_awaited(batch);
            if !batch.is_empty()
                && let Err(fault) = self.commit(&mut batch).await
            {
                self.fail(batch, &fault);
            }
        }
        false
    }

    fn still_awaited(&self, mut jobs: Vec<Queued>) -> Vec<Queued> {
        jobs.retain(|job| job.since.elapsed() < self.database.patience);
        jobs
    }

    fn fail(&self, jobs: Vec<Queued>, fault: &Fault) {
        for Queued { span, .. } in &jobs {
            span.in_scope(|| tracing::error!("a write failed: {fault}"));
        }
        self.metrics.failures.inc();
    }

    /// Takes the jobs and answers them, unless it fails.
    async fn commit(&mut self, jobs: &mut Vec<Queued>) -> DbResult<()> {
        let (database, started) = (self.database.clone(), Instant::now());
        // A panic after the jobs must not end all writing either.
        let attempts = AssertUnwindSafe(self.attempt_until_uncontended(jobs)).catch_unwind();
        let attempts = async { attempts.await.unwrap_or(Err(Fault::BrokenOff)) };
        // SQLite blocks the thread, and has a time limit of its own for its lock.
        let outcomes = match database.is_exclusive() {
            true => attempts.await?,
            false => database.patiently(attempts).await?,
        };
        self.metrics.commits.inc();
        self.metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
        self.metrics.batch_size.observe(jobs.len() as f64);
        jobs.drain(..).zip(outcomes).for_each(|(job, outcome)| _ = job.reply.send(outcome));
        Ok(())
    }

    async fn attempt_until_uncontended(&mut self, jobs: &[Queued]) -> DbResult<Outcomes> {
        let mut locks = Locks::default();
        loop {
            let mut tx = Tx::new(self.begin(jobs, locks).await?, self.cache.clone());
            match (self.run_and_commit(jobs, &mut tx).await, tx.link) {
                (Err(Fault::Contended), Link::Shared(batch)) => {
                    self.connection = Some(Connection::Postgres(batch.connection));
                    locks = batch.locks;
                }
                (Ok(outcomes), Link::Shared(batch)) => {
                    self.connection = Some(Connection::Postgres(batch.connection));
                    return Ok(outcomes);
                }
                (Ok(outcomes), Link::Local(connection)) => {
                    self.connection = Some(Connection::Sqlite(connection));
                    return Ok(outcomes);
                }
                (failure, _) => return failure,
            }
        }
    }

    async fn begin(&mut self, jobs: &[Queued], locks: Locks) -> DbResult<Link> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                // A commit that seemed to fail may have landed.
                self.cache.iter().for_each(|cache| cache.clear());
                self.database.connect().await?
            }
        };
        Ok(match connection {
            Connection::Sqlite(mut connection) => {
                connection.rows(&Statement::new("BEGIN IMMEDIATE", []))?;
                Link::Local(connection)
            }
            Connection::Postgres(connection) => {
                let jobs = jobs.iter().map(|queued| queued.job.clone());
                Link::Shared(Box::new(SharedBatch::new(
                    connection,
                    locks,
                    self.relay.clone(),
                    jobs,
                )))
            }
        })
    }

    async fn run_and_commit(&mut self, jobs: &[Queued], tx: &mut Tx) -> DbResult<Outcomes> {
        let mut outcomes = Vec::with_capacity(jobs.len());
        for Queued { job, span, .. } in jobs {
            tx.start_job(self.clock.now());
            let outcome = AssertUnwindSafe(job(tx)).catch_unwind().instrument(span.clone()).await;
            let outcome = match outcome {
                Ok(Ok(outcome)) => Ok(outcome),
                Ok(Err(TxError::Refused(refusal))) => Err(refusal),
                Ok(Err(TxError::Database(fault))) => return Err(fault),
                // The panic has been logged.
                Err(_) => {
                    self.metrics.failures.inc();
                    Err(unavailable())
                }
            };
            tx.check_unbroken()?;
            if outcome.is_err() {
                tx.undo_job().await?;
            }
            outcomes.push(outcome);
        }
        tx.commit().await.map(|()| outcomes)
    }

    fn close(&mut self) -> DbResult<()> {
        let Some(Connection::Sqlite(mut connection)) = self.connection.take() else {
            return Ok(());
        };
        connection.rows(&Statement::new("PRAGMA wal_checkpoint(TRUNCATE)", [])).map(drop)
    }
}

/// Lets those who were just answered join the next batch, where a distant database makes it costly
/// to miss one.
async fn gather(last_batch: Duration) {
    let pause = last_batch / 8;
    if pause >= *GATHERING.start() {
        tokio::time::sleep(pause.min(*GATHERING.end())).await;
    }
}
