//! Slack's Web API.

use headway_model::channel::Chat;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{Answer, Call, Fault, Line, Service, plain};
use crate::channels::layout;
use crate::config::ChannelConfig;

/// Its docs say characters, but an edit is refused by bytes.
const MAX_BYTES: usize = 4000;
const MAX_SECTION_BYTES: usize = 3000;

pub struct Slack;

impl Service for Slack {
    fn fits(&self, lines: &[Line]) -> bool {
        text(lines).len() <= MAX_BYTES
    }

    fn request(
        &self,
        client: &Client,
        config: &ChannelConfig,
        chat: &Chat,
        call: &Call,
    ) -> RequestBuilder {
        let content = |lines| {
            json!({
                "text": text(lines),
                "blocks": blocks(lines),
                "mrkdwn": false,
                "parse": "none",
                "link_names": false,
                "unfurl_links": false,
                "unfurl_media": false,
            })
        };
        let (method, mut body, message) = match call {
            Call::Send(lines) | Call::Offer(lines, _) => ("chat.postMessage", content(lines), None),
            Call::Edit(id, lines) => ("chat.update", content(lines), Some(id)),
            Call::Delete(id) => ("chat.delete", json!({}), Some(id)),
        };
        match (message.and_then(|id| id.split_once(' ')), &chat.thread) {
            (Some((channel, ts)), _) => (body["channel"], body["ts"]) = (channel.into(), ts.into()),
            (None, Some(thread)) => {
                (body["channel"], body["thread_ts"]) =
                    (chat.id.as_str().into(), thread.as_str().into())
            }
            (None, None) => body["channel"] = chat.id.as_str().into(),
        }
        post(client, config, method).json(&body)
    }

    fn outcome(&self, answer: Answer) -> Result<Option<String>, Fault> {
        let field = |name: &str| answer.body[name].as_str();
        match field("error") {
            // A message to a user lands in a channel with an id of its own, which an edit must name.
            _ if answer.body["ok"] == true => {
                Ok(field("channel").zip(field("ts")).map(|(channel, ts)| format!("{channel} {ts}")))
            }
            Some(
                "message_not_found"
                | "cant_update_message"
                | "edit_window_closed"
                | "cant_delete_message",
            ) => Err(Fault::Gone),
            Some(
                error @ ("ratelimited"
                | "rate_limited"
                | "internal_error"
                | "fatal_error"
                | "service_unavailable"
                | "request_timeout"),
            ) => Err(Fault::Passing(format!("it answers {error}"))),
            _ => Err(answer.refusal("error")),
        }
    }

    fn identify(&self, client: &Client, config: &ChannelConfig) -> RequestBuilder {
        post(client, config, "auth.test")
    }
}

fn post(client: &Client, config: &ChannelConfig, method: &str) -> RequestBuilder {
    client
        .post(format!("{}{method}", config.api_base("https://slack.com/api/")))
        .bearer_auth(config.token())
}

fn text(lines: &[Line]) -> String {
    html_escape::encode_text(&plain(lines)).into_owned()
}

/// An edit cannot switch markup off for `text`, so what people see are sections of plain text.
fn blocks(lines: &[Line]) -> Vec<Value> {
    let (whole, mut sections) = (plain(lines), Vec::new());
    let mut rest = whole.trim();
    while !rest.is_empty() {
        let (section, after) =
            layout::first_message(rest, |section| text(section).len() <= MAX_SECTION_BYTES);
        sections.push(json!({
            "type": "section",
            "text": { "type": "plain_text", "text": text(&section), "emoji": false },
        }));
        rest = after;
    }
    sections
}
