//! Group commit: one task commits whatever is waiting as one transaction, so that many writes
//! share one sync to disk.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;
use headway_model::wire::Error;
use headway_system::clock::Clock;
use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{mpsc, oneshot};
use tracing::{Instrument, Span, info_span};

use super::job::WriteJob;
use super::metrics::WriterMetrics;
use super::relay::Relay;
use super::tx::{Tx, TxError, TxResult};
use crate::{Database, SessionCache, unavailable};

const QUEUE: usize = 8192;
const BATCH: usize = 64;

pub struct Writer {
    queue: mpsc::Sender<Message>,
    metrics: Arc<WriterMetrics>,
}

enum Message {
    Job(Queued),
    Listen(Relay),
    CatchUp(oneshot::Sender<()>),
    Close(oneshot::Sender<sqlx::Result<()>>),
}

struct Queued {
    job: Job,
    since: Instant,
    /// The request or background work that asked for it.
    span: Span,
}

/// Runs a job and yields its answer, to be sent after the commit. An answer that is dropped
/// instead tells the caller that the database failed.
type Job = Box<dyn for<'t> FnOnce(&'t mut Tx) -> BoxFuture<'t, sqlx::Result<Answer>> + Send>;
type Answer = Box<dyn FnOnce() + Send>;

impl Writer {
    pub fn start(
        database: Arc<Database>,
        connection: AnyConnection,
        readers: AnyPool,
        cache: Option<Arc<SessionCache>>,
        clock: Clock,
        metrics: WriterMetrics,
    ) -> Self {
        let (queue, messages) = mpsc::channel(QUEUE);
        let metrics = Arc::new(metrics);
        tokio::spawn(
            Committer {
                database,
                connection: Some(connection),
                readers,
                relay: None,
                cache,
                clock,
                metrics: metrics.clone(),
            }
            .run(messages)
            .instrument(info_span!(parent: None, "writer")),
        );
        Self { queue, metrics }
    }

    pub fn submit<Context: Send + Sync + 'static, T: Send + 'static>(
        &self,
        context: Context,
        job: impl WriteJob<Context, T>,
    ) -> BoxFuture<'static, Result<T, Error>> {
        let (reply, answer) = oneshot::channel();
        let queued = self.enqueue(Box::new(move |tx| {
            Box::pin(async move {
                let outcome = job.start(&context, tx).await;
                answer_with(outcome, reply, tx)
            })
        }));
        outcome(queued, answer)
    }

    fn enqueue(&self, job: Job) -> Result<(), Error> {
        let queued = Queued { job, since: Instant::now(), span: Span::current() };
        self.queue.try_send(Message::Job(queued)).map_err(|_| {
            Error::temporary("the gateway is stopping or has too many writes waiting; try again")
        })
    }

    pub async fn listen(&self, relay: Relay) {
        _ = self.queue.send(Message::Listen(relay)).await;
    }

    pub async fn catch_up(&self) {
        let (reply, done) = oneshot::channel();
        _ = self.queue.send(Message::CatchUp(reply)).await;
        _ = done.await;
    }

    pub fn metrics(&self) -> &WriterMetrics {
        &self.metrics
    }

    pub fn queue_depth(&self) -> usize {
        QUEUE - self.queue.capacity()
    }

    pub async fn close(&self) -> sqlx::Result<()> {
        let (reply, closed) = oneshot::channel();
        _ = self.queue.send(Message::Close(reply)).await;
        closed.await.unwrap_or(Ok(()))
    }
}

// These two stand apart so that they are compiled for each kind of result, and not for each job.

fn answer_with<T: Send + 'static>(
    outcome: TxResult<T>,
    reply: oneshot::Sender<Result<T, Error>>,
    tx: &mut Tx,
) -> sqlx::Result<Answer> {
    let outcome = match outcome {
        Ok(value) => Ok(value),
        Err(TxError::Refused(error)) => {
            tx.undo_job();
            Err(error)
        }
        Err(TxError::Database(error)) => return Err(error),
    };
    Ok(Box::new(move || _ = reply.send(outcome)))
}

fn outcome<T: Send + 'static>(
    queued: Result<(), Error>,
    answer: oneshot::Receiver<Result<T, Error>>,
) -> BoxFuture<'static, Result<T, Error>> {
    Box::pin(async move {
        queued?;
        answer.await.unwrap_or_else(|_| Err(unavailable()))
    })
}

struct Committer {
    database: Arc<Database>,
    /// Dropped after any error, which also rolls its transaction back.
    connection: Option<AnyConnection>,
    readers: AnyPool,
    relay: Option<Relay>,
    cache: Option<Arc<SessionCache>>,
    clock: Clock,
    metrics: Arc<WriterMetrics>,
}

impl Committer {
    async fn run(mut self, mut queue: mpsc::Receiver<Message>) {
        let mut messages = Vec::new();
        while queue.recv_many(&mut messages, BATCH).await > 0 {
            let (mut jobs, mut catching_up, mut close) = (Vec::new(), Vec::new(), None);
            for message in messages.drain(..) {
                match message {
                    Message::Job(job) if job.since.elapsed() < self.database.patience => {
                        jobs.push(job)
                    }
                    Message::Job(_) => {}
                    Message::Listen(relay) => self.relay = Some(relay),
                    Message::CatchUp(reply) => catching_up.push(reply),
                    Message::Close(reply) => close = Some(reply),
                }
            }
            // On a shared database, a commit catches up by itself.
            if !catching_up.is_empty() && (jobs.is_empty() || self.database.is_exclusive()) {
                _ = self.database.clone().patiently(self.catch_up()).await;
            }
            if !jobs.is_empty() {
                self.commit_or_fail(jobs).await;
            }
            drop(catching_up);
            if let Some(reply) = close {
                let closed = match self.connection.take() {
                    Some(connection) => self.database.close(connection).await,
                    None => Ok(()),
                };
                _ = reply.send(closed);
                return;
            }
        }
    }

    async fn catch_up(&mut self) -> sqlx::Result<()> {
        while let Some(relay) = &mut self.relay
            && relay.pass_on(&relay.unseen().rows(&self.readers).await?)?
        {}
        Ok(())
    }

    async fn commit_or_fail(&mut self, jobs: Vec<Queued>) {
        let (database, started) = (self.database.clone(), Instant::now());
        let spans: Vec<_> = jobs.iter().map(|job| job.span.clone()).collect();
        // A panic after the jobs must not end all writing either.
        let outcome = AssertUnwindSafe(database.patiently(self.commit(jobs))).catch_unwind().await;
        match outcome.unwrap_or(Err(sqlx::Error::WorkerCrashed)) {
            Ok(answers) => {
                self.metrics.commits.inc();
                self.metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
                self.metrics.batch_size.observe(answers.len() as f64);
                answers.into_iter().for_each(|answer| answer());
            }
            Err(error) => {
                for span in spans {
                    span.in_scope(|| tracing::error!("a write failed: {error}"));
                }
                self.metrics.failures.inc();
            }
        }
    }

    async fn commit(&mut self, jobs: Vec<Queued>) -> sqlx::Result<Vec<Answer>> {
        let after_failure = self.connection.is_none();
        let mut tx =
            Tx::begin(self.database.clone(), self.connection.take(), self.cache.clone()).await?;
        // A commit that timed out may have landed after all; holding the lock, we know it has ended.
        if after_failure && let Some(cache) = &self.cache {
            cache.clear();
        }
        let mut relay = self.relay.as_mut().filter(|_| !self.database.is_exclusive());
        while let Some(relay) = &mut relay
            && relay.pass_on(&tx.rows(relay.unseen()).await?)?
        {}
        let is_isolated = self.database.isolates_jobs() && jobs.len() > 1;
        let mut answers = Vec::with_capacity(jobs.len());
        for Queued { job, span, .. } in jobs {
            tx.start_job(&self.clock).await?;
            let answer = run_job(job, &mut tx, is_isolated).instrument(span).await?;
            self.metrics.failures.inc_by(answer.is_none().into());
            answers.extend(answer);
        }
        self.connection = Some(tx.commit(relay).await?);
        Ok(answers)
    }
}

/// `None` if the job failed, and the batch can go on without it.
async fn run_job(job: Job, tx: &mut Tx, is_isolated: bool) -> sqlx::Result<Option<Answer>> {
    if is_isolated {
        tx.isolate_job().await?;
    }
    let outcome = AssertUnwindSafe(job(tx)).catch_unwind().await;
    let error = match outcome {
        Ok(Ok(answer)) if !is_isolated => return Ok(Some(answer)),
        Ok(Ok(answer)) => match tx.send_job().await {
            Ok(()) => return Ok(Some(answer)),
            Err(error) => Some(error),
        },
        Ok(Err(error)) => Some(error),
        // The panic has been logged.
        Err(_) => None,
    };
    match error {
        Some(sqlx::Error::Database(error)) if is_isolated => {
            tracing::error!("a write failed: {error}")
        }
        Some(error) => return Err(error),
        None => {}
    }
    tx.undo_job();
    tx.send_job().await.map(|()| None)
}
