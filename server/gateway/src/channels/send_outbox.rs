//! Sending what waits in the outbox, and telling its sender how that went.

use std::time::Duration;

use headway_model::channel::{Chat, Destination};
use headway_model::wire::Error;
use headway_model::{HOUR, Millis, SECOND};
use headway_store::{OutgoingMessage, Receipt};
use serde_json::json;

use super::delivery_loop::DeliveryLoop;
use super::layout;
use super::services::{self, Call, Fault, by_url};
use crate::alerts::delivery::{self as alerts, Attempt};
use crate::flows::notices;
use crate::schedules;

/// A task or a job has ways of its own to deal with a failure, so it hears soon.
const SHORT_PATIENCE: Millis = 10 * SECOND;
const PATIENCE: Millis = HOUR;

/// One part of a message has arrived.
#[derive(Default)]
struct Sent {
    rest: String,
    place: Option<(Chat, String)>,
}

pub async fn send(delivery: &DeliveryLoop, mut outgoing: OutgoingMessage) -> Result<(), Error> {
    let gateway = &delivery.gateway;
    if let Some(Receipt::Alert(id)) = &outgoing.receipt
        && !alerts::is_wanted(gateway, id).await?
    {
        let id = id.clone();
        let dropped = gateway.write_plainly(move |tx| {
            tx.delete_outgoing(&outgoing);
            // So that a request which comes back does not count as told of.
            tx.delete_alert(&id);
        });
        return dropped.await;
    }
    let outcome = match &outgoing.to {
        Destination::Chat(chat) => to_chat(delivery, chat, &outgoing).await,
        to => {
            let mut body =
                if outgoing.facts.is_object() { outgoing.facts.clone() } else { json!({}) };
            body["text"] = outgoing.text.as_str().into();
            let outcome = by_url::post(gateway, to, &body).await;
            delivery.pace(Duration::ZERO, outcome.as_ref().err());
            outcome.map(|()| Sent::default())
        }
    };
    let age = gateway.clock.now() - outgoing.created_at;
    let attempt = match outcome {
        Ok(Sent { rest, place }) => {
            outgoing.text = rest;
            Attempt::Delivered(place)
        }
        Err(Fault::Gone) if matches!(outgoing.to, Destination::Push(_)) => Attempt::Unsubscribed,
        Err(fault) if age < patience(&outgoing, &fault) => Attempt::Delayed(fault.to_string()),
        Err(fault) => Attempt::Failed(fault.to_string()),
    };
    if matches!(attempt, Attempt::Delayed(_))
        && !matches!(outgoing.receipt, Some(Receipt::Alert(_)))
    {
        return Ok(());
    }
    // Until this is stored, the message would be sent again.
    let settled = gateway.write_until_stored(async move |gateway, tx| {
        match attempt {
            Attempt::Delivered(_) if !outgoing.text.is_empty() => {
                tx.update_outgoing(&outgoing);
                return Ok(());
            }
            Attempt::Delayed(_) => {}
            _ => tx.delete_outgoing(&outgoing),
        }
        let failure = if let Attempt::Failed(why) = &attempt { Some(why.clone()) } else { None };
        let told = match &outgoing.receipt {
            Some(Receipt::Task(id)) => notices::settle(gateway, tx, id, failure.is_none()).await,
            Some(Receipt::JobRun(id)) => schedules::settle_delivery(gateway, tx, id, failure).await,
            Some(Receipt::Alert(id)) => alerts::note(gateway, tx, id, attempt).await,
            None => Ok(()),
        };
        told.or_else(|error| error.unless_refusal(()))
    });
    settled.await
}

async fn to_chat(
    delivery: &DeliveryLoop,
    chat: &Chat,
    outgoing: &OutgoingMessage,
) -> Result<Sent, Fault> {
    let (message, rest) = layout::first_message(&outgoing.text, services::fits(chat.channel));
    let (call, rest) = match &outgoing.replaces {
        Some(id) => (Call::Edit(id, &message), ""),
        None if rest.is_empty() && !outgoing.buttons.is_empty() => {
            (Call::Offer(&message, &outgoing.buttons), rest)
        }
        None => (Call::Send(&message), rest),
    };
    let id = delivery.call(chat, call).await?;
    Ok(Sent { rest: rest.to_owned(), place: id.map(|id| (chat.clone(), id)) })
}

/// Up to what age a message is tried again.
fn patience(outgoing: &OutgoingMessage, fault: &Fault) -> Millis {
    match (fault, &outgoing.receipt) {
        // Someone waits to hear how it went.
        _ if outgoing.facts["event"] == "test" => Millis::MIN,
        (Fault::Gone | Fault::Lasting(_), _) => Millis::MIN,
        (Fault::Passing(_), Some(Receipt::Task(_) | Receipt::JobRun(_))) => SHORT_PATIENCE,
        (Fault::Passing(_) | Fault::RateLimited(_), _) => PATIENCE,
    }
}
