//! Runs that report themselves, and the leases that end those who stop reporting.

pub mod activity;
pub mod jobs;

use std::sync::Arc;

use futures::future::try_join_all;
use headway_model::session::{Report, RunSummary, Session, Source};
use headway_model::text::{check_identifier, short_field};
use headway_model::wire::Error;
use headway_model::wire::methods::{Origin, ReportRun, ReportedRun};
use headway_model::{DAY, SECOND};
use headway_store::CheckedAddress;

use crate::Gateway;
use crate::access::Caller;
use crate::sessions::{self, IfMissing};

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
    let run = gateway.write(async move |gateway, tx| {
        let is_active =
            |session: Arc<Session>| session.active_runs().any(|run| run.id == params.run_id);
        if params.if_active == Some(true) && !tx.session(&address).await?.is_some_and(is_active) {
            return Ok(None);
        }
        let if_missing = IfMissing::CreateElseRelabel(origin);
        sessions::edit_within(gateway, tx, &address, if_missing, async |session, tx| {
            session.report_run(report, tx.now)?;
            Ok(session.run(&params.run_id).map(RunSummary::of))
        })
        .await
    });
    Ok(ReportedRun { ok: true, run: run.await? })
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
            gateway.lease_timer.fire_by(gateway.clock.now() + SECOND);
        }
    }
}

pub async fn pull_back_leases(gateway: &Gateway) -> Result<(), Error> {
    for session in gateway.store.sessions_by_lease(i64::MAX).await? {
        let mut pulled = session.clone();
        pulled.pull_back_leases(gateway.clock.now());
        if pulled != session {
            let (address, if_missing) = (CheckedAddress::of(&session), IfMissing::Answer(Ok(())));
            let edited = sessions::edit(gateway, address, if_missing, async |session, tx| {
                session.pull_back_leases(tx.now);
                Ok(())
            });
            edited.await?;
        }
    }
    Ok(())
}

async fn expire_due(gateway: &Gateway) -> Result<(), Error> {
    let soonest = gateway.store.sessions_by_lease(EXPIRIES_AT_ONCE).await?;
    let now = gateway.clock.now();
    let due = soonest.iter().filter(|session| session.next_lease_end() <= Some(now));
    if let Err(error) =
        try_join_all(due.clone().map(|session| expire(gateway, CheckedAddress::of(session)))).await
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

async fn expire(gateway: &Gateway, address: CheckedAddress) -> Result<(), Error> {
    sessions::edit(gateway, address, IfMissing::Answer(Ok(())), async |session, tx| {
        session.expire_leases(tx.now);
        Ok(())
    })
    .await
}
