//! Discord's HTTP API.

use headway_model::channel::Chat;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::json;

use super::{Answer, Call, Fault, Line, Service, plain};
use crate::config::ChannelConfig;

const MAX_UNITS: usize = 2000;
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const UNKNOWN_MESSAGE: i64 = 10008;
/// Nothing in it can be edited, but a new message opens it again.
const ARCHIVED_THREAD: i64 = 50083;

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
            Some(UNKNOWN_MESSAGE | ARCHIVED_THREAD) => Err(Fault::Gone),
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
    plain(lines).lines().map(escaped_line).collect::<Vec<_>>().join("\n")
}

/// A backslash in a URL would become part of it, so brackets set a URL off instead.
fn escaped_line(line: &str) -> String {
    let mut rest = line.trim_start();
    let mut done = line[..line.len() - rest.len()].to_owned();
    if rest.starts_with(['#', '-']) {
        done.push('\\');
    }
    while let Some(c) = rest.chars().next() {
        if let Some(url) = opening_url(rest) {
            done.extend(["<", url, ">"]);
            rest = &rest[url.len()..];
        } else {
            done.extend(r"\`*_~|[]<>".contains(c).then_some('\\').into_iter().chain([c]));
            rest = &rest[c.len_utf8()..];
        }
    }
    done
}

/// The URL that `text` starts with, without the punctuation or markup that follows it.
fn opening_url(text: &str) -> Option<&str> {
    let scheme = ["https://", "http://"].into_iter().find(|scheme| text.starts_with(*scheme))?;
    let mut depth = 0;
    let end = text.find(|c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth < 0 || c.is_whitespace() || "<>`\"".contains(c)
    });
    let url =
        text[..end.unwrap_or(text.len())].trim_end_matches(|c: char| ".,:;!?'*~|…".contains(c));
    (url.len() > scheme.len()).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_stays_whole_and_what_surrounds_it_is_escaped() {
        for (typed, sent) in [
            ("a_b https://example.org/a_b_.", r"a\_b <https://example.org/a_b_>."),
            ("**http://example.org/~a**", r"\*\*<http://example.org/~a>\*\*"),
            ("[a](https://example.org/b_(c))", r"\[a\](<https://example.org/b_(c)>)"),
            ("https://example.org<@1>", r"<https://example.org>\<@1\>"),
            ("https:// _长_", r"https:// \_长\_"),
            ("  - a", r"  \- a"),
        ] {
            assert_eq!(escaped_line(typed), sent);
        }
    }
}
