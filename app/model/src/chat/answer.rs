//! What a person said to a request, and who that was.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Resolution {
    Answered(String),
    Skipped,
    Decided(Decision),
    /// With words for the agent.
    DeniedWith(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answerer {
    pub token_name: String,
    pub via: Via,
}

/// A socket's client says this of itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Via {
    Page,
    CommandLine,
    Api,
    /// With the user's id there.
    Telegram(i64),
}

impl Resolution {
    pub const ALLOWED: Self = Self::Decided(Decision::Allow);
    pub const DENIED: Self = Self::Decided(Decision::Deny);

    pub fn is_for_approval(&self) -> bool {
        matches!(self, Self::Decided(_) | Self::DeniedWith(_))
    }

    /// What the person wrote or chose.
    pub fn words(&self) -> Option<&str> {
        match self {
            Self::Answered(words) | Self::DeniedWith(words) => Some(words),
            Self::Skipped | Self::Decided(_) => None,
        }
    }

    pub fn verb(&self, is_gate: bool) -> &'static str {
        match (self, is_gate) {
            (Self::Answered(_), _) => "Answered",
            (Self::Skipped, false) => "Skipped",
            (Self::Decided(Decision::Allow), false) => "Allowed",
            (Self::Decided(Decision::Allow), true) => "Approved",
            (_, false) => "Denied",
            (_, true) => "Refused",
        }
    }
}

/// "by owner in the browser"
impl Display for Answerer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "by {} ", self.token_name)?;
        match self.via {
            Via::Page => f.write_str("in the browser"),
            Via::CommandLine => f.write_str("on the command line"),
            Via::Api => f.write_str("through the API"),
            Via::Telegram(user) => write!(f, "on Telegram (user {user})"),
        }
    }
}
