//! Conversations, and what their runs ask of people.

use serde::{Deserialize, Serialize};

use super::{params, results};
use crate::address::Address;
use crate::chat::{Decision, Message, Prompt};

pub const MAX_MESSAGE_BYTES: usize = 256 << 10;

params! {
    SendChat { session_key: String, message: String, idempotency_key: String; agent_id: String }

    GetChatHistory { session_key: String; agent_id: String, limit: i64, before: i64 }

    AbortChat { session_key: String; agent_id: String, run_id: String }

    #[derive(Default)]
    ListQuestions { ; session_key: String, agent_id: String }

    /// No answer skips the question.
    AnswerQuestion { id: String; answer: String }

    #[derive(Default)]
    ListApprovals { ; session_key: String, agent_id: String }

    /// A denial's `message` goes to the agent.
    ResolveApproval { id: String, decision: Decision; message: String }
}

results! {
    ChatSent { run_id: String, status: SendStatus }

    ChatHistory {
        session_key: String, messages: Vec<Message>, has_more: bool, total_messages: i64;
        session_id: String
    }

    ChatAborted { ok: bool, aborted: bool, run_ids: Vec<String> }

    QuestionList { questions: Vec<Prompt> }

    ApprovalList { approvals: Vec<Prompt> }

    Resolved { ok: bool }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SendStatus {
    Started,
    /// The key was used before, and that message is not dealt with yet.
    InFlight,
    /// The key was used before, and that run is over.
    Ok,
}

impl SendChat {
    pub fn new(address: &Address, message: String, idempotency_key: String) -> Self {
        Self {
            session_key: address.key().to_owned(),
            agent_id: address.agent_param(),
            message,
            idempotency_key,
        }
    }
}

impl AbortChat {
    pub fn of(address: &Address) -> Self {
        Self {
            session_key: address.key().to_owned(),
            agent_id: address.agent_param(),
            run_id: None,
        }
    }
}

impl GetChatHistory {
    pub fn of(address: &Address, limit: i64) -> Self {
        Self {
            session_key: address.key().to_owned(),
            agent_id: address.agent_param(),
            limit: Some(limit),
            before: None,
        }
    }
}

impl ListQuestions {
    pub fn of(address: &Address) -> Self {
        Self { session_key: Some(address.key().to_owned()), agent_id: address.agent_param() }
    }
}

impl ListApprovals {
    pub fn of(address: &Address) -> Self {
        Self { session_key: Some(address.key().to_owned()), agent_id: address.agent_param() }
    }
}
