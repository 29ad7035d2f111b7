//! The queue of the one writer, which commits whatever is waiting as one transaction, so that many
//! writes share one sync to disk.

use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use headway_model::wire::Error;
use headway_system::clock::Clock;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tracing::{Instrument, Span, info_span};

use super::committer::{Committer, Message, Queued};
use super::database::{Connection, Database};
use super::fault::DbResult;
use super::job::{Job, Outcome, WriteJob};
use super::metrics::WriterMetrics;
use super::readers::Readers;
use super::relay::Relay;
use crate::{SessionCache, unavailable};

const QUEUE: usize = 8192;

pub struct Writer {
    queue: mpsc::Sender<Message>,
    metrics: Arc<WriterMetrics>,
}

impl Writer {
    pub fn start(
        database: Arc<Database>,
        connection: Connection,
        readers: Readers,
        cache: Option<Arc<SessionCache>>,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let (queue, messages) = mpsc::channel(QUEUE);
        let (metrics, is_local) = (Arc::new(WriterMetrics::new()?), database.is_exclusive());
        let committer = Committer {
            database,
            connection: Some(connection),
            readers,
            relay: None,
            cache,
            clock,
            metrics: metrics.clone(),
        };
        let work = committer.run(messages).instrument(info_span!(parent: None, "writer"));
        if is_local {
            // Jobs run on the thread that SQLite blocks, so a query costs no change of threads.
            let (thread, runtime) = (std::thread::Builder::new(), Handle::current());
            thread.name("writer".to_owned()).spawn(move || runtime.block_on(work))?;
        } else {
            tokio::spawn(work);
        }
        Ok(Self { queue, metrics })
    }

    pub fn submit<Context: Clone + Send + Sync + 'static, T: Send + 'static>(
        &self,
        context: Context,
        job: impl WriteJob<Context, T>,
    ) -> BoxFuture<'static, Result<T, Error>> {
        outcome(self.enqueue(Arc::new(move |tx| {
            let (context, job) = (context.clone(), job.clone());
            Box::pin(async move { Ok(Box::new(job.start(&context, tx).await?) as Outcome) })
        })))
    }

    fn enqueue(&self, job: Job) -> Result<Answer, Error> {
        let (reply, answer) = oneshot::channel();
        let queued = Queued { job, reply, since: Instant::now(), span: Span::current() };
        self.queue.try_send(Message::Job(queued)).map(|()| answer).map_err(|_| {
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

    pub async fn close(&self) -> DbResult<()> {
        let (reply, closed) = oneshot::channel();
        _ = self.queue.send(Message::Close(reply)).await;
        closed.await.unwrap_or(Ok(()))
    }
}

type Answer = oneshot::Receiver<Result<Outcome, Error>>;

/// It stands apart so that it is compiled for each kind of result, and not for each job.
fn outcome<T: Send + 'static>(
    queued: Result<Answer, Error>,
) -> BoxFuture<'static, Result<T, Error>> {
    Box::pin(async move {
        let outcome = queued?.await.unwrap_or_else(|_| Err(unavailable()))?;
        Ok(*outcome.downcast().expect("a job's outcome has the type that it was submitted with"))
    })
}
