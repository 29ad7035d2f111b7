//! Cards and the runs that write them.

use super::{params, results};
use crate::Millis;
use crate::address::Address;
use crate::card::tool::Arguments;
use crate::card::{Card, Revision, Step};
use crate::outside::{Control, Diff, Identity, JobReport, Opening, Order, OrderResult, Output};
use crate::session::{Activity, ReportedState, RunSummary, Source};

/// Starts the `runId` of a refresh.
pub const REFRESH_PREFIX: &str = "progress-card-refresh:";
pub const MAX_HISTORY_PAGE: i64 = 200;

params! {
    GetCard { session_key: String; agent_id: String }

    #[derive(Default)]
    PutCard {
        session_key: String;
        agent_id: String, markdown: String, plan: Vec<Step>, expected_revision: i64
    }

    /// A put from work that runs elsewhere: it creates a missing session and speaks for a run.
    ReportCard {
        session_key: String;
        agent_id: String, markdown: String, plan: Vec<Step>, origin: Origin, r#final: bool
    }

    GetCardHistory { session_key: String; agent_id: String, limit: i64, before: i64 }

    RefreshCard { session_key: String, idempotency_key: String; agent_id: String }

    ReportRun {
        session_key: String, run_id: String, state: ReportedState;
        agent_id: String, reason: String, lease_ms: Millis, origin: Origin, r#final: bool,
        /// Apply the report only to a run that is active, and create nothing.
        if_active: bool
    }

    /// What an outside agent's hook saw. `origin` counts only when the session is new.
    ReportActivity { session_key: String, activity: Activity; agent_id: String, origin: Origin }

    /// A coding agent's conversation or a script, as it stands. Times are on the sender's clock.
    #[derive(Default)]
    SyncJob {
        session_key: String, sent_at: Millis;
        agent_id: String, origin: Origin, identity: Identity, job: JobReport, diff: Diff,
        output: Output, opening: Opening,
        /// The client's id for the conversation, whose new job ends its earlier ones.
        conversation: String,
        /// The user cleared the conversation.
        is_cleared: bool,
        /// The key of the session whose conversation was cleared for this one.
        succeeds: String,
        /// Absent if the conversation takes no orders.
        control: Control,
        results: Vec<OrderResult>
    }

    /// Where outside work comes from. `source` and `folder` count only when the session is new.
    Origin { source: Source; label: String, folder: String }
}

results! {
    CurrentCard { card: Option<Card> }

    ReportedCard {
        card: Option<Card>;
        /// The implicit run that is open after this write.
        implicit_run_id: String,
        /// A request to pass on to the agent that wrote.
        message: String
    }

    CardHistory { revisions: Vec<Revision> }

    RefreshAccepted { run_id: String, status: String, revision: i64 }

    ReportedActivity { ok: bool;
        /// Words for the agent. After an answer they mean that it should go on.
        message: String
    }

    #[derive(Default)]
    SyncedJob { ok: bool,
        /// There are words for the agent, which wait for an `opening`.
        has_message_waiting: bool;
        message: String,
        /// All that have no result yet.
        orders: Vec<Order>
    }

    ReportedRun { ok: bool; run: RunSummary }
}

impl GetCard {
    pub fn of(address: &Address) -> Self {
        Self { session_key: address.key().to_owned(), agent_id: address.agent_param() }
    }
}

impl PutCard {
    pub fn clearing(address: &Address, expected_revision: Option<i64>) -> Self {
        Self {
            session_key: address.key().to_owned(),
            agent_id: address.agent_param(),
            expected_revision,
            ..Self::default()
        }
    }
}

impl ReportCard {
    pub fn new(address: &Address, Arguments { markdown, plan }: Arguments, origin: Origin) -> Self {
        let (session_key, agent_id) = (address.key().to_owned(), address.agent_param());
        Self { session_key, agent_id, markdown, plan, origin: Some(origin), r#final: None }
    }
}

impl GetCardHistory {
    pub fn of(address: &Address) -> Self {
        Self {
            session_key: address.key().to_owned(),
            agent_id: address.agent_param(),
            limit: None,
            before: None,
        }
    }
}

impl ReportRun {
    pub fn new(address: &Address, run_id: &str, state: ReportedState) -> Self {
        Self {
            session_key: address.key().to_owned(),
            agent_id: address.agent_param(),
            run_id: run_id.to_owned(),
            state,
            reason: None,
            lease_ms: None,
            origin: None,
            r#final: None,
            if_active: None,
        }
    }
}
