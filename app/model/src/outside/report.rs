//! A job as it stands. A report says all of that, so one that is lost or repeated does no harm.

use serde::{Deserialize, Serialize};

use super::Request;
use crate::Millis;
use crate::card::Bar;
use crate::session::{PlanChange, RunState};
use crate::text::{one_line, shorten};

/// A title, a tool call, a line of output.
pub const MAX_LINE_BYTES: usize = 300;
/// A prompt, a reply, a question.
pub const MAX_TEXT_BYTES: usize = 64 << 10;
pub const MAX_DIFF_BYTES: usize = 256 << 10;
/// Of each of a script's streams.
pub const MAX_OUTPUT_BYTES: usize = 16 << 10;
pub const MAX_OPEN_REQUESTS: usize = 64;
pub const MAX_SHELLS: usize = 8;
pub const KEPT_TOOL_CALLS: i64 = 500;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobReport {
    /// The id of its run.
    pub id: String,
    pub state: RunState,
    pub started_at: Millis,
    /// Every reader gets this.
    pub reason: Option<String>,
    /// What explains a failure, in a script's or an API's words. Only for the read scope.
    pub cause: Option<String>,
    pub activity: Option<String>,
    /// The progress that a script printed.
    pub bar: Option<Bar>,
    #[serde(default)]
    pub requests: Vec<OpenRequest>,
    /// The question that its reply ends in, while someone could still answer it.
    pub question: Option<OpenRequest>,
    #[serde(default)]
    pub background: Vec<String>,
    #[serde(default)]
    pub entries: Vec<Entry>,
    pub ended_at: Option<Millis>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenRequest {
    pub id: String,
    pub since: Millis,
    /// An answer from afar would reach its dialog.
    #[serde(default)]
    pub can_answer: bool,
    #[serde(flatten)]
    pub request: Request,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Rises within a job, so that an entry which is sent again is taken once.
    pub number: u32,
    pub at: Millis,
    #[serde(flatten)]
    pub deed: Deed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Deed {
    Prompt { text: String },
    Reply { text: String },
    ToolCall { name: String, line: String },
    ToolEnd { is_card_write: bool },
    Plan { change: PlanChange },
}

/// What tells one session from another.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    /// As `headway connect` names it. A script has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// As people name it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// What a job did to its Git work tree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub changes: Changes,
    pub diff: String,
    pub is_cut: bool,
}

/// The end of what a script printed. On a terminal the two streams are one, `stdout`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

/// The moment at which a client can pass words on to its agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Opening {
    AfterTool,
    AfterCompaction,
    /// Words continue the turn.
    AtEnd {
        wants_self_check: bool,
    },
}

/// The start of a text as one short line, unless it is blank.
pub fn line(text: &str) -> Option<String> {
    let text = text.trim_start();
    let start = &text[..text.floor_char_boundary(4 * MAX_LINE_BYTES)];
    Some(shorten(&one_line(start), MAX_LINE_BYTES)).filter(|line| !line.is_empty())
}

impl JobReport {
    pub fn new(id: String, state: RunState, started_at: Millis) -> Self {
        Self {
            id,
            state,
            started_at,
            reason: None,
            cause: None,
            activity: None,
            bar: None,
            requests: Vec::new(),
            question: None,
            background: Vec::new(),
            entries: Vec::new(),
            ended_at: None,
        }
    }

    /// Whether it claims something of the present, which has to be renewed.
    pub fn is_open(&self) -> bool {
        self.state.is_active() || self.question.is_some()
    }

    /// States and plans alone.
    pub fn without_text(mut self) -> Self {
        self.entries.retain(|entry| matches!(entry.deed, Deed::ToolEnd { .. } | Deed::Plan { .. }));
        let request = Request::question("Its reply ends in a question".into(), Vec::new(), false);
        Self {
            reason: self.reason,
            bar: self.bar,
            question: self.question.map(|question| OpenRequest { request, ..question }),
            entries: self.entries,
            ended_at: self.ended_at,
            ..Self::new(self.id, self.state, self.started_at)
        }
    }

    /// Moves its times from the sender's clock, which read `sent_at`, to one that reads `now`.
    pub fn at_time(mut self, sent_at: Millis, now: Millis) -> Self {
        let times = [&mut self.started_at]
            .into_iter()
            .chain(&mut self.ended_at)
            .chain(self.entries.iter_mut().map(|entry| &mut entry.at))
            .chain(self.requests.iter_mut().chain(&mut self.question).map(|open| &mut open.since));
        for time in times {
            *time = now - sent_at.saturating_sub(*time).clamp(0, now.max(0));
        }
        self
    }
}

impl Identity {
    /// For a request that cannot be answered from afar.
    pub fn terminal_hint(&self) -> String {
        let host = self.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        format!("Answer in its terminal{host}.")
    }

    /// "billing · Claude Code": a name that quotes nobody.
    pub fn plain_name(&self) -> Option<String> {
        Some(format!("{} · {}", self.project.as_ref()?, self.client_name.as_ref()?))
    }
}

impl std::fmt::Display for Changes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let noun = if self.files == 1 { "file" } else { "files" };
        write!(f, "{} {noun}, +{} −{}", self.files, self.insertions, self.deletions)
    }
}
