//! What differs between chat services: markup, limits, calls and errors.

pub mod by_url;
mod discord;
mod slack;
pub mod telegram;

use std::time::Duration;

use headway_model::channel::{Button, Channel, Chat};
use headway_model::text::{one_line, shorten};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value;

use super::layout::Line;
use crate::config::{ChannelConfig, Config};
use crate::outbound::http_client;

const MAX_ANSWER_BYTES: usize = 8 << 20;
const MAX_FAULT_BYTES: usize = 300;
const LONGEST_HOLD: f64 = 3600.0;

pub enum Call<'a> {
    Send(&'a [Line]),
    /// With buttons, where the service has them.
    Offer(&'a [Line], &'a [Button]),
    Edit(&'a str, &'a [Line]),
    Delete(&'a str),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    /// The message is no longer there, or can no longer be edited.
    Gone,
    RateLimited(Duration),
    Passing(String),
    Lasting(String),
}

/// A service's answer to any call.
pub struct Answer {
    status: StatusCode,
    body: Value,
}

trait Service: Sync {
    fn fits(&self, lines: &[Line]) -> bool;
    fn request(
        &self,
        client: &Client,
        config: &ChannelConfig,
        chat: &Chat,
        call: &Call,
    ) -> RequestBuilder;
    /// The id of the message, where the answer names one.
    fn outcome(&self, answer: Answer) -> Result<Option<String>, Fault>;
    /// A request that tests the token and changes nothing.
    fn identify(&self, client: &Client, config: &ChannelConfig) -> RequestBuilder;
}

fn service(channel: Channel) -> &'static dyn Service {
    match channel {
        Channel::Telegram => &telegram::Telegram,
        Channel::Slack => &slack::Slack,
        Channel::Discord => &discord::Discord,
    }
}

pub fn fits(channel: Channel) -> impl Fn(&[Line]) -> bool {
    move |lines| service(channel).fits(lines)
}

/// The least time between two calls for one chat. Telegram's groups have negative ids.
pub fn pace(chat: &Chat) -> Duration {
    Duration::from_millis(if chat.channel == Channel::Telegram && chat.id.starts_with('-') {
        3050
    } else {
        1050
    })
}

pub async fn call(config: &Config, chat: &Chat, call: Call<'_>) -> Result<Option<String>, Fault> {
    let (service, settings) = (
        service(chat.channel),
        config.channel(chat.channel).map_err(|error| Fault::Lasting(error.message))?,
    );
    let outcome = async {
        service.outcome(exchange(service.request(client()?, settings, chat, &call)).await?)
    };
    outcome.await.map_err(|fault| fault.without(settings.token()))
}

pub async fn probe(channel: Channel, settings: &ChannelConfig) -> Result<String, String> {
    let outcome = async {
        service(channel).outcome(exchange(service(channel).identify(client()?, settings)).await?)
    };
    outcome
        .await
        .map(|_| "its token is accepted".to_owned())
        .map_err(|fault| fault.without(settings.token()).to_string())
}

fn client() -> Result<&'static Client, Fault> {
    http_client::client().map_err(Fault::Lasting)
}

/// Deals with what all services say alike: no answer, a rate limit, an error of their own.
async fn exchange(request: RequestBuilder) -> Result<Answer, Fault> {
    let unreachable =
        |error| Fault::Passing(format!("it cannot be reached: {}", http_client::cause(error)));
    let mut response = request.send().await.map_err(unreachable)?;
    let mut bytes = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(unreachable)?.filter(|_| bytes.len() < MAX_ANSWER_BYTES)
    {
        bytes.extend(chunk);
    }
    let (status, body): (_, Value) =
        (response.status(), serde_json::from_slice(&bytes).unwrap_or_default());
    if status == StatusCode::TOO_MANY_REQUESTS {
        let header = || response.headers().get("retry-after")?.to_str().ok()?.parse().ok();
        let seconds = body["parameters"]["retry_after"]
            .as_f64()
            .or(body["retry_after"].as_f64())
            .or_else(header)
            .filter(|seconds| seconds.is_finite());
        return Err(Fault::RateLimited(Duration::from_secs_f64(
            seconds.unwrap_or(5.0).clamp(1.0, LONGEST_HOLD),
        )));
    }
    if status.is_server_error() {
        return Err(Fault::Passing(format!("it answers {status}")));
    }
    Ok(Answer { status, body })
}

fn plain(lines: &[Line]) -> String {
    lines.iter().map(Line::plain).collect::<Vec<_>>().join("\n")
}

impl Answer {
    fn refusal(&self, field: &str) -> Fault {
        Fault::Lasting(format!(
            "it refuses: {}",
            self.body[field].as_str().unwrap_or(&self.status.to_string())
        ))
    }
}

impl Fault {
    /// A server may quote the request, and with it the token.
    fn without(self, token: &str) -> Self {
        let clean =
            |text: String| shorten(&one_line(&text.replace(token, "[token]")), MAX_FAULT_BYTES);
        match self {
            Self::Passing(text) => Self::Passing(clean(text)),
            Self::Lasting(text) => Self::Lasting(clean(text)),
            other => other,
        }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Gone => f.write_str("the message is gone"),
            Self::RateLimited(_) => f.write_str("it is rate-limiting"),
            Self::Passing(text) | Self::Lasting(text) => f.write_str(text),
        }
    }
}
