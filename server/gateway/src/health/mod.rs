//! How the gateway is doing. A limited token learns only of its own sessions.

use std::sync::atomic::Ordering;

use headway_model::access::Scope;
use headway_model::card::tool;
use headway_model::wire::Error;
use headway_model::wire::methods::{AgentHealth, GetHealth, Health, SessionCount};
use headway_store::SessionFilter;

use crate::access::Caller;
use crate::runtime::metrics::sample;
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
        ..Health::default()
    }
}

pub(crate) async fn metrics(gateway: &Gateway, caller: &Caller) -> Result<String, Error> {
    caller.require(Scope::Read)?;
    let mut samples = vec![sample(
        "uptime_seconds",
        "Time since the gateway started.",
        gateway.started.elapsed().as_secs(),
    )];
    // The other metrics matter most while the database is away.
    if let Ok(count) = session_count(gateway, caller).await {
        samples.push(sample(
            "sessions",
            "Sessions that this token participates in.",
            count.unsigned_abs(),
        ));
    }
    if caller.sessions().is_none() {
        let (counters, writer) = (&gateway.counters, gateway.store.counters());
        samples.extend([
            sample(
                "connections",
                "Open WebSocket connections.",
                counters.connections_opened.get().saturating_sub(counters.connections_closed.get()),
            ),
            sample(
                "leader",
                "1 if this gateway runs schedules and channels.",
                gateway.is_leading.load(Ordering::Relaxed).into(),
            ),
            sample("requests_total", "Method calls.", counters.requests.get()),
            sample(
                "refusals_total",
                "Method calls answered with an error.",
                counters.refusals.get(),
            ),
            sample("card_writes_total", "Committed card revisions.", counters.card_writes.get()),
            sample(
                "commits_total",
                "Durable commits, each of one or more writes.",
                writer.commits.get(),
            ),
            sample(
                "commit_failures_total",
                "Batches lost to a database error.",
                writer.failures.get(),
            ),
            sample(
                "bad_tokens_total",
                "Attempts with an unknown token.",
                counters.bad_tokens.get(),
            ),
            sample(
                "slow_readers_total",
                "Connections closed for falling behind.",
                counters.slow_readers.get(),
            ),
        ]);
    }
    Ok(samples.concat())
}

async fn session_count(gateway: &Gateway, caller: &Caller) -> Result<i64, Error> {
    gateway
        .store
        .count_sessions(&SessionFilter { patterns: caller.sessions(), ..Default::default() })
        .await
}
