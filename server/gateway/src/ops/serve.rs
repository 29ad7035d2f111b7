//! Starting and stopping a gateway.

use std::fs::File;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::Router;
use futures::future::BoxFuture;
use headway_model::wire::Error;
use headway_model::wire::events::Tick;
use headway_model::wire::handshake::TICK_INTERVAL;
use headway_model::wire::methods::{ReloadConfig, Reloaded};
use headway_store::Database;
use headway_system::clock;
use headway_system::clock::Clock;
use headway_system::state_dir::StateDir;
use tokio::net::TcpListener;
use tracing::{Instrument, info_span};

use crate::access::{self, Authenticator, Caller};
use crate::api::http::{self, Site};
use crate::api::reload;
use crate::config::Config;
use crate::events::Announcement;
use crate::flows::{sweep, timers};
use crate::runtime::live_turns::LiveTurns;
use crate::runtime::process_group;
use crate::{Gateway, agent, alerts, channels, cluster, pipelines, runs, schedules, sessions};

const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(30 * 60);

pub struct Options {
    pub address: SocketAddr,
    pub state_dir: StateDir,
    pub config: Config,
    /// PostgreSQL; without it the state is SQLite in the state directory.
    pub database_url: Option<String>,
    /// Without it the owner token is the one kept in the state directory.
    pub owner_token: Option<String>,
}

/// A gateway that has its port and its state, and is ready to serve.
pub struct Server {
    site: Site,
    listener: TcpListener,
    owner_token: String,
    state_lock: Option<File>,
}

impl Server {
    pub async fn start(options: Options) -> Result<Self> {
        Self::start_with_clock(options, Clock::SYSTEM).await
    }

    pub fn start_with_clock(options: Options, clock: Clock) -> BoxFuture<'static, Result<Self>> {
        // An `async fn` is compiled where it is awaited, with all that it calls or spawns. Boxing
        // keeps the whole gateway from being compiled again in the binary and in the tests.
        Box::pin(Self::open(options, clock))
    }

    async fn open(options: Options, clock: Clock) -> Result<Self> {
        let Options { address, state_dir, config, database_url, owner_token } = options;
        state_dir.create()?;
        let state_lock = database_url.is_none().then(|| state_dir.lock()).transpose()?;
        let database = Database::locate(&state_dir, database_url.as_deref())?;
        let listener = TcpListener::bind(address).await.map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => {
                anyhow!("port {} is already in use; pass another with --port", address.port())
            }
            _ => anyhow!("cannot listen on {address}: {error}"),
        })?;
        let (turns, turn_starts) = LiveTurns::new();
        let gateway = Gateway::open(config, clock, database, turns, state_dir.path(), true).await?;
        let recovered = async {
            cluster::join(&gateway).await?;
            runs::jobs::extend_leases(&gateway).await?;
            pipelines::upkeep::list_old_gates(&gateway).await?;
            sweep::renew_worker_leases(&gateway).await
        };
        recovered.await.context("cannot end the work that was cut off")?;
        gateway.spawn(info_span!("agents"), agent::host(gateway.clone(), turn_starts));

        // A given token stays off the disk, and retires the kept one; local clients get a new one.
        let kept_token = match state_dir.owner_token()?.filter(|_| owner_token.is_none()) {
            Some(token) => token,
            None => {
                let token = access::generate_token();
                state_dir.save_owner_token(&token)?;
                token
            }
        };
        let owner_token = owner_token.unwrap_or_else(|| kept_token.clone());
        let authenticator = Authenticator::new(gateway.clone(), [&owner_token, &kept_token]);
        let site = Site::new(gateway, authenticator, listener.local_addr()?);
        state_dir.save_gateway_url(&site.url())?;
        Ok(Self { site, listener, owner_token, state_lock })
    }

    pub fn url(&self) -> String {
        self.site.url()
    }

    pub fn owner_token(&self) -> &str {
        &self.owner_token
    }

    /// Each call reads the settings again.
    pub fn reloader(&self) -> impl Fn() -> BoxFuture<'static, Result<Reloaded, Error>> + use<> {
        let gateway = self.site.gateway.clone();
        move || {
            let gateway = gateway.clone();
            Box::pin(
                async move { reload::reload(&gateway, &Caller::owner(), ReloadConfig {}).await },
            )
        }
    }

    /// Serves the protocol and `pages` until `stop`, then drains connections and the writer.
    pub async fn run(self, pages: Router<Site>, stop: impl Future<Output = ()>) -> Result<()> {
        let gateway = self.site.gateway.clone();
        spawn_work(self.site, self.listener, pages);
        stop.await;
        shut_down(gateway).await?;
        // Closing the file is not enough: a child process shares it until it has started its program.
        Ok(self.state_lock.as_ref().map_or(Ok(()), File::unlock)?)
    }
}

fn spawn_work(site: Site, listener: TcpListener, pages: Router<Site>) {
    let gateway = site.gateway.clone();
    gateway.spawn(info_span!("leases"), runs::expire_leases(gateway.clone()));
    gateway.spawn(info_span!("flow_timers"), timers::run(gateway.clone()));
    gateway.spawn(info_span!("cluster"), cluster::lead(gateway.clone(), leader_work));
    gateway.spawn(info_span!("pipelines"), pipelines::upkeep::recover_stalled(gateway.clone()));
    gateway.spawn(info_span!("checkpoints"), checkpoint(gateway.clone()));
    gateway.spawn(info_span!("ticks"), tick(gateway.clone()));
    gateway.spawn(
        info_span!("listener"),
        http::listen(gateway.clone(), listener, http::router(site, pages)),
    );
}

fn shut_down(gateway: Gateway) -> BoxFuture<'static, Result<()>> {
    Box::pin(async move {
        gateway.stopping.cancel();
        gateway.background.close();
        _ = tokio::time::timeout(SHUTDOWN_GRACE, gateway.background.wait()).await;
        // Before its work counts as cut off, and another gateway tries it again.
        _ = tokio::time::timeout(SHUTDOWN_GRACE, process_group::dropped_have_ended()).await;
        // What is left undone here, the next start finishes.
        _ = cluster::leave(&gateway).await;
        gateway.store.close().await.context("cannot close the database")
    })
}

/// What only one gateway at a time may do.
async fn leader_work(gateway: Gateway) {
    tokio::join!(
        channels::run(gateway.clone()).instrument(info_span!(parent: None, "channels")),
        alerts::run(gateway.clone()).instrument(info_span!(parent: None, "alerts")),
        schedules::run(gateway.clone()).instrument(info_span!(parent: None, "schedules")),
        sessions::indexing::run(gateway.clone()).instrument(info_span!(parent: None, "indexing")),
        sessions::pruning::run(gateway.clone()).instrument(info_span!(parent: None, "pruning")),
        super::clock_steps::run(gateway.clone()).instrument(info_span!(parent: None, "clock")),
        sweep::run(gateway).instrument(info_span!(parent: None, "sweep"))
    );
}

async fn tick(gateway: Gateway) {
    loop {
        tokio::time::sleep(clock::duration(TICK_INTERVAL)).await;
        gateway.hub.announce(Announcement::event(None, Tick { ts: gateway.clock.now() }));
    }
}

async fn checkpoint(gateway: Gateway) {
    loop {
        tokio::time::sleep(CHECKPOINT_INTERVAL).await;
        gateway.store.checkpoint().await;
    }
}
