//! The one error that crosses the wire.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Millis;
use crate::access::Scope;
use crate::text::{one_line, shorten};

/// Messages quote the caller's input, which can be of any size.
const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retryable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<Millis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidRequest,
    Forbidden,
    NotPaired,
    #[serde(other)]
    Unavailable,
}

/// The finer reason in `details.code`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Cause {
    AuthTokenMismatch,
    DeviceIdentityRequired,
    ProtocolMismatch,
    MissingScope,
    SessionParticipationRequired,
    SessionNotFound,
    RefreshUnsupported,
    ProgressCardRefreshTerminal,
    ModelNotConfigured,
    ToolDisabled,
}

impl Error {
    pub fn new(code: Code, message: impl AsRef<str>) -> Self {
        let message = one_line(&shorten(message.as_ref(), MAX_MESSAGE_BYTES));
        Self { code, message, details: Map::new(), retryable: false, retry_after_ms: None }
    }

    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(Code::InvalidRequest, message)
    }

    /// A failure that may pass by itself, so the same request is worth sending again.
    pub fn temporary(message: impl AsRef<str>) -> Self {
        Self { retryable: true, ..Self::new(Code::Unavailable, message) }
    }

    pub fn missing_scope(scope: Scope) -> Self {
        let name = scope.wire_name();
        Self::new(Code::Forbidden, format!("missing scope: {name}"))
            .because(Cause::MissingScope)
            .with("missingScope", name)
            .with("requiredScopes", [name])
    }

    pub fn session_not_found(key: &str) -> Self {
        Self::invalid(format!("there is no session {key:?}; create it with sessions.create"))
            .because(Cause::SessionNotFound)
    }

    /// `value` if it lies in `range`, else an error that names the field and the range.
    pub fn check_range(field: &str, value: i64, range: RangeInclusive<i64>) -> Result<i64, Self> {
        match (range.contains(&value), range.into_inner()) {
            (true, _) => Ok(value),
            (false, (least, i64::MAX)) => {
                Err(Self::invalid(format!("{field} must be at least {least}")))
            }
            (false, (least, most)) => {
                Err(Self::invalid(format!("{field} must be between {least} and {most}")))
            }
        }
    }

    pub fn because(self, cause: Cause) -> Self {
        self.with("code", cause)
    }

    pub fn with(mut self, name: &str, detail: impl Serialize) -> Self {
        self.details.insert(name.to_owned(), json!(detail));
        self
    }

    pub fn cause(&self) -> Option<Cause> {
        Cause::deserialize(self.details.get("code")?).ok()
    }
}
