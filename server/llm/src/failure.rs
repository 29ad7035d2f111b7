//! Why a model request failed, and whether to try again.

use std::time::{Duration, UNIX_EPOCH};

use headway_model::Millis;
use headway_model::text::shorten;
use headway_model::wire::Error;
use headway_system::clock;
use reqwest::Response;
use serde_json::Value;

use crate::stream::body_of;

const MAX_ATTEMPTS: u32 = 4;
const FIRST_DELAY: Duration = Duration::from_millis(400);
/// A provider that asks for longer is not waited for; the run fails and says why.
const LONGEST_DELAY: Duration = Duration::from_secs(120);
const MAX_CAUSE_BYTES: usize = 600;
const MAX_BODY_BYTES: usize = 64 << 10;

const TOO_LONG_CODES: [&str; 3] =
    ["context_length_exceeded", "exceed_context_size_error", "request_too_large"];
/// Anthropic, Gemini, DeepSeek and most others have no code for it.
const TOO_LONG_WORDS: [&str; 9] = [
    "context length",
    "context_length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "maximum prompt length",
    "model token limit",
    "input token count",
];
/// No wait brings these to an end.
const SPENT_CODES: [&str; 2] = ["insufficient_quota", "billing_error"];
/// Of an error within a stream, which has no status.
const REFUSAL_CODES: [&str; 4] =
    ["invalid_request_error", "invalid_prompt", "invalid_encrypted_content", "INVALID_ARGUMENT"];

#[derive(Debug)]
pub enum LlmError {
    ContextTooLong(String),
    Other(String),
}

pub struct Failure {
    cause: String,
    kind: Kind,
    /// Seconds, or a date.
    retry_after: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Passing,
    Lasting,
    /// The request is not one that the service takes.
    Refused,
    TooLong,
}

impl Failure {
    pub fn passing(cause: String) -> Self {
        Self { cause, kind: Kind::Passing, retry_after: None }
    }

    pub fn lasting(cause: String) -> Self {
        Self { kind: Kind::Lasting, ..Self::passing(cause) }
    }

    pub async fn of_response(response: Response) -> Self {
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let milliseconds = header("retry-after-ms")
            .and_then(|it| Some((it.parse::<f64>().ok()? / 1000.0).to_string()));
        let (status, retry_after) =
            (response.status().as_u16(), milliseconds.or_else(|| header("retry-after")));
        let is_final = header("x-should-retry").is_some_and(|it| it == "false");
        let body =
            String::from_utf8_lossy(&body_of(response, MAX_BODY_BYTES).await.unwrap_or_default())
                .into_owned();
        let failure = Self::of_body(
            Some(status),
            &serde_json::from_str(&body).unwrap_or(Value::String(body)),
        );
        Self {
            cause: format!("HTTP {status}: {}", failure.cause),
            kind: if is_final && failure.kind == Kind::Passing {
                Kind::Lasting
            } else {
                failure.kind
            },
            retry_after: retry_after.or(failure.retry_after),
        }
    }

    /// `status` is `None` for an error within a stream.
    pub fn of_body(status: Option<u16>, body: &Value) -> Self {
        // Gemini's compatible endpoint puts it in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|it| !it.is_null()).unwrap_or(body);
        let words = error["message"].as_str().or(error["detail"].as_str()).or(error.as_str());
        let cause = words.map_or_else(|| error.to_string(), str::to_owned);
        let has_code = |codes: &[&str]| {
            ["code", "type", "status"]
                .iter()
                .filter_map(|it| error[it].as_str())
                .any(|it| codes.contains(&it))
        };
        let details = || error["details"].as_array().into_iter().flatten();
        let is_spent_for_today =
            details().any(|it| it["violations"].to_string().contains("PerDay"));
        let kind = match status.map(u64::from).or(error["code"].as_u64()) {
            _ if has_code(&SPENT_CODES) || is_spent_for_today => Kind::Lasting,
            Some(429) => Kind::Passing,
            Some(413) => Kind::TooLong,
            _ if has_code(&TOO_LONG_CODES)
                || TOO_LONG_WORDS.iter().any(|it| cause.to_lowercase().contains(it)) =>
            {
                Kind::TooLong
            }
            Some(400 | 422) => Kind::Refused,
            None if has_code(&REFUSAL_CODES) => Kind::Refused,
            None | Some(408 | 409 | 498 | 500..) => Kind::Passing,
            Some(_) => Kind::Lasting,
        };
        let retry_after = details()
            .find_map(|it| Some(it["retryDelay"].as_str()?.trim_end_matches('s').to_owned()));
        Self { cause, kind, retry_after }
    }

    /// In lower case, what the service has against the request.
    pub fn refusal(&self) -> Option<String> {
        (self.kind == Kind::Refused).then(|| self.cause.to_lowercase())
    }

    pub fn retry_delay(&self, attempts: u32, now: Millis) -> Option<Duration> {
        let asked = self.retry_after.as_ref().and_then(|header| parse_retry_after(header, now));
        let delay = asked.unwrap_or(FIRST_DELAY * 2_u32.pow(attempts - 1));
        (self.kind == Kind::Passing && attempts < MAX_ATTEMPTS && delay <= LONGEST_DELAY)
            .then_some(delay)
    }

    /// Some providers repeat the key in their refusal.
    pub fn into_error(self, subject: &str, api_key: Option<&str>) -> LlmError {
        let cause = api_key.map_or(self.cause.clone(), |key| self.cause.replace(key, "[API key]"));
        let advice = if cause.contains("v1/responses") {
            " Give its provider api = \"openai-responses\"."
        } else {
            ""
        };
        let message = format!("{subject} failed: {}{advice}", shorten(&cause, MAX_CAUSE_BYTES));
        if self.kind == Kind::TooLong {
            LlmError::ContextTooLong(message)
        } else {
            LlmError::Other(message)
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root =
            std::iter::successors(Some(&error as &dyn std::error::Error), |&error| error.source())
                .last();
        let cause = format!(
            "its connection failed ({})",
            root.map(ToString::to_string).unwrap_or_default()
        );
        if error.is_builder() { Self::lasting(cause) } else { Self::passing(cause) }
    }
}

impl From<LlmError> for Error {
    fn from(error: LlmError) -> Self {
        let (LlmError::ContextTooLong(message) | LlmError::Other(message)) = error;
        Self::invalid(message)
    }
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
    use serde_json::json;

    use super::*;

    #[test]
    fn a_code_says_more_than_the_words_or_the_status() {
        let daily = json!([{ "violations": [{ "quotaId": "RequestsPerDayPerProject" }] }]);
        for (status, error, kind) in [
            (
                Some(400),
                json!({ "code": "context_length_exceeded", "message": "Too much" }),
                Kind::TooLong,
            ),
            (None, json!({ "type": "exceed_context_size_error" }), Kind::TooLong),
            (
                Some(429),
                json!({ "message": "Too many tokens a minute for this context length" }),
                Kind::Passing,
            ),
            (Some(429), json!({ "code": "insufficient_quota" }), Kind::Lasting),
            (Some(429), json!({ "details": daily }), Kind::Lasting),
            (None, json!({ "type": "overloaded_error" }), Kind::Passing),
            (None, json!({ "code": 401 }), Kind::Lasting),
            (Some(400), json!("No"), Kind::Refused),
        ] {
            assert_eq!(Failure::of_body(status, &json!({ "error": error })).kind, kind, "{error}");
        }
    }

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
