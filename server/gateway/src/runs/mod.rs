//! Runs that report themselves, and the leases that end those who stop reporting.

pub mod activity;

use futures::future::try_join_all;
use headway_model::address::Address;
use headway_model::session::{Report, RunSummary, Source};
use headway_model::text::{check_identifier, short_field};
use headway_model::wire::Error;
use headway_model::wire::methods::{Origin, ReportRun, ReportedRun};
use headway_model::{DAY, SECOND};
use headway_system::clock;

use crate::Gateway;
use crate::access::Caller;
use crate::sessions::{
    Edit, {self},
};

pub const MAX_RUN_ID_BYTES: usize = 256;
const MAX_REASON_BYTES: usize = 2048;
const EXPIRIES_AT_ONCE: i64 = 64;

pub async fn report(
    gateway: &Gateway,
    caller: &Caller,
    params: ReportRun,
) -> Result<ReportedRun, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    check_identifier("runId", &params.run_id, MAX_RUN_ID_BYTES)?;
    let origin = outside_origin(params.origin)?;
    let report = Report {
        run_id: params.run_id.clone(),
        state: params.state,
        reason: short_field("reason", params.reason.as_deref(), MAX_REASON_BYTES)?,
        lease_ms: params
            .lease_ms
            .map(|lease| Error::check_range("leaseMs", lease, 1..=7 * DAY))
            .transpose()?,
        is_final: params.r#final.unwrap_or(false),
    };
    gateway
        .write(move |gateway, tx| {
            Box::pin(async move {
                if params.if_active == Some(true) {
                    let session = tx.session(&address).await?;
                    if !session.is_some_and(|session| {
                        session.active_runs().any(|run| run.id == params.run_id)
                    }) {
                        return Ok(ReportedRun { ok: true, run: None });
                    }
                }
                let mut session = Edit::ensure(&gateway, tx, &address, origin).await?;
                session.report_run(report, tx.now)?;
                Ok(ReportedRun {
                    ok: true,
                    run: session.save(tx).await?.run(&params.run_id).map(RunSummary::of),
                })
            })
        })
        .await
}

pub fn outside_origin(origin: Option<Origin>) -> Result<Origin, Error> {
    let origin = origin.unwrap_or(Origin { source: Source::Api, label: None, folder: None });
    if matches!(origin.source, Source::Gateway | Source::Pipeline) {
        return Err(Error::invalid("origin.source must be cli, mcp, hook or api"));
    }
    Ok(origin)
}

/// Sleeps until the next lease ends, and marks its run as lost.
pub async fn expire_leases(gateway: Gateway) {
    loop {
        gateway.lease_timer.fired(10 * SECOND).await;
        if expire_due(&gateway).await.is_err() {
            gateway.lease_timer.fire_by(clock::now() + SECOND);
        }
    }
}

async fn expire_due(gateway: &Gateway) -> Result<(), Error> {
    let soonest = gateway.store.sessions_by_lease(EXPIRIES_AT_ONCE).await?;
    let now = clock::now();
    let due = soonest.iter().filter(|session| session.next_lease_end() <= Some(now));
    if let Err(error) =
        try_join_all(due.clone().map(|session| expire(gateway, session.address.clone()))).await
    {
        // A full disk must not keep a dead run looking alive.
        due.for_each(|session| sessions::announce_unsaved(gateway, session));
        return Err(error);
    }
    // If that one was due, this fires at once, and the next round finds what follows it.
    if let Some(first) = soonest.first().and_then(|session| session.next_lease_end()) {
        gateway.lease_timer.fire_by(first);
    }
    Ok(())
}

async fn expire(gateway: &Gateway, address: Address) -> Result<(), Error> {
    gateway
        .write(move |gateway, tx| {
            Box::pin(async move {
                let Some(mut session) = Edit::find(&gateway, tx, &address).await? else {
                    return Ok(());
                };
                session.expire_leases(tx.now);
                session.save(tx).await.map(drop)
            })
        })
        .await
}
