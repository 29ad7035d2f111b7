//! Discord's HTTP API.

use headway_model::channel::Chat;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::json;

use super::{Answer, Call, Fault, Line, Service, plain};
use crate::config::ChannelConfig;

const MAX_UNITS: usize = 2000;
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const UNKNOWN_MESSAGE: i64 = 10008;

pub struct Discord;

impl Service for Discord {
    fn fits(&self, lines: &[Line]) -> bool {
        text(lines).encode_utf16().count() <= MAX_UNITS
    }

    fn request(
        &self,
        client: &Client,
        config: &ChannelConfig,
        chat: &Chat,
        call: &Call,
    ) -> RequestBuilder {
        // A thread is a channel of its own.
        let messages = format!("channels/{}/messages", chat.thread.as_ref().unwrap_or(&chat.id));
        let content = |lines| {
            json!({
                "content": text(lines),
                "allowed_mentions": { "parse": [] },
                "flags": SUPPRESS_EMBEDS,
            })
        };
        match call {
            Call::Send(lines) | Call::Offer(lines, _) => {
                request(client, config, Method::POST, &messages).json(&content(lines))
            }
            Call::Edit(id, lines) => {
                request(client, config, Method::PATCH, &format!("{messages}/{id}"))
                    .json(&content(lines))
            }
            Call::Delete(id) => {
                request(client, config, Method::DELETE, &format!("{messages}/{id}"))
            }
        }
    }

    fn outcome(&self, answer: Answer) -> Result<Option<String>, Fault> {
        match answer.body["code"].as_i64() {
            _ if answer.status.is_success() => Ok(answer.body["id"].as_str().map(str::to_owned)),
            Some(UNKNOWN_MESSAGE) => Err(Fault::Gone),
            _ => Err(answer.refusal("message")),
        }
    }

    fn identify(&self, client: &Client, config: &ChannelConfig) -> RequestBuilder {
        request(client, config, Method::GET, "users/@me")
    }
}

fn request(client: &Client, config: &ChannelConfig, method: Method, path: &str) -> RequestBuilder {
    client
        .request(method, format!("{}{path}", config.api_base("https://discord.com/api/v10/")))
        .header("user-agent", concat!("DiscordBot (headway, ", env!("CARGO_PKG_VERSION"), ")"))
        .header("authorization", format!("Bot {}", config.token()))
}

fn text(lines: &[Line]) -> String {
    let escaped = |line: &str| {
        let opening = if line.starts_with(['#', '-']) { "\\" } else { "" };
        let rest = line
            .chars()
            .flat_map(|c| r"\`*_~|[]<>".contains(c).then_some('\\').into_iter().chain([c]));
        opening.chars().chain(rest).collect::<String>()
    };
    plain(lines).lines().map(escaped).collect::<Vec<_>>().join("\n")
}
