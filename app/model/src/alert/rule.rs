//! Where alerts go, and which.

use serde::{Deserialize, Serialize};

use super::Occasion;
use crate::access::SessionPatterns;
use crate::address::Address;
use crate::channel::{Channel, Chat, Destination, Subscription};
use crate::session::Session;
use crate::text::check_filled;
use crate::vocabulary::vocabulary;
use crate::wire::Error;
use crate::wire::methods::AddAlert;
use crate::{DAY, MINUTE, Millis, SECOND};

const USUAL_DELAY: Millis = 10 * SECOND;
const USUAL_MIN_RUN: Millis = MINUTE;
const MAX_TARGET_BYTES: usize = 4096;

vocabulary! {
    AlertChannel {
        Telegram = "telegram", Slack = "slack", Discord = "discord", Ntfy = "ntfy",
        Webhook = "webhook", Push = "push"
    }
    AlertKind { NeedsYou = "needs_you", Failed = "failed", Done = "done" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub channel: AlertChannel,
    pub to: String,
    pub on: Vec<AlertKind>,
    /// Absent for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sessions: Option<SessionPatterns>,
    pub delay_ms: Millis,
    pub min_run_ms: Millis,
    pub text: bool,
    pub can_answer: bool,
    /// The token that made it. Answers from Telegram count as that token's.
    pub token_name: String,
    pub created_at: Millis,
    /// Why the latest attempt to deliver failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

impl Rule {
    /// A bare name or prefix in `sessions` is one of `home_agent`.
    pub fn new(
        id: String,
        params: AddAlert,
        token_name: String,
        home_agent: &str,
        now: Millis,
    ) -> Result<Self, Error> {
        let AddAlert { channel, to, on, sessions, delay_ms, min_run_ms, text, can_answer } = params;
        check_filled("to", &to, MAX_TARGET_BYTES)?;
        let is_on = |kind: &&AlertKind| on.as_ref().is_none_or(|on| on.contains(kind));
        let on: Vec<_> = AlertKind::ALL.iter().filter(is_on).copied().collect();
        if on.is_empty() || sessions.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("on and sessions must not be empty; leave one out for all"));
        }
        if can_answer == Some(true) && channel != AlertChannel::Telegram {
            return Err(Error::invalid("canAnswer is only for telegram"));
        }
        let in_full = |pattern: &String| {
            let pattern = pattern.trim().to_lowercase();
            match ["agent:", "=", "*"].iter().any(|start| pattern.starts_with(start)) {
                true => pattern,
                false => format!("agent:{home_agent}:{pattern}"),
            }
        };
        let sessions =
            sessions.map(|it| SessionPatterns::parse(&Vec::from_iter(it.iter().map(in_full))));
        let rule = Self {
            id,
            channel,
            to: to.trim().to_owned(),
            on,
            sessions: sessions.transpose()?,
            delay_ms: Error::check_range("delayMs", delay_ms.unwrap_or(USUAL_DELAY), 0..=DAY)?,
            min_run_ms: Error::check_range(
                "minRunMs",
                min_run_ms.unwrap_or(USUAL_MIN_RUN),
                0..=DAY,
            )?,
            text: text.unwrap_or(true),
            can_answer: can_answer.unwrap_or(false),
            token_name,
            created_at: now,
            last_error: None,
        };
        rule.destination().map(|_| rule)
    }

    pub fn destination(&self) -> Result<Destination, Error> {
        Ok(match (self.channel, self.channel.chat_service()) {
            (_, Some(channel)) => Destination::Chat(Chat::parse(channel, &self.to)?),
            (AlertChannel::Ntfy, _) => Destination::Ntfy(self.to.clone()),
            (AlertChannel::Push, _) => {
                Destination::Push(serde_json::from_str::<Subscription>(&self.to).map_err(|_| {
                    Error::invalid("to must be a push subscription as JSON, with endpoint and keys")
                })?)
            }
            _ => Destination::Webhook(self.to.clone()),
        })
    }

    /// "telegram 1001". Of a URL it has only the host, since the rest is often a secret.
    pub fn route(&self) -> String {
        let place = match self.destination() {
            Ok(Destination::Chat(_)) | Err(_) => self.to.clone(),
            Ok(other) => {
                let url = other.queue();
                let authority = url.split(['/', '?', '#']).nth(2).unwrap_or_default();
                authority.rsplit('@').next().unwrap_or_default().to_owned()
            }
        };
        format!("{} {place}", self.channel)
    }

    /// "Needs you, Failed · all sessions · can answer"
    pub fn terms(&self) -> String {
        let on = Vec::from_iter(self.on.iter().map(|kind| kind.label())).join(", ");
        let sessions = self.sessions.as_ref().map(|it| it.as_slice().join(", "));
        let flags = [(self.can_answer, " · can answer"), (!self.text, " · no text")];
        let flags: String = flags.iter().filter(|(is_set, _)| *is_set).map(|it| it.1).collect();
        format!("{on} · {}{flags}", sessions.as_deref().unwrap_or("all sessions"))
    }

    /// Whether both would send the same alerts to the same place.
    pub fn repeats(&self, other: &Self) -> bool {
        (self.destination().ok(), &self.on, &self.sessions)
            == (other.destination().ok(), &other.on, &other.sessions)
    }

    /// How long after its start an occasion is told of, if it is.
    pub fn delay_for(&self, occasion: &Occasion, session: &Session) -> Option<Millis> {
        let earlier = session.outside().into_iter().flat_map(|it| it.earlier_keys.iter().cloned());
        let own = std::iter::once(&session.address).chain(&session.parent);
        let mut keys = own.map(Address::display_key).chain(earlier);
        let is_covered =
            self.sessions.as_ref().is_none_or(|patterns| keys.any(|key| patterns.matches(&key)));
        let if_long = |length: Millis| (length >= self.min_run_ms).then_some(0);
        match (occasion, self.on.contains(&occasion.kind())) {
            _ if !is_covered => None,
            (Occasion::End { length, .. }, true) => if_long(*length),
            (Occasion::Request(_) | Occasion::Wait(_), true) => Some(self.delay_ms),
            // The question that a reply ends in is also the end of its job.
            (Occasion::Request(id), false) if self.on.contains(&AlertKind::Done) => {
                let question = session.own_prompts().find(|it| it.id == *id && it.can_dismiss)?;
                if_long(question.created_at - session.run(&question.run_id)?.started_at)
            }
            _ => None,
        }
    }

    /// Whether it gives someone the reach of its token, and so ends with that.
    pub fn ends_with_token(&self) -> bool {
        self.channel == AlertChannel::Push || self.can_answer
    }
}

impl AlertChannel {
    pub fn chat_service(self) -> Option<Channel> {
        self.as_str().parse().ok()
    }
}

impl AlertKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::NeedsYou => "Needs you",
            Self::Failed => "Failed",
            Self::Done => "Done",
        }
    }
}
