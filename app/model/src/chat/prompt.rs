//! A question or an approval that a run waits for.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::text::{one_line, shorten};

const SUMMARY_BYTES: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub id: String,
    pub session_key: String,
    /// Set when a subagent asks; the prompt shows on that session too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_key: Option<String>,
    pub run_id: String,
    pub created_at: Millis,
    #[serde(flatten)]
    pub ask: Ask,
    /// The tool that an approval is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// An approval's diff, plan or whole input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Several of a question's options may be chosen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub multiple: bool,
    /// False if it can be answered only in its agent's terminal.
    #[serde(default = "was_always_answerable")]
    pub can_answer: bool,
    /// It is the end of a reply and no dialog, so skipping it only takes it off the lists.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_dismiss: bool,
}

fn was_always_answerable() -> bool {
    true
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Ask {
    Question { question: String, options: Vec<String> },
    Approval { command: String, folder: String },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Resolution {
    Answered(String),
    Skipped,
    Decided(Decision),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Deny,
}

impl Ask {
    pub fn is_approval(&self) -> bool {
        matches!(self, Self::Approval { .. })
    }

    /// One line, for lists.
    pub fn summary(&self) -> String {
        let summary = match self {
            Self::Question { question, .. } => one_line(question),
            Self::Approval { command, .. } => format!("Approve: {}", one_line(command)),
        };
        shorten(&summary, SUMMARY_BYTES)
    }
}
