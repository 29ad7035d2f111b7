//! Events, each declared once with its name and who may hear it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::methods::ListedTask;
use crate::Millis;
use crate::access::Scope;
use crate::address::Address;
use crate::chat::{Body, Message, Prompt, StopReason};
use crate::flow::Flow;
use crate::session::SessionRow;

pub trait Event: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;
    const AUDIENCE: Audience;
}

/// Who hears an event. One about a session also needs participation in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Audience {
    Everyone,
    Holders(Scope),
    /// Holders of the scope that called `sessions.subscribe`.
    Subscribers(Scope),
}

macro_rules! events {
    ($($name:literal, $payload:ty, $audience:expr;)*) => {
        $(impl Event for $payload {
            const NAME: &'static str = $name;
            const AUDIENCE: Audience = $audience;
        })*
        pub const NAMES: &[&str] = &[$($name),*];
    };
}

events! {
    "connect.challenge", Challenge, Audience::Everyone;
    "tick", Tick, Audience::Everyone;
    "shutdown", Shutdown, Audience::Everyone;
    "access.changed", AccessChanged, Audience::Everyone;
    "progressCard.changed", CardChanged, Audience::Holders(Scope::View);
    "progressCard.refreshEnded", RefreshEnded, Audience::Holders(Scope::Read);
    "sessions.changed", SessionChanged, Audience::Subscribers(Scope::View);
    "session.message", MessageAdded, Audience::Subscribers(Scope::Read);
    "runs.ordered", Ordered, Audience::Holders(Scope::Write);
    "chat", Chat, Audience::Holders(Scope::Read);
    "question", QuestionChanged, Audience::Holders(Scope::Read);
    "approval", ApprovalChanged, Audience::Holders(Scope::Read);
    "board.changed", BoardChanged, Audience::Holders(Scope::Read);
    "flow", FlowChanged, Audience::Subscribers(Scope::Read);
    "task", TaskChanged, Audience::Subscribers(Scope::Read);
    "cron", JobChanged, Audience::Subscribers(Scope::Admin);
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Challenge {
    pub nonce: String,
    pub ts: Millis,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tick {
    pub ts: Millis,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Shutdown {
    pub reason: String,
}

/// The connection's token gained or lost sessions: read everything again.
#[derive(Debug, Serialize, Deserialize)]
pub struct AccessChanged {}

/// A hint to read the card again; `revision` is null for a clear.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardChanged {
    pub session_key: String,
    pub revision: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionChanged {
    pub session_key: String,
    pub reason: ChangeReason,
    #[serde(flatten)]
    pub row: SessionRow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeReason {
    Create,
    Update,
    Delete,
}

/// The session that an event is about. Unlike a display key, it tells `global` from its namesake.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct About {
    session_key: String,
    #[serde(flatten)]
    pub address: Address,
}

impl From<&Address> for About {
    fn from(address: &Address) -> Self {
        Self { session_key: address.display_key(), address: address.clone() }
    }
}

/// A refresh request has been dealt with. It worked if `revision` is above its baseline.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RefreshEnded {
    #[serde(flatten)]
    pub about: About,
    pub run_id: String,
    pub revision: i64,
}

/// A hint to a coding agent's machine that `runs.sync` has an order for this conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ordered {
    pub conversation: String,
}

/// A message joined the transcript or, if it has no `seq`, waits for the run to take it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MessageAdded {
    #[serde(flatten)]
    pub about: About,
    pub message: Message,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    #[serde(flatten)]
    pub about: About,
    pub run_id: String,
    pub seq: u64,
    #[serde(flatten)]
    pub state: ChatState,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum ChatState {
    Status {
        phase: String,
    },
    /// `message` is the reply so far.
    Delta {
        delta_text: String,
        message: Body,
    },
    Final {
        message: Body,
        stop_reason: StopReason,
    },
    Aborted {
        message: Body,
        stop_reason: String,
    },
    Error {
        error_message: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PromptChanged {
    pub action: PromptAction,
    #[serde(flatten)]
    pub prompt: Prompt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PromptAction {
    Requested,
    /// Answered, or its run ended.
    Resolved,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct QuestionChanged(pub PromptChanged);

#[derive(Debug, Serialize, Deserialize)]
pub struct ApprovalChanged(pub PromptChanged);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BoardChanged {
    pub session_key: String,
    pub revision: i64,
    pub widget: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum FlowChanged {
    Upserted { flow: Box<Flow> },
    Deleted { flow_id: String },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum TaskChanged {
    Upserted { task: Box<ListedTask> },
    Deleted { task_id: String },
}

/// A hint to read the job again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobChanged {
    pub job_id: String,
}
