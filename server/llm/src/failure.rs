//! Why a model request failed, and whether to try again.

use std::time::{Duration, UNIX_EPOCH};

use headway_model::Millis;
use headway_model::text::shorten;
use headway_model::wire::Error;
use headway_system::clock;
use reqwest::header::RETRY_AFTER;
use serde_json::Value;

use crate::ModelName;

const MAX_ATTEMPTS: u32 = 4;
const FIRST_DELAY: Duration = Duration::from_millis(400);
/// A provider that asks for longer is not waited for; the run fails and says why.
const LONGEST_DELAY: Duration = Duration::from_secs(120);
const MAX_CAUSE_BYTES: usize = 600;

#[derive(Debug)]
pub enum LlmError {
    ContextTooLong(String),
    Other(String),
}

pub struct Failure {
    cause: String,
    may_pass: bool,
    retry_after: Option<String>,
}

impl Failure {
    pub fn passing(cause: String) -> Self {
        Self { cause, may_pass: true, retry_after: None }
    }

    pub fn lasting(cause: String) -> Self {
        Self { cause, may_pass: false, retry_after: None }
    }

    pub fn retry_delay(&self, attempts: u32, now: Millis) -> Option<Duration> {
        let asked = self.retry_after.as_ref().and_then(|header| parse_retry_after(header, now));
        let delay = asked.unwrap_or(FIRST_DELAY * 2_u32.pow(attempts - 1));
        (self.may_pass && attempts < MAX_ATTEMPTS && delay <= LONGEST_DELAY).then_some(delay)
    }

    /// Some providers repeat the key in their refusal.
    pub fn into_error(self, model: &ModelName, api_key: Option<&str>) -> LlmError {
        let cause = api_key.map_or(self.cause.clone(), |key| self.cause.replace(key, "[API key]"));
        let message = format!("The model {model} failed: {}", shorten(&cause, MAX_CAUSE_BYTES));
        let signs = [
            "context length",
            "context_length",
            "context size",
            "context window",
            "prompt is too long",
        ];
        if signs.iter().any(|sign| cause.to_lowercase().contains(sign)) {
            LlmError::ContextTooLong(message)
        } else {
            LlmError::Other(message)
        }
    }
}

impl From<genai::Error> for Failure {
    fn from(error: genai::Error) -> Self {
        match error {
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Self::from(*inner),
                Err(error) => {
                    let root =
                        std::iter::successors(Some(&*error as &dyn std::error::Error), |error| {
                            error.source()
                        })
                        .last();
                    Self::passing(format!(
                        "its connection failed ({})",
                        root.map(ToString::to_string).unwrap_or_default()
                    ))
                }
            },
            genai::Error::HttpError { status, body, headers, .. } => Self {
                cause: format!(
                    "HTTP {}: {}",
                    status.as_u16(),
                    serde_json::from_str(&body).map_or(body.clone(), |body| message_in(&body))
                ),
                may_pass: status.is_server_error() || [408, 409, 429].contains(&status.as_u16()),
                retry_after: headers
                    .get(RETRY_AFTER)
                    .and_then(|value| value.to_str().ok().map(str::to_owned)),
            },
            genai::Error::ChatResponse { body, .. } => Self::passing(message_in(&body)),
            other => Self::lasting(other.to_string()),
        }
    }
}

impl From<LlmError> for Error {
    fn from(error: LlmError) -> Self {
        let (LlmError::ContextTooLong(message) | LlmError::Other(message)) = error;
        Self::invalid(message)
    }
}

fn message_in(body: &Value) -> String {
    let message = ["/error/message", "/message", "/error", ""]
        .into_iter()
        .find_map(|path| body.pointer(path)?.as_str());
    message.map_or_else(|| body.to_string(), str::to_owned)
}

fn parse_retry_after(value: &str, now: Millis) -> Option<Duration> {
    match value.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let now = UNIX_EPOCH + clock::duration(now);
            Some(httpdate::parse_http_date(value).ok()?.duration_since(now).unwrap_or_default())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_back_off_and_honour_retry_after_within_a_bound() {
        let start_of_2027 = 1_798_761_600_000;
        for (header, attempts, delay_ms) in [
            ("", 1, Some(400)),
            ("", 3, Some(1600)),
            ("", 4, None),
            ("7", 1, Some(7000)),
            ("Fri, 01 Jan 2027 00:00:30 GMT", 1, Some(30_000)),
            ("-1", 1, Some(400)),
            ("3600", 1, None),
        ] {
            let failure =
                Failure { retry_after: Some(header.to_owned()), ..Failure::passing(String::new()) };
            assert_eq!(
                failure.retry_delay(attempts, start_of_2027).map(|delay| delay.as_millis()),
                delay_ms,
                "{header}"
            );
        }
    }
}
