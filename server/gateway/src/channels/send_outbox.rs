//! Sending what waits in the outbox, and telling its sender how that went.

use std::time::Duration;

use headway_model::channel::Destination;
use headway_model::wire::Error;
use headway_model::{HOUR, Millis, SECOND};
use headway_store::{Letter, Receipt};
use headway_system::clock;
use serde_json::json;

use super::lane::Lane;
use super::layout;
use super::services::{self, Call, Fault, webhook};
use crate::flows::notices;
use crate::schedules;

/// A sender that gets a receipt has ways of its own to deal with a failure, so it hears soon.
const PATIENCE_WITH_RECEIPT: Millis = 10 * SECOND;
const PATIENCE: Millis = HOUR;

pub async fn send(lane: &Lane, mut letter: Letter) -> Result<(), Error> {
    let outcome = match &letter.to {
        Destination::Chat(chat) => {
            let (message, rest) = layout::first_message(&letter.text, services::fits(chat.channel));
            lane.call(chat, Call::Send(&message)).await.map(|_| rest.to_owned())
        }
        Destination::Webhook(url) => {
            let mut body = if letter.facts.is_object() { letter.facts.clone() } else { json!({}) };
            body["text"] = letter.text.as_str().into();
            let outcome = webhook::post(&lane.gateway.config, url, &body).await;
            lane.pace(Duration::ZERO, outcome.as_ref().err());
            outcome.map(|()| String::new())
        }
    };
    let age = clock::now() - letter.created_at;
    let failure = match outcome {
        Ok(rest) => {
            letter.text = rest;
            None
        }
        Err(Fault::RateLimited(_)) if age < PATIENCE => return Ok(()),
        Err(Fault::Passing(_))
            if age < if letter.receipt.is_some() { PATIENCE_WITH_RECEIPT } else { PATIENCE } =>
        {
            return Ok(());
        }
        Err(fault) => Some(fault.to_string()),
    };
    // Until this is stored, the letter would be sent again.
    let settled = lane.gateway.write_until_stored(move |gateway, tx| {
        Box::pin(async move {
            if failure.is_none() && !letter.text.is_empty() {
                tx.update_letter(&letter);
                return Ok(());
            }
            tx.delete_letter(&letter);
            let told = match &letter.receipt {
                Some(Receipt::Task(id)) => {
                    notices::settle(&gateway, tx, id, failure.is_none()).await
                }
                Some(Receipt::JobRun(id)) => {
                    schedules::settle_delivery(&gateway, tx, id, failure).await
                }
                None => Ok(()),
            };
            told.or_else(|error| error.unless_refusal(()))
        })
    });
    settled.await
}
