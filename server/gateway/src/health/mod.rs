//! How the gateway is doing. A limited token learns only of its own sessions.

pub(crate) mod metrics;

use headway_model::access::Scope;
use headway_model::card::tool;
use headway_model::wire::Error;
use headway_model::wire::methods::{AgentHealth, GetHealth, Health, SessionCount};
use headway_store::SessionFilter;

use crate::access::Caller;
use crate::{Gateway, channels};

pub(crate) async fn get(gateway: &Gateway, caller: &Caller, _: GetHealth) -> Result<Health, Error> {
    let health = snapshot(gateway);
    let count = session_count(gateway, caller).await?;
    Ok(Health {
        sessions: Some(SessionCount { count }),
        channels: channels::last_error::health(
            gateway,
            caller.require(Scope::Read).is_ok() && caller.sessions().is_none(),
        )
        .await?,
        duration_ms: gateway.clock.now() - health.ts,
        ..health
    })
}

/// The part that needs no database.
pub fn snapshot(gateway: &Gateway) -> Health {
    let config = &gateway.config;
    Health {
        ok: true,
        ts: gateway.clock.now(),
        agents: config.agents.keys().map(|id| AgentHealth { agent_id: id.clone() }).collect(),
        default_agent_id: config.default_agent().map(str::to_owned),
        disabled_tools: [tool::NAME]
            .into_iter()
            .filter(|name| !config.tools.allows(name))
            .map(Into::into)
            .collect(),
        is_demo: config.is_demo,
        ..Health::default()
    }
}

async fn session_count(gateway: &Gateway, caller: &Caller) -> Result<i64, Error> {
    gateway
        .store
        .count_sessions(&SessionFilter { patterns: caller.sessions(), ..Default::default() })
        .await
}
