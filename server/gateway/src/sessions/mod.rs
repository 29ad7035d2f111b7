//! Creating, listing, renaming, resetting and deleting sessions.

mod edit;
mod events;
pub mod indexing;
mod occasions;
pub mod pruning;
mod save;
mod turn_writer;

pub use edit::{Edit, IfMissing, edit, edit_within, from_gateway};
use events::row;
pub use events::{SessionEvents, announce_unsaved};
use futures::future::try_join_all;
use headway_model::session::MAX_LABEL_BYTES;
use headway_model::text::short_field;
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::{CheckedAddress, SessionFilter};
pub use occasions::{new_alert, schedule_alert};
pub use turn_writer::TurnWriter;
use uuid::Uuid;

use crate::Gateway;
use crate::access::Caller;

const USUAL_PAGE: i64 = 200;
const MAX_SEARCH_BYTES: usize = 512;
/// Few enough that other writes never wait long.
const EDITS_AT_ONCE: usize = 50;

pub async fn create(
    gateway: &Gateway,
    caller: &Caller,
    params: CreateSession,
) -> Result<CreatedSession, Error> {
    let key = params.key.unwrap_or_else(|| format!("dashboard:{}", Uuid::new_v4()));
    let address = caller.address(gateway, &key, params.agent_id.as_deref()).await?;
    let if_missing = IfMissing::CreateElseRelabel(from_gateway(params.label));
    let SessionEntry { ok, key, entry } =
        edit(gateway, address, if_missing, async |session, _| Ok(entry(session))).await?;
    Ok(CreatedSession { ok, key, session_id: entry.session_id.clone(), entry, run_started: false })
}

pub async fn list(
    gateway: &Gateway,
    caller: &Caller,
    params: ListSessions,
) -> Result<SessionList, Error> {
    let limit = Error::check_range("limit", params.limit.unwrap_or(USUAL_PAGE), 1..=i64::MAX)?
        .min(MAX_SESSIONS_PER_PAGE);
    let offset = Error::check_range("offset", params.offset.unwrap_or(0), 0..=i64::from(u32::MAX))?;
    let search = short_field("search", params.search.as_deref(), MAX_SEARCH_BYTES)?;
    let agent_id = params.agent_id.map(|id| id.trim().to_lowercase());
    if let Some(id) = &agent_id {
        gateway.config.agent(id)?;
    }
    let address = match &params.key {
        Some(key) => Some(caller.address(gateway, key, agent_id.as_deref()).await?),
        None => None,
    };
    let filter = SessionFilter {
        patterns: caller.sessions(),
        agent_id: agent_id.as_deref(),
        address: address.as_ref(),
        search: search.as_deref(),
        searches_private_text: caller.reads_text(),
        unchanged_since: None,
        wants_attention: params.attention == Some(true),
    };
    let sessions = gateway.store.sessions(&filter, limit, offset).await?;
    let next_offset = offset + sessions.len() as i64;
    let sessions = Vec::from_iter(sessions.into_iter().flatten());
    let is_whole = offset == 0 && next_offset < limit;
    let total_count =
        if is_whole { next_offset } else { gateway.store.count_sessions(&filter).await? };
    Ok(SessionList {
        ts: gateway.clock.now(),
        count: sessions.len(),
        total_count,
        has_more: next_offset < total_count,
        next_offset: (next_offset < total_count).then_some(next_offset),
        defaults: Default::default(),
        sessions: sessions.iter().map(|session| caller.shown(row(gateway, session))).collect(),
    })
}

pub async fn subscribe(_: &Gateway, caller: &Caller, _: Subscribe) -> Result<Subscribed, Error> {
    caller.subscribe();
    Ok(Subscribed { subscribed: true })
}

pub async fn patch(
    gateway: &Gateway,
    caller: &Caller,
    params: PatchSession,
) -> Result<SessionEntry, Error> {
    let address = caller.address(gateway, &params.key, params.agent_id.as_deref()).await?;
    let label = short_field("label", Some(&params.label), MAX_LABEL_BYTES)?;
    edit(gateway, address, IfMissing::Refuse, async move |session, tx| {
        session.rename(label, tx.now);
        Ok(entry(session))
    })
    .await
}

pub async fn archive(
    gateway: &Gateway,
    caller: &Caller,
    ArchiveSessions { sessions, archived }: ArchiveSessions,
) -> Result<ArchivedSessions, Error> {
    Error::check_range("the length of sessions", sessions.len() as i64, 0..=MAX_SESSIONS_PER_PAGE)?;
    let mut addresses = Vec::new();
    for SessionRef { key, agent_id } in &sessions {
        addresses.push(caller.address(gateway, key, agent_id.as_deref()).await?);
    }
    let set = |address: &CheckedAddress| {
        edit(gateway, address.clone(), IfMissing::Answer(Ok(false)), async move |session, _| {
            let was_archived = session.is_archived();
            session.set_archived(archived);
            Ok(session.is_archived() != was_archived)
        })
    };
    let mut count = 0;
    for group in addresses.chunks(EDITS_AT_ONCE) {
        count += try_join_all(group.iter().map(set)).await?.into_iter().filter(|it| *it).count();
    }
    Ok(ArchivedSessions { count })
}

pub async fn reset(
    gateway: &Gateway,
    caller: &Caller,
    params: ResetSession,
) -> Result<SessionEntry, Error> {
    let address = caller.address(gateway, &params.key, params.agent_id.as_deref()).await?;
    edit(gateway, address, IfMissing::Create(from_gateway(None)), async move |session, tx| {
        if params.expected_session_id.is_some_and(|expected| expected != session.session_id) {
            Err(Error::invalid("expectedSessionId is not this session's id"))?;
        }
        session.reset(tx.now);
        Ok(entry(session))
    })
    .await
}

pub async fn delete(
    gateway: &Gateway,
    caller: &Caller,
    params: DeleteSession,
) -> Result<DeletedSession, Error> {
    let address = caller.address(gateway, &params.key, params.agent_id.as_deref()).await?;
    if address.is_main() {
        return Err(Error::invalid("an agent's main session cannot be deleted; reset it instead"));
    }
    let key = address.key().to_owned();
    let deleted = edit(gateway, address, IfMissing::Answer(Ok(false)), async |session, tx| {
        session.delete(tx);
        Ok(true)
    });
    Ok(DeletedSession { ok: true, key, deleted: deleted.await?, archived: Vec::new() })
}

fn entry(session: &Edit) -> SessionEntry {
    SessionEntry {
        ok: true,
        key: session.address.key().to_owned(),
        entry: row(&session.gateway, session),
    }
}
