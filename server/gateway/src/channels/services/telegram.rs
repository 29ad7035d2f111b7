//! Telegram's Bot API.

use std::time::Duration;

use headway_model::channel::{Button, Chat};
use headway_model::text::shorten;
use html_escape::encode_text;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{Answer, Call, Fault, Line, Service, client, exchange};
use crate::channels::layout::Mark;
use crate::config::ChannelConfig;

const MAX_UNITS: usize = 4096;
const POLL_SECONDS: u64 = 25;
const MAX_TOAST_BYTES: usize = 200;
/// Two of these fit side by side on a phone.
const SHORT_LABEL_BYTES: usize = 14;
/// Links name a forum's General topic so, but a message gets there only by naming none.
const GENERAL_TOPIC: &str = "1";

pub struct Telegram;

impl Service for Telegram {
    fn fits(&self, lines: &[Line]) -> bool {
        html(lines).encode_utf16().count() <= MAX_UNITS
    }

    fn request(
        &self,
        client: &Client,
        config: &ChannelConfig,
        chat: &Chat,
        call: &Call,
    ) -> RequestBuilder {
        let content = |lines| match config.rich_messages {
            true => {
                json!({ "rich_message": { "blocks": blocks(lines), "skip_entity_detection": true } })
            }
            false => {
                json!({ "text": html(lines), "parse_mode": "HTML", "link_preview_options": { "is_disabled": true } })
            }
        };
        let (method, mut body) = match call {
            Call::Send(lines) | Call::Offer(lines, _) => (
                if config.rich_messages { "sendRichMessage" } else { "sendMessage" },
                content(lines),
            ),
            Call::Edit(_, lines) => ("editMessageText", content(lines)),
            Call::Delete(_) => ("deleteMessage", json!({})),
        };
        body["chat_id"] = number_or_name(&chat.id);
        match (call, &chat.thread) {
            (Call::Edit(id, _) | Call::Delete(id), _) => body["message_id"] = number_or_name(id),
            (_, Some(thread)) if thread != GENERAL_TOPIC => {
                body["message_thread_id"] = number_or_name(thread)
            }
            _ => {}
        }
        if let Call::Offer(_, buttons) = call {
            let key =
                |button: &Button| json!({ "text": button.label, "callback_data": button.data });
            let is_short = buttons.iter().all(|button| button.label.len() <= SHORT_LABEL_BYTES);
            let rows = buttons.chunks(if is_short { 2 } else { 1 });
            let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(key).collect()).collect();
            body["reply_markup"] = json!({ "inline_keyboard": rows });
        }
        post(client, config, method).json(&body)
    }

    fn outcome(&self, answer: Answer) -> Result<Option<String>, Fault> {
        let says = |words| {
            answer.body["description"]
                .as_str()
                .is_some_and(|description| description.contains(words))
        };
        match () {
            () if answer.body["ok"] == true || says("message is not modified") => {
                Ok(answer.body["result"]["message_id"].as_i64().map(|id| id.to_string()))
            }
            () if [
                "message to edit not found",
                "message can't be",
                "message to delete not found",
            ]
            .into_iter()
            .any(says) =>
            {
                Err(Fault::Gone)
            }
            () => Err(match answer.body["parameters"]["migrate_to_chat_id"].as_i64() {
                Some(id) => {
                    Fault::Lasting(format!("the group is now a supergroup, with the id {id}"))
                }
                None => answer.refusal("description"),
            }),
        }
    }

    fn identify(&self, client: &Client, config: &ChannelConfig) -> RequestBuilder {
        post(client, config, "getMe")
    }
}

/// Waits for the updates from `offset` on, which also confirms all before it.
pub async fn updates(config: &ChannelConfig, offset: i64) -> Result<Vec<Value>, Fault> {
    let poll = async {
        let body = json!({ "offset": offset, "timeout": POLL_SECONDS, "allowed_updates": ["message", "callback_query"] });
        let mut answer = exchange(
            post(client()?, config, "getUpdates")
                .json(&body)
                .timeout(Duration::from_secs(POLL_SECONDS + 15)),
        )
        .await?;
        match answer.body.get_mut("result").map(Value::take) {
            Some(Value::Array(updates)) => Ok(updates),
            _ if answer.status == StatusCode::CONFLICT => Err(Fault::Passing(
                "a webhook is set for this bot, or another program polls it".to_owned(),
            )),
            _ => Err(answer.refusal("description")),
        }
    };
    poll.await.map_err(|fault| fault.without(config.token()))
}

pub async fn own_name(config: &ChannelConfig) -> Result<String, Fault> {
    let ask = async {
        let answer = exchange(post(client()?, config, "getMe")).await?;
        let name = answer.body["result"]["username"].as_str().map(str::to_owned);
        name.ok_or_else(|| answer.refusal("description"))
    };
    ask.await.map_err(|fault| fault.without(config.token()))
}

/// Ends a button's spinner with a few words. Telegram takes them only for a short while.
pub async fn answer_press(config: &ChannelConfig, id: &str, words: &str, is_failure: bool) {
    let text = shorten(words, MAX_TOAST_BYTES);
    let body = json!({ "callback_query_id": id, "text": text, "show_alert": is_failure });
    if let Ok(client) = client() {
        _ = exchange(post(client, config, "answerCallbackQuery").json(&body)).await;
    }
}

fn post(client: &Client, config: &ChannelConfig, method: &str) -> RequestBuilder {
    client.post(format!(
        "{}bot{}/{method}",
        config.api_base("https://api.telegram.org/"),
        config.token()
    ))
}

fn number_or_name(id: &str) -> Value {
    id.parse::<i64>().map_or_else(|_| id.into(), Value::from)
}

fn html(lines: &[Line]) -> String {
    let line = |line: &Line| match line {
        Line::Heading(text) => format!("<b>{}</b>", escaped(text)),
        Line::Text(text) => escaped(text),
        Line::Step(Mark::Done, text) => format!("[x] {}", escaped(text)),
        Line::Step(Mark::Open, text) => format!("[ ] {}", escaped(text)),
        Line::Step(mark, text) => format!("[ ] <b>{}</b>{}", escaped(text), mark.remark()),
    };
    lines.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Telegram makes a mention of any `@name`, except in code.
fn escaped(text: &str) -> String {
    let text = encode_text(text);
    let mut parts = text.split('@');
    let opening = parts.next().unwrap_or_default().to_owned();
    parts.fold(opening, |done, part| {
        let (name, rest) = part.split_at(
            part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len()),
        );
        if name.is_empty() || ends_in_address(&done) {
            format!("{done}@{part}")
        } else {
            format!("{done}<code>@{name}</code>{rest}")
        }
    })
}

/// An `@` in an email address or in a URL's path mentions no one, and code would break the link.
fn ends_in_address(text: &str) -> bool {
    let is_outside = |c: char| !c.is_ascii_alphanumeric() && !":/.-_".contains(c);
    let word = text.rsplit(is_outside).next().unwrap_or_default();
    let is_link = |url: Url| {
        let ending = url.domain().and_then(|domain| domain.rsplit_once('.')).unwrap_or_default().1;
        matches!(url.scheme(), "http" | "https")
            && ending.len() > 1
            && ending.chars().all(|c| c.is_ascii_alphabetic())
    };
    word.ends_with(|c: char| c.is_ascii_alphanumeric())
        || (word.ends_with('/') && word.contains("://") && Url::parse(word).is_ok_and(is_link))
}

fn blocks(lines: &[Line]) -> Vec<Value> {
    let paragraph = |text: String| json!({ "type": "paragraph", "text": text });
    let item = |line: &Line| {
        let Line::Step(mark, text) = line else { return None };
        let mut item = json!({ "blocks": [paragraph(format!("{text}{}", mark.remark()))], "has_checkbox": true });
        if *mark == Mark::Done {
            item["is_checked"] = true.into();
        }
        Some(item)
    };
    let block = |group: &[Line]| match group.iter().map(item).collect::<Option<Vec<_>>>() {
        Some(items) => json!({ "type": "list", "items": items }),
        None => paragraph(group[0].plain()),
    };
    lines
        .chunk_by(|one, next| matches!((one, next), (Line::Step(..), Line::Step(..))))
        .map(block)
        .collect()
}
