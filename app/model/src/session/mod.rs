//! A session with its card and runs, and every change that it can go through.

mod activity;
#[cfg(test)]
mod activity_tests;
mod answers;
mod cards;
mod conversation;
#[cfg(test)]
mod conversation_tests;
mod jobs;
mod orders;
#[cfg(test)]
mod orders_tests;
mod plan;
mod refreshes;
mod row;
mod runs;
mod state;
mod subagents;
#[cfg(test)]
mod tests;

pub use activity::Activity;
pub use cards::Writer;
pub use conversation::{Conversation, Ending, News, Outcome, Steering, Subagent, Turn, TurnKind};
pub use jobs::{Cue, JOB_LEASE, Outside};
pub use orders::{ANSWER_TIME, OrderState};
pub use plan::{PlanChange, PlanTask};
pub use row::{CardSummary, RunSummary, SessionRow};
pub use runs::{DEFAULT_LEASE, Report, ReportedState, Run, RunKind, RunState};
use serde::{Deserialize, Serialize};
pub use state::ProgressState;
pub use subagents::RESULT_PREFIX;

use crate::Millis;
use crate::address::Address;
use crate::card::Card;
use crate::chat::Prompt;

pub const MAX_LABEL_BYTES: usize = 256;
pub const MAX_FOLDER_BYTES: usize = 4096;

/// The stored form of a session: a field added later needs a serde default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub address: Address,
    pub session_id: String,
    pub source: Source,
    pub label: Option<String>,
    pub folder: Option<String>,
    pub created_at: Millis,
    pub updated_at: Millis,
    /// The latest card revision. It outlives a clear, so revisions only rise.
    revision: i64,
    card: Option<Card>,
    /// The active runs and the last few that ended, oldest first.
    runs: Vec<Run>,
    /// The session that spawned this one.
    pub parent: Option<Address>,
    #[serde(default)]
    conversation: Conversation,
    /// The plan of an outside agent that changes it one item at a time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    plan_tasks: Vec<PlanTask>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outside: Option<Box<Outside>>,
    /// The gates of its pipelines, without their detail. Each counts only while its run waits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gates: Vec<Prompt>,
    /// The `updated_at` and the revision at which it was archived. Any later one brings it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    archived_as_of: Option<(Millis, i64)>,
}

/// What created a session. Later writes never change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Gateway,
    Cli,
    Mcp,
    Hook,
    Pipeline,
    /// Another program, through the protocol.
    Api,
}

impl Source {
    /// Whether the work happens outside the gateway, so that there is nobody here to chat with.
    pub fn is_outside(self) -> bool {
        self != Self::Gateway
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Gateway => "Gateway",
            Self::Cli => "Command line",
            Self::Mcp => "MCP",
            Self::Hook => "Hooks",
            Self::Pipeline => "Pipeline",
            Self::Api => "API",
        }
    }
}

impl Session {
    pub fn new(address: Address, session_id: String, source: Source, now: Millis) -> Self {
        Self {
            address,
            session_id,
            source,
            label: None,
            folder: None,
            created_at: now,
            updated_at: now,
            revision: 0,
            card: None,
            runs: Vec::new(),
            parent: None,
            conversation: Conversation::default(),
            plan_tasks: Vec::new(),
            outside: None,
            gates: Vec::new(),
            archived_as_of: None,
        }
    }

    pub fn card(&self) -> Option<&Card> {
        self.card.as_ref()
    }

    pub fn revision(&self) -> i64 {
        self.revision
    }

    pub fn rename(&mut self, label: Option<String>, now: Millis) {
        if self.label != label {
            let was_archived = self.is_archived();
            (self.label, self.updated_at) = (label, now);
            self.set_archived(was_archived);
        }
    }

    pub fn is_archived(&self) -> bool {
        self.archived_as_of == Some((self.updated_at, self.revision))
            && !self.progress_state().is_active()
    }

    /// One that works or needs its user stays where it is.
    pub fn set_archived(&mut self, is_archived: bool) {
        let is_archived = is_archived && !self.progress_state().is_active();
        self.archived_as_of = is_archived.then_some((self.updated_at, self.revision));
    }

    /// Whether it needs its user, has failed or works.
    pub fn wants_attention(&self) -> bool {
        self.progress_state() <= ProgressState::Working && !self.is_archived()
    }

    /// Starts the session afresh. Work that runs elsewhere is not ours to end, so it stays active.
    pub fn reset(&mut self, now: Millis) {
        self.reset_conversation(now);
        self.clear_card(now);
    }
}
