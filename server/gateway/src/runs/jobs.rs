//! The jobs of coding agents and scripts, as their companion or `headway run` reports them.

use futures::future::try_join_all;
use headway_model::chat::instructions;
use headway_model::outside::*;
use headway_model::session::Session;
use headway_model::text::{check_identifier, check_length};
use headway_model::wire::Error;
use headway_model::wire::methods::{GetDiff, GetOutput, SyncJob, SyncedJob};
use headway_model::{Millis, SECOND};
use headway_store::{CheckedAddress, Draft, JobResult, Tx, TxResult};

use super::MAX_RUN_ID_BYTES;
use crate::Gateway;
use crate::access::Caller;
use crate::events::Announcement;
use crate::sessions::{self, Edit, IfMissing};

const MAX_ENTRIES: usize = 256;
const RETURN_TIME: Millis = 10 * SECOND;
const MAX_EXTENDED: i64 = 1024;

pub async fn sync(gateway: &Gateway, caller: &Caller, params: SyncJob) -> Result<SyncedJob, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    check(&params)?;
    let SyncJob { sent_at, identity, job, diff, output, opening, conversation, .. } = params;
    let (control, results) = (params.control, params.results.unwrap_or_default());
    let earlier = match &params.succeeds {
        Some(key) => caller.address(gateway, key, params.agent_id.as_deref()).await.ok(),
        None => None,
    };
    let origin = super::outside_origin(params.origin)?;
    let is_cleared = params.is_cleared == Some(true);
    let if_missing = match (&conversation, is_cleared && job.is_none()) {
        (_, true) => IfMissing::Answer(Ok(SyncedJob { ok: true, ..SyncedJob::default() })),
        (Some(_), _) => IfMissing::Create(origin),
        (None, _) => IfMissing::CreateElseRelabel(origin),
    };
    sessions::edit(gateway, address, if_missing, async move |session, tx| {
        session.identify(identity.unwrap_or_default());
        if let Some(earlier) = earlier {
            succeed(session, tx, &earlier).await?;
        }
        let job_id = job.as_ref().map(|job| job.id.clone());
        if let Some(job) = job {
            if session.run(&job.id).is_none() {
                tx.drop_job_results(session);
            }
            session.sync_job(job.at_time(sent_at, tx.now), conversation.clone(), tx.now)?;
        }
        if let Some(conversation) = &conversation {
            session.take_results(conversation, results, tx.now);
        }
        if let Some(diff) = diff {
            tx.save_job_result(session, &diff);
            session.note_results(Some(diff.changes));
        }
        if let Some(output) = output {
            tx.save_job_result(session, &output);
            session.note_results(None);
        }
        if is_cleared {
            session.clear_conversation(tx.now);
        }
        let cue = opening.and_then(|opening| session.cue(opening, job_id.as_deref(), tx.now));
        let orders = conversation.map(|it| session.fetch_orders(&it, control, tx.now));
        Ok(SyncedJob {
            ok: true,
            orders: orders.filter(|orders| !orders.is_empty()),
            has_message_waiting: session.has_refresh_waiting(),
            message: cue.map(|cue| instructions::for_outside(cue, session.card())),
        })
    })
    .await
}

/// The chats that followed a conversation follow the one that it was cleared for.
async fn succeed(session: &mut Edit, tx: &mut Tx, earlier: &CheckedAddress) -> TxResult<()> {
    if tx.session(earlier).await?.is_some_and(|earlier| session.succeed(&earlier)) {
        for draft in tx.follows_of(earlier).await? {
            tx.delete_draft(&draft, false).await?;
            let moved = Draft {
                address: CheckedAddress::of(session),
                told: None,
                told_through: tx.now,
                ..draft
            };
            // It keeps its message, unless the chat follows the new session already.
            if tx.add_draft(&moved).await? {
                tx.update_draft(&moved);
            }
            session.gateway.announce_after(tx, Announcement::DeliveriesChanged);
        }
    }
    Ok(())
}

/// Gives companions time to find a gateway that has just started, before their jobs count as lost.
pub async fn extend_leases(gateway: &Gateway) -> Result<(), Error> {
    let until = gateway.clock.now() + RETURN_TIME;
    let mut soonest = gateway.store.sessions_by_lease(MAX_EXTENDED).await?;
    soonest.retain(|session| session.outside().is_some() && session.next_lease_end() < Some(until));
    let extend = |session| {
        let (address, if_missing) = (CheckedAddress::of(session), IfMissing::Answer(Ok(())));
        sessions::edit(gateway, address, if_missing, async move |session, _| {
            session.extend_job_leases(until);
            Ok(())
        })
    };
    try_join_all(soonest.iter().map(extend)).await.map(drop)
}

pub async fn diff(gateway: &Gateway, caller: &Caller, params: GetDiff) -> Result<Diff, Error> {
    result(gateway, caller, &params.key, params.agent_id.as_deref()).await
}

pub async fn output(
    gateway: &Gateway,
    caller: &Caller,
    params: GetOutput,
) -> Result<Output, Error> {
    result(gateway, caller, &params.key, params.agent_id.as_deref()).await
}

async fn result<R: JobResult + Default>(
    gateway: &Gateway,
    caller: &Caller,
    key: &str,
    agent_id: Option<&str>,
) -> Result<R, Error> {
    let address = caller.address(gateway, key, agent_id).await?;
    let session = gateway.store.session(&address).await?;
    let session: &Session =
        session.as_ref().ok_or_else(|| Error::session_not_found(&address.display_key()))?;
    Ok(gateway.store.job_result(session).await?.unwrap_or_default())
}

/// What is shortened on the way in needs no check.
fn check(SyncJob { job, diff, output, conversation, results, .. }: &SyncJob) -> Result<(), Error> {
    if results.as_ref().is_some_and(|results| results.len() > MAX_ENTRIES) {
        return Err(Error::invalid(format!("there can be at most {MAX_ENTRIES} results")));
    }
    if let Some(conversation) = conversation {
        check_identifier("conversation", conversation, MAX_RUN_ID_BYTES)?;
    }
    if let Some(diff) = diff {
        check_length("diff.diff", &diff.diff, MAX_DIFF_BYTES)?;
    }
    for stream in output.iter().flat_map(|output| [&output.stdout, &output.stderr]) {
        check_length("a stream of output", stream, MAX_OUTPUT_BYTES)?;
    }
    let Some(job) = job else { return Ok(()) };
    check_identifier("job.id", &job.id, MAX_RUN_ID_BYTES)?;
    if job.entries.len() > MAX_ENTRIES || job.requests.len() > MAX_OPEN_REQUESTS {
        return Err(Error::invalid(format!(
            "a job can have at most {MAX_ENTRIES} entries and {MAX_OPEN_REQUESTS} requests"
        )));
    }
    if let Some(bar) = &job.bar {
        check_length("job.bar.label", &bar.label, MAX_LINE_BYTES)?;
    }
    for OpenRequest { id, request, .. } in job.requests.iter().chain(&job.question) {
        check_identifier("a request's id", id, 2 * MAX_RUN_ID_BYTES)?;
        for text in std::iter::once(request.ask.text()).chain(request.detail.as_deref()) {
            check_length("a request's text", text, MAX_DETAIL_BYTES)?;
        }
    }
    Ok(())
}
