//! Messages from Telegram. Each commits with the offset that confirms it, so none is lost or run twice.

use std::time::Duration;

use headway_model::address::Address;
use headway_model::channel::{Channel, Chat, Destination};
use headway_model::chat::Resolution;
use headway_model::wire::Error;
use headway_store::{CheckedAddress, Draft, Purpose, Tx, TxResult};
use serde_json::Value;

use super::delivery_loop::hold_after;
use super::services::{Fault, telegram};
use super::{RUN_PREFIX, last_error};
use crate::config::ChannelConfig;
use crate::events::Announcement;
use crate::outbound::outbox;
use crate::sessions::{self, Edit, IfMissing, from_gateway};
use crate::{Gateway, chat};

/// Keeps a server that answers at once from being asked in a tight loop.
const LEAST_POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
struct Incoming {
    chat: Chat,
    title: Option<String>,
    /// `None` for a photo, a sticker and the like.
    text: Option<String>,
}

pub async fn run(gateway: &Gateway) {
    // With nobody to admit, the bot's updates are left for whatever else may read them.
    let Some(settings) = gateway
        .config
        .channel(Channel::Telegram)
        .ok()
        .filter(|settings| !settings.allow_from.is_empty())
    else {
        return;
    };
    let mut failures = 0;
    loop {
        let earliest_next = gateway.clock.monotonic() + LEAST_POLL_INTERVAL;
        let fault = poll(gateway, settings).await.err();
        failures = if fault.is_some() { failures + 1 } else { 0 };
        last_error::note(gateway, Channel::Telegram, None, fault.as_ref()).await;
        let rest = earliest_next.saturating_sub(gateway.clock.monotonic());
        gateway.clock.sleep(rest.max(hold_after(fault.as_ref(), failures))).await;
    }
}

async fn poll(gateway: &Gateway, settings: &ChannelConfig) -> Result<(), Fault> {
    let unstored = |error: Error| Fault::Passing(error.message);
    // Each bot counts its updates by itself, and its id opens its token.
    let note = format!("offset:{}", settings.token().split_once(':').map_or("", |(bot, _)| bot));
    let offset = gateway
        .store
        .channel_note(&note)
        .await
        .map_err(unstored)?
        .and_then(|offset| offset.parse().ok())
        .unwrap_or(0);
    for update in telegram::updates(settings, offset).await? {
        let Some(id) = update["update_id"].as_i64() else { continue };
        let incoming = read(&update["message"], settings);
        if let Err(error) = take(gateway, note.clone(), id, incoming.clone(), None).await {
            // The next poll gets the update again.
            if error == headway_store::unavailable() {
                return Err(unstored(error));
            }
            take(gateway, note.clone(), id, incoming, Some(error.message))
                .await
                .map_err(unstored)?;
        }
    }
    Ok(())
}

/// `None` for anything but a message of an admitted user.
fn read(message: &Value, settings: &ChannelConfig) -> Option<Incoming> {
    message["from"]["id"].as_i64().filter(|user| settings.allow_from.contains(user))?;
    // Outside a forum, a reply has a thread id too.
    let is_topic = message["is_topic_message"] == true || message["chat"]["is_forum"] == true;
    let thread =
        message["message_thread_id"].as_i64().filter(|_| is_topic).map(|id| id.to_string());
    let chat = Chat {
        channel: Channel::Telegram,
        id: message["chat"]["id"].as_i64()?.to_string(),
        thread,
    };
    let title = message["chat"]["title"].as_str().or(message["chat"]["first_name"].as_str());
    let text = message["text"].as_str().or(message["caption"].as_str()).map(str::to_owned);
    let is_content = text.is_some()
        || ["photo", "voice", "audio", "video", "document"]
            .iter()
            .any(|kind| message.get(kind).is_some());
    is_content.then(|| Incoming {
        chat,
        title: title.map(|title| format!("Telegram · {}", super::layout::cut(title, 50))),
        text,
    })
}

/// With a `refusal`, that is the answer, and the message starts nothing.
async fn take(
    gateway: &Gateway,
    note: String,
    id: i64,
    incoming: Option<Incoming>,
    refusal: Option<String>,
) -> Result<(), Error> {
    let taken = gateway.write(async move |gateway, tx| {
        // After a week of silence Telegram may count from a lower id, so only the last ones count as seen.
        let seen = tx.channel_note(&note).await?.and_then(|offset| offset.parse::<i64>().ok());
        if seen.is_some_and(|offset| (offset - 1000..offset).contains(&id)) {
            return Ok(());
        }
        tx.set_channel_note(&note, Some(&(id + 1).to_string()));
        let Some(incoming) = incoming else { return Ok(()) };
        let answer = match refusal {
            Some(refusal) => Some(refusal),
            None => deliver(gateway, tx, &incoming, format!("{RUN_PREFIX}{id}"))
                .await?
                .map(str::to_owned),
        };
        if let Some(answer) = answer {
            outbox::post(gateway, tx, Destination::Chat(incoming.chat), &answer, Value::Null, None)
                .await?;
        }
        Ok(())
    });
    taken.await
}

/// Returns what the gateway itself answers, if the agent will not.
async fn deliver(
    gateway: &Gateway,
    tx: &mut Tx,
    Incoming { chat, title, text }: &Incoming,
    run_id: String,
) -> TxResult<Option<&'static str>> {
    let Some(text) = text.clone() else { return Ok(Some("I can only read text.")) };
    let topic = chat.thread.as_ref().map(|topic| format!(":topic:{topic}")).unwrap_or_default();
    let address =
        Address::named(gateway.config.home_agent(), &format!("telegram:{}{topic}", chat.id));
    let (address, if_missing) =
        (CheckedAddress::own(address), IfMissing::Create(from_gateway(title.clone())));
    sessions::edit_within(gateway, tx, &address, if_missing, async |session, tx| {
        hand_over(session, tx, chat, text, &run_id).await
    })
    .await
}

async fn hand_over(
    session: &mut Edit,
    tx: &mut Tx,
    chat: &Chat,
    text: String,
    run_id: &str,
) -> TxResult<Option<&'static str>> {
    if tx
        .add_draft(&Draft::new(
            CheckedAddress::of(session),
            chat.clone(),
            Purpose::Reply { answered_through: session.conversation().length },
        ))
        .await?
    {
        session.gateway.announce_after(tx, Announcement::DeliveriesChanged);
    }
    let is_asked = session
        .turn()
        .and_then(|turn| turn.prompt.as_ref())
        .is_some_and(|prompt| !prompt.ask.is_approval());
    // In a group, Telegram adds the bot's name to a command.
    let command = &*text.split([' ', '\n', '@']).next().unwrap_or_default().to_lowercase();
    let answer = match command {
        "/stop" => {
            let was_working = session.row(0).can_stop;
            session.stop(tx);
            Some(if was_working { "Stopped." } else { "Nothing is running." })
        }
        _ if is_asked && command != "/reset" => {
            session.resolve_prompt(Resolution::Answered(text.clone()), tx.now);
            None
        }
        _ => {
            let awaits_approval = session.prompts().any(|prompt| prompt.ask.is_approval());
            let is_reset = command == "/reset";
            chat::Input::parse(if is_reset {
                format!("{command} {}", text.split_once(' ').unwrap_or_default().1)
            } else {
                text.clone()
            })?
            .apply(session, tx, run_id)
            .await?;
            return Ok(is_reset.then_some("Session reset.").or(awaits_approval
                .then_some("The agent waits for an approval, which is given in the web UI.")));
        }
    };
    Ok(answer)
}
