//! Asking a session's agent to bring its card up to date.

use headway_model::session::Session;
use headway_model::text::check_identifier;
use headway_model::wire::methods::{REFRESH_PREFIX, RefreshAccepted, RefreshCard};
use headway_model::wire::{Cause, Code, Error, json};
use sha2::{Digest, Sha256};

use crate::access::Caller;
use crate::runs::MAX_RUN_ID_BYTES;
use crate::sessions::{self, IfMissing};
use crate::{Gateway, cards};

pub async fn refresh(
    gateway: &Gateway,
    caller: &Caller,
    params: RefreshCard,
) -> Result<RefreshAccepted, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    check_identifier("idempotencyKey", &params.idempotency_key, MAX_RUN_ID_BYTES)?;
    let digest =
        Sha256::digest(json::encode(&[address.agent_id(), address.key(), &params.idempotency_key]));
    let run_id = format!("{REFRESH_PREFIX}{}", hex::encode(digest));
    let no_card = || Error::invalid("There is no progress card to refresh.");
    sessions::edit(gateway, address, IfMissing::Answer(Err(no_card())), async move |session, tx| {
        session.card().ok_or_else(no_card)?;
        let current = session.revision();
        let baseline = tx.note_request(session, &run_id).await?;
        if baseline.is_none() {
            check_can_be_asked(&session.gateway, session)?;
            session.request_refresh(run_id.clone(), tx.now)?;
            session.check_room(tx).await?;
        } else if baseline == Some(current) && !session.is_in_flight(&run_id) {
            let ended = Error::new(
                Code::Unavailable,
                "That refresh ended without a new card; ask again with a new key.",
            );
            Err(ended.because(Cause::ProgressCardRefreshTerminal))?;
        }
        Ok(RefreshAccepted {
            run_id,
            status: "accepted".to_owned(),
            revision: baseline.unwrap_or(current),
        })
    })
    .await
}

fn check_can_be_asked(gateway: &Gateway, session: &Session) -> Result<(), Error> {
    let is_hosted_over_acp =
        gateway.config.agent(session.address.agent_id()).is_ok_and(|agent| agent.acp.is_some());
    let reachable = match session.source.is_outside() {
        true if session.takes_requests() => Ok(()),
        true => Err(Error::invalid(
            "This session is driven from outside the gateway, and no agent that could be asked is at work in it.",
        )),
        false if is_hosted_over_acp && session.turn().is_none() => Err(Error::invalid(
            "An agent hosted over ACP can be asked only while it works; send it a message.",
        )),
        false => super::check_has_agent(gateway, session),
    };
    reachable.and_then(|()| cards::check_tool_is_offered(gateway, &session.address)).map_err(
        |reason| Error::new(Code::Unavailable, reason.message).because(Cause::RefreshUnsupported),
    )
}
