//! The text of `/metrics`: what was counted so far, and the levels at this moment.

use std::sync::atomic::Ordering;

use futures::future::OptionFuture;
use headway_model::access::Scope;
use headway_model::wire::Error;
use prometheus::{Registry, TextEncoder, register_int_gauge_with_registry};

use super::session_count;
use crate::Gateway;
use crate::access::Caller;

/// A gauge's name, help and value. With no value it is left out.
type Level = (&'static str, &'static str, Option<i64>);

pub async fn text(gateway: &Gateway, caller: &Caller) -> Result<String, Error> {
    caller.require(Scope::Read)?;
    // The other metrics matter most while the database is away, so these two may fail.
    let sees_all = caller.sessions().is_none();
    let outbox = OptionFuture::from(sees_all.then(|| gateway.store.outbox_depth()));
    let (sessions, outbox) = tokio::join!(session_count(gateway, caller), outbox);
    let uptime = gateway.started.elapsed().as_secs().cast_signed();
    let mut levels = vec![
        ("headway_uptime_seconds", "Time since the gateway started.", Some(uptime)),
        ("headway_sessions", "Sessions that this token participates in.", sessions.ok()),
    ];
    let mut families = Vec::new();
    if sees_all {
        levels.extend(whole_gateway(gateway, outbox.and_then(Result::ok)));
        families.extend(gateway.metrics.registry.gather());
        families.extend(gateway.store.metrics());
    }
    let encoded = gauges(levels).and_then(|gauges| {
        TextEncoder::new().encode_to_string(&[gauges.gather(), families].concat())
    });
    encoded.map_err(|error| Error::temporary(format!("cannot encode the metrics: {error}")))
}

fn whole_gateway(gateway: &Gateway, outbox_depth: Option<i64>) -> [Level; 5] {
    let count = |count: usize| i64::try_from(count).ok();
    [
        (
            "headway_leader",
            "1 if this gateway runs schedules and channels.",
            Some(gateway.is_leading.load(Ordering::Relaxed).into()),
        ),
        (
            "headway_write_queue_depth",
            "Writes that wait for their batch.",
            count(gateway.store.queued_writes()),
        ),
        (
            "headway_event_queue_depth",
            "Events that the slowest reader has yet to take.",
            count(gateway.hub.backlog()),
        ),
        ("headway_outbox_depth", "Messages that wait for a chat or a webhook.", outbox_depth),
        (
            "headway_running_tasks",
            "Tasks that this gateway is working on.",
            count(gateway.running_tasks.ids().len()),
        ),
    ]
}

/// A registry for this one answer, since the number of sessions depends on who asks.
fn gauges(levels: Vec<Level>) -> prometheus::Result<Registry> {
    let registry = Registry::new();
    for (name, help, value) in levels {
        if let Some(value) = value {
            register_int_gauge_with_registry!(name, help, registry)?.set(value);
        }
    }
    Ok(registry)
}
