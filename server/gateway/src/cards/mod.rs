//! Reading and writing progress cards, and the dashboards that show them.

pub(crate) mod dashboards;
pub mod first_viewer;

use headway_model::address::Address;
use headway_model::card::{Card, Content, tool};
use headway_model::chat::instructions;
use headway_model::session::{Cue, RunKind, Source, Writer};
use headway_model::wire::events::CardChanged;
use headway_model::wire::methods::*;
use headway_model::wire::{Cause, Code, Error};
use headway_store::{CheckedAddress, Tx, TxResult};
use uuid::Uuid;

use crate::access::Caller;
use crate::events::{Announcement, Subject};
use crate::sessions::{self, IfMissing, SessionEvents};
use crate::{Gateway, runs};

pub(crate) async fn get(
    gateway: &Gateway,
    caller: &Caller,
    params: GetCard,
) -> Result<CurrentCard, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    Ok(CurrentCard {
        card: gateway.store.session(&address).await?.and_then(|session| session.card().cloned()),
    })
}

pub(crate) async fn put(
    gateway: &Gateway,
    caller: &Caller,
    params: PutCard,
) -> Result<CurrentCard, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let content = Content::new(params.markdown, params.plan)?;
    if let Some(revision) = params.expected_revision {
        Error::check_range(
            "invalid progressCard.put params: expectedRevision",
            revision,
            1..=i64::MAX,
        )?;
        if !content.is_empty() {
            return Err(Error::invalid("expectedRevision is only valid when clearing a card"));
        }
    }
    if content.is_empty() {
        let expected = params.expected_revision;
        let cleared =
            gateway.write(async move |gateway, tx| clear(gateway, tx, &address, expected).await);
        return Ok(CurrentCard { card: cleared.await? });
    }
    sessions::edit(gateway, address, IfMissing::Refuse, async move |session, tx| {
        session.write_card(content, Writer::Plain, tx.now);
        Ok(CurrentCard { card: session.card().cloned() })
    })
    .await
}

pub(crate) async fn report(
    gateway: &Gateway,
    caller: &Caller,
    params: ReportCard,
) -> Result<ReportedCard, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let origin = runs::outside_origin(params.origin)?;
    if origin.source == Source::Mcp {
        check_tool_is_offered(gateway, &address)?;
    }
    let content = Content::new(params.markdown, params.plan)?;
    let takes_requests = origin.source == Source::Mcp;
    let writer = Writer::Outside {
        run_id: Uuid::new_v4().to_string(),
        is_final: params.r#final.unwrap_or(false),
        takes_requests,
    };
    let reported = gateway.write(async move |gateway, tx| {
        if content.is_empty() && tx.session(&address).await?.is_none_or(|it| it.card().is_none()) {
            let card = clear(gateway, tx, &address, None).await?;
            return Ok(ReportedCard { card, implicit_run_id: None, message: None });
        }
        let if_missing = IfMissing::CreateElseRelabel(origin);
        sessions::edit_within(gateway, tx, &address, if_missing, async move |session, tx| {
            let is_asked = takes_requests && !content.is_empty() && session.relay_refreshes();
            session.write_card(content, writer, tx.now);
            let implicit_run = session.active_run().filter(|run| run.kind == RunKind::Implicit);
            Ok(ReportedCard {
                card: session.card().cloned(),
                implicit_run_id: implicit_run.map(|run| run.id.clone()),
                message: is_asked
                    .then(|| instructions::for_outside(Cue::Refresh, None).trim_end().to_owned()),
            })
        })
        .await
    });
    reported.await
}

pub(crate) async fn history(
    gateway: &Gateway,
    caller: &Caller,
    params: GetCardHistory,
) -> Result<CardHistory, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let limit = Error::check_range(
        "limit",
        params.limit.unwrap_or(MAX_HISTORY_PAGE),
        1..=MAX_HISTORY_PAGE,
    )?;
    let before = Error::check_range("before", params.before.unwrap_or(i64::MAX), 1..=i64::MAX)?;
    let Some(session) = gateway.store.session(&address).await? else {
        return Ok(CardHistory { revisions: Vec::new() });
    };
    let oldest = session.revision() + 1 - i64::from(gateway.config.cards.keep_revisions.get());
    Ok(CardHistory { revisions: gateway.store.revisions(&session, oldest..before, limit).await? })
}

/// Returns the card that stays, if `expected_revision` is not the current one.
async fn clear(
    gateway: &Gateway,
    tx: &mut Tx,
    address: &CheckedAddress,
    expected_revision: Option<i64>,
) -> TxResult<Option<Card>> {
    let found = sessions::edit_within(
        gateway,
        tx,
        address,
        IfMissing::Answer(Ok(None)),
        async |session, tx| {
            let revision = session.revision();
            if expected_revision
                .is_none_or(|expected| session.card().is_some_and(|card| card.revision == expected))
            {
                session.clear_card(tx.now);
            }
            // The protocol announces every put that answers null, also one that changed nothing.
            if session.card().is_none() && session.revision() == revision {
                SessionEvents::new(gateway, tx, session).card();
            }
            Ok(Some(session.card().cloned()))
        },
    )
    .await?;
    if found.is_none() {
        let hint = CardChanged { session_key: address.display_key(), revision: None };
        gateway.announce_after(tx, Announcement::event(Some(Subject::at(address)), hint));
    }
    Ok(found.flatten())
}

pub(crate) fn check_tool_is_offered(gateway: &Gateway, address: &Address) -> Result<(), Error> {
    let refusal = if address.is_subagent() {
        tool::SUBAGENT_REFUSAL
    } else if !gateway.config.tools.allows(tool::NAME) {
        "progress_card is switched off in the gateway's configuration"
    } else {
        return Ok(());
    };
    Err(Error::new(Code::Forbidden, refusal).because(Cause::ToolDisabled))
}
