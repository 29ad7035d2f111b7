//! Sending what waits in the outbox, and telling its sender how that went.

use std::time::Duration;

use headway_model::channel::Destination;
use headway_model::wire::Error;
use headway_model::{HOUR, Millis, SECOND};
use headway_store::{OutgoingMessage, Receipt};
use serde_json::json;

use super::delivery_loop::DeliveryLoop;
use super::layout;
use super::services::{self, Call, Fault, webhook};
use crate::flows::notices;
use crate::schedules;

/// A sender that gets a receipt has ways of its own to deal with a failure, so it hears soon.
const PATIENCE_WITH_RECEIPT: Millis = 10 * SECOND;
const PATIENCE: Millis = HOUR;

pub async fn send(delivery: &DeliveryLoop, mut outgoing: OutgoingMessage) -> Result<(), Error> {
    let outcome = match &outgoing.to {
        Destination::Chat(chat) => {
            let (message, rest) =
                layout::first_message(&outgoing.text, services::fits(chat.channel));
            delivery.call(chat, Call::Send(&message)).await.map(|_| rest.to_owned())
        }
        Destination::Webhook(url) => {
            let mut body =
                if outgoing.facts.is_object() { outgoing.facts.clone() } else { json!({}) };
            body["text"] = outgoing.text.as_str().into();
            let outcome = webhook::post(&delivery.gateway.config, url, &body).await;
            delivery.pace(Duration::ZERO, outcome.as_ref().err());
            outcome.map(|()| String::new())
        }
    };
    let age = delivery.gateway.clock.now() - outgoing.created_at;
    let failure = match outcome {
        Ok(rest) => {
            outgoing.text = rest;
            None
        }
        Err(Fault::RateLimited(_)) if age < PATIENCE => return Ok(()),
        Err(Fault::Passing(_))
            if age < if outgoing.receipt.is_some() { PATIENCE_WITH_RECEIPT } else { PATIENCE } =>
        {
            return Ok(());
        }
        Err(fault) => Some(fault.to_string()),
    };
    // Until this is stored, the message would be sent again.
    let settled = delivery.gateway.write_until_stored(async move |gateway, tx| {
        if failure.is_none() && !outgoing.text.is_empty() {
            tx.update_outgoing(&outgoing);
            return Ok(());
        }
        tx.delete_outgoing(&outgoing);
        let told = match &outgoing.receipt {
            Some(Receipt::Task(id)) => notices::settle(gateway, tx, id, failure.is_none()).await,
            Some(Receipt::JobRun(id)) => schedules::settle_delivery(gateway, tx, id, failure).await,
            None => Ok(()),
        };
        told.or_else(|error| error.unless_refusal(()))
    });
    settled.await
}
