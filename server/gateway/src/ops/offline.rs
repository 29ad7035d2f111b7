//! The services on a store with no gateway around them, for commands that work while it is stopped.

use std::fs::File;

use anyhow::Result;
use headway_model::wire::Error;
use headway_store::Database;
use headway_system::clock::Clock;
use headway_system::state_dir::StateDir;

use crate::Gateway;
use crate::access::Caller;
use crate::api::rpc::{self, Served};
use crate::config::Config;
use crate::runtime::live_turns::LiveTurns;

pub struct Offline {
    pub(crate) gateway: Gateway,
    _state_lock: Option<File>,
}

impl Offline {
    /// Keeps a gateway from starting meanwhile, since that would not expect sessions to change under it.
    pub async fn alone(
        state_dir: &StateDir,
        config: Config,
        database_url: Option<&str>,
    ) -> Result<Self> {
        state_dir.create()?;
        let state_lock = database_url.is_none().then(|| state_dir.share_lock()).transpose()?;
        Ok(Self {
            _state_lock: state_lock,
            ..Self::beside_gateway(state_dir, config, database_url).await?
        })
    }

    /// Safe for flows and tasks alone, which a gateway never keeps in memory.
    pub(crate) async fn beside_gateway(
        state_dir: &StateDir,
        config: Config,
        database_url: Option<&str>,
    ) -> Result<Self> {
        state_dir.create()?;
        let database = Database::locate(state_dir, database_url)?.unhurried();
        let turns = LiveTurns::new().0;
        let gateway =
            Gateway::open(config, Clock::SYSTEM, database, turns, state_dir.path(), false).await?;
        Ok(Self { gateway, _state_lock: None })
    }

    pub async fn call<M: Served>(&self, params: M) -> Result<M::Output, Error> {
        rpc::call(&self.gateway, &Caller::owner(), params).await
    }

    pub async fn close(self) -> Result<()> {
        self.gateway.store.close().await
    }
}
