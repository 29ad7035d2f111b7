//! Buttons and replies under Telegram's alerts. Both act with the token that made the alert's rule.

use headway_model::alert::Occasion;
use headway_model::channel::Chat;
use headway_model::chat::{Resolution, Via};
use headway_model::wire::Error;
use headway_model::wire::methods::{AbortChat, SendChat};
use headway_store::{Alert, AlertSubject};

use crate::access::Caller;
use crate::{Gateway, chat, requests};

/// Returns what to tell the user. `data` is whatever their app sent, which need not be a button's.
pub async fn press(
    gateway: &Gateway,
    user: i64,
    (chat, message_id): (&Chat, &str),
    data: &str,
) -> Result<String, Error> {
    let stale = || Error::invalid("This button no longer works.");
    let alert = gateway.store.alert_in_message(chat, message_id).await?.ok_or_else(stale)?;
    let (caller, subject) = admit(gateway, user, &alert).await?;
    let Occasion::Request(request_id) = &subject.occasion else { return Err(stale()) };
    let place =
        data.strip_prefix(&format!("{}:", alert.id)).and_then(|it| it.parse::<usize>().ok());
    let Some(choice) = alert.offer.as_ref().and_then(|(choices, _)| choices.get(place?)) else {
        let closed = gateway.store.closed_request(request_id).await?.filter(|_| alert.is_over);
        return Err(closed.map_or_else(stale, |closed| Error::invalid(format!("{}.", closed.fate))));
    };
    requests::resolve(gateway, &caller, request_id.clone(), choice.resolution.clone()).await?;
    Ok(format!("Sent: {}", choice.label))
}

/// Answers the alert's question if that is still open. Else it is a message to the agent, or `/stop`.
pub async fn reply(
    gateway: &Gateway,
    user: i64,
    alert: &Alert,
    text: String,
    message_key: String,
) -> Result<String, Error> {
    let (caller, AlertSubject { address, session_id, occasion }) =
        admit(gateway, user, alert).await?;
    let session = gateway.store.session(address).await?.filter(|it| it.session_id == *session_id);
    let session = session.ok_or_else(|| Error::invalid("That session was deleted."))?;
    let question = session.own_prompts().find(|prompt| {
        *occasion == Occasion::Request(prompt.id.clone()) && !prompt.ask.is_approval()
    });
    let words = match (super::telegram_poller::command_in(&text).as_str(), question) {
        ("/stop", _) => {
            match chat::abort(gateway, &caller, AbortChat::of(address)).await?.aborted {
                true => "Asked it to stop.",
                false => "Nothing is running that can be stopped from here.",
            }
        }
        (_, Some(question)) => {
            requests::resolve(gateway, &caller, question.id.clone(), Resolution::Answered(text))
                .await?;
            "Answer sent."
        }
        // The agent would take it for the answer to that.
        _ if session.prompts().any(|prompt| !prompt.ask.is_approval()) => {
            "Not sent: the agent has asked another question since. Reply to that one."
        }
        _ => {
            chat::send(gateway, &caller, SendChat::new(address, text, message_key)).await?;
            match session.prompts().any(|prompt| !prompt.can_dismiss) {
                true => "Sent. The agent reads it once its request is answered.",
                false => "Sent.",
            }
        }
    };
    Ok(words.to_owned())
}

/// The caller has seen to it that `user` is in `allowFrom`.
async fn admit<'a>(
    gateway: &Gateway,
    user: i64,
    alert: &'a Alert,
) -> Result<(Caller, &'a AlertSubject), Error> {
    let rule = gateway.store.alert_rule(&alert.rule_id).await?.map(|kept| kept.rule);
    let rule = rule.filter(|rule| rule.can_answer).ok_or_else(|| {
        Error::invalid("These alerts take no answers. A rule made with --can-answer does.")
    })?;
    let subject = (alert.subject.as_ref())
        .ok_or_else(|| Error::invalid("That alert is not about one agent, so nothing was sent."))?;
    Ok((Caller::deputy_of(rule.token_name, Via::Telegram(user)), subject))
}
