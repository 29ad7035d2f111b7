//! Bringing a draft up to date with its session, one call at a time.

mod next_update;

use headway_model::channel::Destination;
use headway_model::wire::{Error, json};
use headway_store::{Draft, Posted, Purpose};
use serde_json::Value;
use sha2::{Digest, Sha256};

use self::next_update::NextUpdate;
use super::delivery_loop::{DeliveryLoop, Found};
use super::layout::{self, Line};
use super::services::{self, Call, Fault};
use crate::outbound::outbox;

const MESSAGES_AT_ONCE: i64 = 500;

/// `turn` moves past each draft that made a call, so that a busy session starves no other.
pub async fn update_one(delivery: &DeliveryLoop, turn: &mut usize) -> Result<Found, Error> {
    if let Some(draft) = delivery.gateway.store.drafts_in(&delivery.name, true).await?.pop() {
        if show(delivery, &draft, Vec::new()).await.is_ok() {
            delivery
                .gateway
                .write(async move |_, tx| Ok(tx.delete_draft(&draft, true).await?))
                .await?;
        }
        return Ok(Found::Work);
    }
    let drafts = delivery.gateway.store.drafts_in(&delivery.name, false).await?;
    let mut found = Found::Nothing;
    for (place, draft) in drafts.iter().enumerate().cycle().skip(*turn).take(drafts.len()) {
        match update(delivery, draft).await? {
            Found::Work => {
                *turn = place + 1;
                return Ok(Found::Work);
            }
            Found::Nothing => {}
            later => found = later,
        }
    }
    Ok(found)
}

async fn update(delivery: &DeliveryLoop, draft: &Draft) -> Result<Found, Error> {
    let gateway = &delivery.gateway;
    let (Some(session), Ok(settings)) =
        (gateway.store.session(&draft.address).await?, gateway.config.channel(draft.chat.channel))
    else {
        return Ok(Found::Nothing);
    };
    let update = match draft.purpose {
        Purpose::Follow => next_update::of_follow(draft, &session, settings),
        Purpose::Reply { answered_through } => {
            let unanswered = gateway
                .store
                .messages(&session, answered_through + 1..answered_through + 1 + MESSAGES_AT_ONCE)
                .await?;
            next_update::of_reply(
                draft,
                &session,
                settings,
                &unanswered,
                delivery.reply_so_far(&draft.address),
                gateway.clock.now(),
            )
        }
    };
    let (next, outgoing) = match update {
        NextUpdate::WaitUntil(time) => return Ok(Found::NothingUntil(time)),
        NextUpdate::Post(next, outgoing) => (next, outgoing),
        NextUpdate::Show(lines) => {
            let lines = layout::shrunk(lines, services::fits(draft.chat.channel));
            if draft
                .message
                .as_ref()
                .map_or(lines.is_empty(), |message| message.digest == digest(&lines))
                || delivery.refused.lock().get(&draft.id()) == Some(&digest(&lines))
            {
                return Ok(Found::Nothing);
            }
            let Ok(message) = show(delivery, draft, lines).await else { return Ok(Found::Work) };
            (Draft { message, ..draft.clone() }, None)
        }
        NextUpdate::Become(next, answer) => {
            let (lines, rest) = layout::first_message(&answer, services::fits(draft.chat.channel));
            match show(delivery, draft, lines).await {
                Ok(Some(_)) => (Draft { message: None, ..next }, Some(rest.to_owned())),
                Err(Fault::RateLimited(_) | Fault::Passing(_)) => return Ok(Found::Work),
                _ => (Draft { message: None, ..next }, Some(answer)),
            }
        }
    };
    // Until this is stored, the same message would be sent again.
    let saved = gateway.write_until_stored(async move |gateway, tx| {
        tx.update_draft(&next);
        if let Some(text) = outgoing.filter(|text| !text.trim().is_empty()) {
            outbox::post(gateway, tx, Destination::Chat(next.chat), &text, Value::Null, None)
                .await?;
        }
        Ok(())
    });
    saved.await.map(|()| Found::Work)
}

/// Makes the draft's message show `lines`, or deletes it if there are none, and returns what it is then.
async fn show(
    delivery: &DeliveryLoop,
    draft: &Draft,
    lines: Vec<Line>,
) -> Result<Option<Posted>, Fault> {
    let known = draft.message.as_ref().map(|message| message.id.as_str());
    let call = match known {
        None if lines.is_empty() => return Ok(None),
        None => Call::Send(&lines),
        Some(id) if lines.is_empty() => Call::Delete(id),
        Some(id) => Call::Edit(id, &lines),
    };
    delivery.refused.lock().remove(&draft.id());
    match delivery.call(&draft.chat, call).await {
        Ok(_) | Err(Fault::Lasting(_)) if lines.is_empty() => Ok(None),
        Ok(id) => Ok(Some(Posted {
            id: known.map(str::to_owned).or(id).unwrap_or_default(),
            digest: digest(&lines),
        })),
        Err(Fault::Gone) if known.is_some() => Ok(None),
        Err(fault @ (Fault::Gone | Fault::Lasting(_))) => {
            delivery.refused.lock().insert(draft.id(), digest(&lines));
            Err(fault)
        }
        Err(fault) => Err(fault),
    }
}

fn digest(lines: &[Line]) -> String {
    hex::encode(Sha256::digest(json::encode(&lines)))
}
