//! The state that all services share.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use futures::future::BoxFuture;
use headway_model::wire::{Error, json};
use headway_store::{Database, Store, Tx, WriteJob, until_stored};
use headway_system::clock::Clock;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{Instrument, Span};

use crate::config::{Config, LiveConfig};
use crate::events::{Announcement, Hub, PeerMessage};
use crate::runtime::deadline_timer::DeadlineTimer;
use crate::runtime::live_turns::LiveTurns;
use crate::runtime::metrics::Metrics;
use crate::runtime::running_tasks::RunningTasks;
use crate::runtime::write_order;

/// Of all requests that are being served, which bounds the writes that wait.
const MAX_REQUEST_BYTES: usize = 128 << 20;

/// A cheap handle to a running gateway.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

pub struct Shared {
    pub config: LiveConfig,
    /// Names this process in the store, beside the work that it hosts.
    pub(crate) id: i64,
    /// False in a command that opened the store by itself.
    pub(crate) is_serving: bool,
    pub(crate) clock: Clock,
    pub(crate) store: Store,
    pub(crate) hub: Hub,
    pub(crate) metrics: Metrics,
    pub(crate) lease_timer: DeadlineTimer,
    pub(crate) flow_timer: DeadlineTimer,
    pub(crate) pipeline_timer: DeadlineTimer,
    pub(crate) schedule_timer: DeadlineTimer,
    pub(crate) alert_timer: DeadlineTimer,
    pub(crate) live_turns: LiveTurns,
    pub(crate) running_tasks: RunningTasks,
    /// One permit for each byte of params that may be in hand.
    pub(crate) request_room: Semaphore,
    pub(crate) has_had_viewer: AtomicBool,
    pub(crate) is_leading: AtomicBool,
    /// Its latest beats did not reach the database that it shares.
    pub(crate) is_cut_off: AtomicBool,
    /// The state directory and the config file, which no file tool may open.
    pub(crate) private_paths: Vec<PathBuf>,
    pub(crate) state_dir: PathBuf,
    pub(crate) started: Instant,
    pub(crate) stopping: CancellationToken,
    /// Connections and background work, which a shutdown waits for.
    pub(crate) background: TaskTracker,
}

impl Gateway {
    pub(crate) async fn open(
        config: Config,
        clock: Clock,
        database: Database,
        live_turns: LiveTurns,
        state_dir: &Path,
        is_serving: bool,
    ) -> anyhow::Result<Self> {
        let store = Store::open(database, clock.clone()).await?;
        Ok(Self(Arc::new(Shared {
            id: fastrand::i32(1..).into(),
            is_serving,
            request_room: Semaphore::new(MAX_REQUEST_BYTES),
            running_tasks: RunningTasks::default(),
            flow_timer: DeadlineTimer::new(clock.clone()),
            pipeline_timer: DeadlineTimer::new(clock.clone()),
            schedule_timer: DeadlineTimer::new(clock.clone()),
            alert_timer: DeadlineTimer::new(clock.clone()),
            private_paths: config.file.iter().cloned().chain([state_dir.to_owned()]).collect(),
            live_turns,
            state_dir: state_dir.to_owned(),
            has_had_viewer: AtomicBool::new(false),
            is_leading: AtomicBool::new(!store.is_shared()),
            is_cut_off: AtomicBool::new(false),
            config: LiveConfig::new(config),
            store,
            hub: Hub::new(),
            metrics: Metrics::new()?,
            lease_timer: DeadlineTimer::new(clock.clone()),
            started: Instant::now(),
            stopping: CancellationToken::new(),
            background: TaskTracker::new(),
            clock,
        })))
    }

    /// A handle for callbacks that the gateway itself owns, which must not keep it alive.
    pub(crate) fn weak(&self) -> impl Fn() -> Option<Self> + Send + Sync + use<> {
        let weak = Arc::downgrade(&self.0);
        move || weak.upgrade().map(Self)
    }

    /// Runs `job` in a transaction and answers once that is durably committed.
    pub(crate) fn write<T: Send + 'static>(
        &self,
        job: impl WriteJob<Self, T>,
    ) -> BoxFuture<'static, Result<T, Error>> {
        let outcome = self.store.write(self.clone(), job);
        write_order::pass_turn();
        outcome
    }

    /// A write that reads nothing and refuses nothing.
    pub(crate) fn write_plainly(
        &self,
        change: impl FnOnce(&mut Tx) + Clone + Send + Sync + 'static,
    ) -> BoxFuture<'static, Result<(), Error>> {
        self.write(async move |_, tx| {
            change(tx);
            Ok(())
        })
    }

    /// For the end of some work, which looks busy until that is stored.
    pub(crate) async fn write_until_stored<T: Send + 'static>(
        &self,
        job: impl WriteJob<Self, T>,
    ) -> Result<T, Error> {
        until_stored(move || self.write(job.clone())).await
    }

    /// Announces once `tx` has committed, in the order of commits.
    pub(crate) fn announce_after(&self, tx: &mut Tx, announcement: Announcement) {
        self.relay(tx, || PeerMessage::of(&announcement));
        let hub = self.hub.clone();
        tx.after_commit(move || hub.announce(announcement));
    }

    /// Tells the other gateways, if there can be any.
    pub(crate) fn relay(&self, tx: &mut Tx, item: impl FnOnce() -> PeerMessage) {
        if self.store.is_shared() {
            tx.relay(json::encode(&item()));
        }
    }

    /// Runs `work` in the background until it ends or the gateway stops. `span` names it in the log.
    pub(crate) fn spawn(&self, span: Span, work: impl Future<Output = ()> + Send + 'static) {
        // Boxed, so that the runtime's machinery is compiled once and not for each kind of work.
        self.spawn_boxed(span, Box::pin(work));
    }

    fn spawn_boxed(&self, span: Span, work: BoxFuture<'static, ()>) {
        self.background
            .spawn(self.stopping.clone().run_until_cancelled_owned(work).instrument(span));
    }
}

impl Deref for Gateway {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
