//! Whatever waits for a person: a question, an approval, a pipeline's gate.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::form::Form;
use crate::Millis;
use crate::text::{one_line, reveal_in_command, reveal_invisible, shorten};
use crate::wire::json;

/// A request's command or detail.
pub const MAX_DETAIL_BYTES: usize = 1 << 20;
const SUMMARY_BYTES: usize = 200;

/// What is asked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    #[serde(flatten)]
    pub ask: Ask,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default)]
    pub multiple: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

/// A request that is open in a session.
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
    /// Some of it is not here, so it can only be refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
    /// Set for a pipeline's gate or input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow_id: Option<String>,
    /// Set for a pipeline's input, if an admin reads it.
    #[serde(flatten)]
    pub form: Option<Box<Form>>,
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

impl Request {
    pub fn question(question: String, options: Vec<String>, multiple: bool) -> Self {
        let ask = Ask::Question { question, options };
        Self { ask, tool: None, detail: None, multiple, is_cut: false }
    }

    /// Characters that could hide or reorder part of it are spelled out.
    pub fn approval(tool: &str, command: &str, detail: Option<&str>, folder: &str) -> Self {
        let mut request = Self {
            ask: Ask::Approval {
                command: reveal_in_command(command),
                folder: reveal_invisible(folder),
            },
            tool: Some(tool.to_owned()),
            detail: detail.map(reveal_invisible),
            multiple: false,
            is_cut: false,
        };
        request.fit(MAX_DETAIL_BYTES);
        request
    }

    /// Cuts each of its texts to `limit`, and returns the bytes that they take then.
    pub fn fit(&mut self, limit: usize) -> usize {
        let (Ask::Approval { command: text, .. } | Ask::Question { question: text, .. }) =
            &mut self.ask;
        let fit = |text: &mut String| {
            if text.len() > limit {
                (*text, self.is_cut) = (shorten(text, limit), true);
            }
            text.len()
        };
        std::iter::once(text).chain(&mut self.detail).map(fit).sum()
    }

    /// Ends the id of a coding agent's request, so that no other text can be shown under that id.
    pub fn fingerprint(&self) -> String {
        hex::encode(&Sha256::digest(json::encode(self))[..12])
    }
}

impl Prompt {
    pub fn new(
        id: String,
        session_key: String,
        run_id: String,
        created_at: Millis,
        Request { ask, tool, detail, multiple, is_cut }: Request,
    ) -> Self {
        Self {
            id,
            session_key,
            parent_session_key: None,
            run_id,
            created_at,
            ask,
            tool,
            detail,
            multiple,
            can_answer: true,
            can_dismiss: false,
            is_cut,
            flow_id: None,
            form: None,
        }
    }

    pub fn is_gate(&self) -> bool {
        self.flow_id.is_some()
    }

    /// One line, for lists. A gate's words are a question already.
    pub fn summary(&self) -> String {
        if self.is_gate() { self.ask.line() } else { self.ask.summary() }
    }

    /// "Claude Code asks to use Bash in /srv/shop"
    pub fn heading_with_folder(&self, client_name: Option<&str>) -> String {
        let heading = self.heading(client_name);
        match &self.ask {
            Ask::Approval { folder, .. } if !folder.is_empty() => format!("{heading} in {folder}"),
            _ => heading,
        }
    }

    /// "Claude Code asks to use Bash"
    pub fn heading(&self, client_name: Option<&str>) -> String {
        let asker = match client_name {
            _ if self.is_gate() && self.ask.is_approval() => {
                return "The pipeline waits at a gate".to_owned();
            }
            _ if self.is_gate() => "The pipeline",
            _ if self.parent_session_key.is_some() => "A subagent",
            Some(name) => name,
            None => "The agent",
        };
        match (&self.ask, self.tool.as_deref()) {
            (Ask::Question { .. }, _) if self.multiple => {
                format!("{asker} asks; several answers may apply")
            }
            (Ask::Question { .. }, _) => format!("{asker} asks"),
            (_, Some("exec" | "execute")) => format!("{asker} wants to run a command"),
            (_, None | Some("" | "other")) => format!("{asker} asks for permission"),
            (_, Some(tool)) => format!("{asker} asks to use {tool}"),
        }
    }

    /// How to answer an input where there is no form, if that needs saying.
    pub fn advice(&self) -> Option<String> {
        self.form.as_ref()?.advice()
    }

    /// What it is called to give a question no answer. A pipeline cannot go on without one.
    pub fn skip_label(&self) -> &'static str {
        match (self.is_gate(), self.can_dismiss) {
            (true, _) => "Cancel the run",
            (_, true) => "Dismiss",
            _ => "Skip",
        }
    }

    /// What its two answers are called, the yes first.
    pub fn decision_labels(&self) -> [&'static str; 2] {
        if self.is_gate() { ["Approve", "Refuse"] } else { ["Allow", "Deny"] }
    }
}

impl Ask {
    pub fn is_approval(&self) -> bool {
        matches!(self, Self::Approval { .. })
    }

    /// The question or the command.
    pub fn text(&self) -> &str {
        let (Self::Approval { command: text, .. } | Self::Question { question: text, .. }) = self;
        text
    }

    pub fn options(&self) -> &[String] {
        match self {
            Self::Question { options, .. } => options,
            Self::Approval { .. } => &[],
        }
    }

    /// One line, for lists.
    pub fn summary(&self) -> String {
        let opening = if self.is_approval() { "Approve: " } else { "" };
        shorten(&format!("{opening}{}", self.line()), SUMMARY_BYTES)
    }

    /// The start of its text.
    pub fn line(&self) -> String {
        shorten(&one_line(&shorten(self.text().trim_start(), 8 * SUMMARY_BYTES)), SUMMARY_BYTES)
    }
}
