//! What a coding agent does, in terms that no one client owns.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::chat::{Ask, Request};
use crate::session::PlanChange;

/// The `agent` of all that no subagent does.
pub const MAIN_AGENT: &str = "";

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A person starts a new job.
    Prompted(Option<String>),
    /// A person adds to the turn that is under way.
    Steered(Option<String>),
    /// The job goes on with no word from a person, as when a subagent's result wakes its parent.
    Resumed,
    Titled(String),
    ToolStarted(Call),
    ToolEnded {
        call: Call,
        is_card_write: bool,
    },
    /// The main agent's own plan.
    Planned(PlanChange),
    Asked(Dialog),
    /// A person dealt with the dialog that has this id, or else with the oldest that was open `at`.
    Answered {
        id: Option<String>,
        at: Option<Millis>,
        is_refusal: bool,
    },
    /// A command that a dialog asked about is running.
    CommandStarted(String),
    /// Words that are the reply if no tool call follows, for clients whose end of a turn has none.
    Said(String),
    Replied(Option<String>),
    Failed(Option<String>),
    Stopped,
    /// What comes next may be overtaken in a moment, so an end is not shown yet.
    Unsettled,
    SubagentStarted(String),
    SubagentEnded(String),
    /// All that are still at work.
    Subagents(Vec<String>),
    /// All the commands that run behind the agent.
    Shells(Vec<String>),
    /// The client's own word on one agent, or on all. With no `sight` it cannot be read any more.
    Seen {
        agent: Option<String>,
        sight: Option<Sight>,
    },
    /// The client has ended, or left this conversation.
    Gone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sight {
    Busy,
    Waiting,
    Idle,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub agent: String,
    pub id: Option<String>,
    /// Empty if the client does not say.
    pub name: String,
    pub line: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialog {
    /// Set by clients that name a dialog again when it is answered.
    pub id: Option<String>,
    pub call: Call,
    /// Holds nothing of the call's input, since every reader gets it.
    pub reason: Option<String>,
    /// Empty if the client only says that it waits.
    pub requests: Vec<Request>,
}

impl Call {
    pub fn is(&self, other: &Self) -> bool {
        self.agent == other.agent
            && match (&self.id, &other.id) {
                (Some(id), Some(other_id)) => id == other_id,
                _ => (&self.name, &self.line) == (&other.name, &other.line),
            }
    }
}

impl Dialog {
    /// What it asks to run or do, if it is an approval.
    pub fn command(&self) -> Option<&String> {
        match &self.requests.first()?.ask {
            Ask::Approval { command, .. } => Some(command),
            Ask::Question { .. } => None,
        }
    }
}
