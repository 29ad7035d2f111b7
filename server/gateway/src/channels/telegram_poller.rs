//! Messages from Telegram. Each commits with the offset that confirms it, so none is lost or run twice.

use std::time::Duration;

use headway_model::address::Address;
use headway_model::channel::{Channel, Chat, Destination};
use headway_model::chat::{Answerer, Resolution, Via};
use headway_model::wire::Error;
use headway_model::{MINUTE, Millis, SECOND};
use headway_store::{CheckedAddress, Draft, Purpose, Tx, TxResult};
use serde_json::Value;

use super::delivery_loop::hold_after;
use super::services::{Fault, telegram};
use super::{RUN_PREFIX, alert_answers, last_error};
use crate::config::{ChannelConfig, Config};
use crate::events::Announcement;
use crate::outbound::outbox;
use crate::sessions::{self, Edit, IfMissing, from_gateway};
use crate::{Gateway, chat};

/// Keeps a server that answers at once from being asked in a tight loop.
const LEAST_POLL_INTERVAL: Duration = Duration::from_millis(200);
/// Telegram keeps a reply for a day while nobody polls.
const REPLY_TIME: Millis = 5 * MINUTE;

#[derive(Clone)]
struct Incoming {
    chat: Chat,
    user: i64,
    title: Option<String>,
    /// `None` for a photo, a sticker and the like.
    text: Option<String>,
}

pub async fn run(gateway: &Gateway) {
    let mut failures = 0;
    loop {
        let config = gateway.config.get();
        // With nobody to admit, the bot's updates are left for whatever else may read them.
        let Some(settings) =
            config.channel(Channel::Telegram).ok().filter(|it| !it.allow_from.is_empty())
        else {
            gateway.config.replaced(config).await;
            continue;
        };
        let earliest_next = gateway.clock.monotonic() + LEAST_POLL_INTERVAL;
        let fault = poll(gateway, config, settings).await.err();
        failures = if fault.is_some() { failures + 1 } else { 0 };
        last_error::note(gateway, Channel::Telegram, None, fault.as_ref()).await;
        let rest = earliest_next.saturating_sub(gateway.clock.monotonic());
        _ = gateway
            .clock
            .timeout(
                rest.max(hold_after(fault.as_ref(), failures)),
                gateway.config.replaced(config),
            )
            .await;
    }
}

async fn poll(gateway: &Gateway, config: &Config, settings: &ChannelConfig) -> Result<(), Fault> {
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
    // Who is admitted may have changed. The next poll gets the same updates.
    let updates = tokio::select! {
        biased;
        () = gateway.config.replaced(config) => return Ok(()),
        updates = telegram::updates(settings, offset) => updates?,
    };
    for update in updates {
        let Some(id) = update["update_id"].as_i64() else { continue };
        let mut incoming = read(&update["message"], settings);
        // In a group, a bot may see the commands that are meant for another.
        if let Some(bot) = incoming.as_ref().and_then(|it| addressee(it.text.as_deref()?))
            && !telegram::own_name(settings).await?.eq_ignore_ascii_case(bot)
        {
            incoming = None;
        }
        if answer_alert(gateway, settings, &note, &update, incoming.clone())
            .await
            .map_err(unstored)?
        {
            continue;
        }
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

/// Deals with a button or a reply to an alert, and says whether the update was one. It is confirmed
/// first, since losing an answer is safer than giving it twice.
async fn answer_alert(
    gateway: &Gateway,
    settings: &ChannelConfig,
    note: &str,
    update: &Value,
    incoming: Option<Incoming>,
) -> Result<bool, Error> {
    let (id, press) = (update["update_id"].as_i64().unwrap_or_default(), &update["callback_query"]);
    let is_fresh = || {
        let note = note.to_owned();
        gateway.write(async move |_, tx| confirm(tx, &note, id).await)
    };
    if let Some(press_id) = press["id"].as_str() {
        let (message_id, data) = (press["message"]["message_id"].to_string(), &press["data"]);
        let outcome =
            match (is_fresh().await?, admitted(press, settings), chat_of(&press["message"])) {
                (false, ..) => return Ok(true),
                (true, Some(user), Some(chat)) => {
                    let data = data.as_str().unwrap_or_default();
                    alert_answers::press(gateway, user, (&chat, &message_id), data).await
                }
                _ => Err(Error::invalid("Only the users in allowFrom can answer.")),
            };
        let words = outcome.as_ref().unwrap_or_else(|error| &error.message);
        telegram::answer_press(settings, press_id, words, outcome.is_err()).await;
        return Ok(true);
    }
    let replied_to = update["message"]["reply_to_message"]["message_id"].as_i64();
    let (Some(Incoming { chat, user, text: Some(text), .. }), Some(replied_to)) =
        (incoming, replied_to)
    else {
        return Ok(false);
    };
    let Some(alert) = gateway.store.alert_in_message(&chat, &replied_to.to_string()).await? else {
        return Ok(false);
    };
    if is_fresh().await? {
        let sent_at = update["message"]["date"].as_i64().unwrap_or_default().saturating_mul(SECOND);
        let words = match gateway.clock.now().saturating_sub(sent_at) < REPLY_TIME {
            true => alert_answers::reply(gateway, user, &alert, text, format!("alert:{id}")).await,
            false => {
                Ok("Not sent: the gateway was away, and the agent may have moved on.".to_owned())
            }
        };
        let words = words.unwrap_or_else(|error| error.message);
        let told = gateway.write(async move |gateway, tx| {
            outbox::post(gateway, tx, Destination::Chat(chat), &words, Value::Null, None).await
        });
        told.await?;
    }
    Ok(true)
}

/// False if the update was taken before.
async fn confirm(tx: &mut Tx, note: &str, id: i64) -> TxResult<bool> {
    // After a week of silence Telegram may count from a lower id, so only the last ones count as seen.
    let seen = tx.channel_note(note).await?.and_then(|offset| offset.parse::<i64>().ok());
    let is_fresh = seen.is_none_or(|offset| !(offset - 1000..offset).contains(&id));
    if is_fresh {
        tx.set_channel_note(note, Some(&(id + 1).to_string()));
    }
    Ok(is_fresh)
}

fn admitted(sent: &Value, settings: &ChannelConfig) -> Option<i64> {
    sent["from"]["id"].as_i64().filter(|user| settings.allow_from.contains(user))
}

fn chat_of(message: &Value) -> Option<Chat> {
    // A reply has a thread id too, also in a forum's General topic, and nothing can be sent there.
    let is_topic = message["is_topic_message"] == true;
    let thread =
        message["message_thread_id"].as_i64().filter(|_| is_topic).map(|id| id.to_string());
    Some(Chat {
        channel: Channel::Telegram,
        id: message["chat"]["id"].as_i64()?.to_string(),
        thread,
    })
}

/// The first word in lower case. In a group, Telegram adds the bot's name to a command.
pub(super) fn command_in(text: &str) -> String {
    text.split([' ', '\n', '@']).next().unwrap_or_default().to_lowercase()
}

/// The bot that a command names.
fn addressee(text: &str) -> Option<&str> {
    Some(text.strip_prefix('/')?.split_whitespace().next()?.split_once('@')?.1)
}

/// `None` for anything but a message of an admitted user.
fn read(message: &Value, settings: &ChannelConfig) -> Option<Incoming> {
    let (user, chat) = (admitted(message, settings)?, chat_of(message)?);
    let title = message["chat"]["title"].as_str().or(message["chat"]["first_name"].as_str());
    let text = message["text"].as_str().or(message["caption"].as_str()).map(str::to_owned);
    let is_content = text.is_some()
        || ["photo", "voice", "audio", "video", "document"]
            .iter()
            .any(|kind| message.get(kind).is_some());
    is_content.then(|| Incoming {
        chat,
        user,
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
        let is_fresh = confirm(tx, &note, id).await?;
        let Some(incoming) = incoming.filter(|_| is_fresh) else { return Ok(()) };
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
    Incoming { chat, user, title, text }: &Incoming,
    run_id: String,
) -> TxResult<Option<&'static str>> {
    let Some(text) = text.clone() else { return Ok(Some("I can only read text.")) };
    let topic = chat.thread.as_ref().map(|topic| format!(":topic:{topic}")).unwrap_or_default();
    let address =
        Address::named(gateway.config.home_agent(), &format!("telegram:{}{topic}", chat.id));
    let (address, if_missing) =
        (CheckedAddress::own(address), IfMissing::Create(from_gateway(title.clone())));
    sessions::edit_within(gateway, tx, &address, if_missing, async |session, tx| {
        hand_over(session, tx, chat, *user, text, &run_id).await
    })
    .await
}

async fn hand_over(
    session: &mut Edit,
    tx: &mut Tx,
    chat: &Chat,
    user: i64,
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
    let command = &*command_in(&text);
    let answer = match command {
        "/stop" => {
            let was_working = session.row(0).can_stop;
            session.stop(tx);
            Some(if was_working { "Stopped." } else { "Nothing is running." })
        }
        _ if is_asked && command != "/reset" => {
            let by = Answerer { token_name: "the chat".to_owned(), via: Via::Telegram(user) };
            session.answer_turn(Resolution::Answered(text.clone()), &by, tx.now);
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
