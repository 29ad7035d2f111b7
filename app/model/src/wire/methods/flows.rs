//! What a controller asks of its flows. `sessionKey` names the owner.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{params, results};
use crate::Millis;
use crate::flow::*;
use crate::vocabulary::vocabulary;

pub const MAX_RECORDS_PER_PAGE: i64 = 500;

vocabulary! {
    /// The statuses that work can start or resume in.
    ActiveStatus { Queued = "queued", Running = "running" }
}

params! {
    CreateFlow {
        session_key: String, controller_id: String, goal: String;
        status: ActiveStatus, notify_policy: NotifyPolicy, current_step: Option<String>,
        state_json: Value, requester_origin: RequesterOrigin, idempotency_key: String
    }
    GetFlow { flow_id: String; session_key: String }
    ListFlows {
        ; session_key: String, status: FlowStatus, controller_id: String, limit: i64, cursor: String
    }
    /// Flows with their tasks. `lookup` is a flow id, else an owner key, and finds one flow.
    #[derive(Default)]
    QueryFlows { ; session_key: String, status: FlowStatus, lookup: String, limit: i64, cursor: String,
        /// Leave out each flow's tasks, and in a list its state.
        brief: bool }
    SetFlowWaiting {
        session_key: String, flow_id: String, expected_revision: i64;
        current_step: Option<String>, state_json: Value, wait_json: Value,
        blocked_task_id: Option<String>, blocked_summary: Option<String>
    }
    ResumeFlow {
        session_key: String, flow_id: String, expected_revision: i64;
        status: ActiveStatus, current_step: Option<String>, state_json: Value
    }
    FinishFlow { session_key: String, flow_id: String, expected_revision: i64; state_json: Value }
    FailFlow {
        session_key: String, flow_id: String, expected_revision: i64;
        state_json: Value, blocked_task_id: Option<String>, blocked_summary: Option<String>
    }
    RequestFlowCancel { session_key: String, flow_id: String, expected_revision: i64 }
    CancelFlow { flow_id: String; session_key: String }
    SignalFlow {
        session_key: String, flow_id: String, name: String;
        payload: Value, idempotency_key: String
    }

    /// `flowId` and `expectedRevision` belong to `flows.runTask` alone.
    NewTask {
        session_key: String, runtime: Runtime, task: String;
        flow_id: String, expected_revision: i64, label: String, run_id: String, source_id: String,
        child_session_key: String, parent_task_id: String, agent_id: String,
        notify_policy: NotifyPolicy, status: ActiveStatus, command: Vec<String>, timeout_ms: Millis,
        idempotency_key: String
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunTask(pub NewTask);

impl QueryFlows {
    /// The status and the cursor in the query of the list's page.
    pub fn in_address(query: &str) -> (Option<FlowStatus>, Option<String>) {
        let [status, cursor] =
            ["status", "page"].map(|name| crate::viewer::route::value_in(query, name));
        (status.parse().ok(), Some(cursor).filter(|cursor| !cursor.is_empty()))
    }

    pub fn briefly() -> Self {
        Self { brief: Some(true), ..Self::default() }
    }
}

results! {
    CreatedFlow { flow: Flow }
    FoundFlow { flow: Option<Flow>; tasks: Vec<Task>, task_summary: TaskSummary, tasks_cursor: String }
    FlowList { flows: Vec<Flow>; next_cursor: String }
    FlowEntries { flows: Vec<FlowEntry>; next_cursor: String }
    Transitioned { applied: bool; flow: Flow, code: Refusal, current: Flow }
    CancelledFlow { found: bool, cancelled: bool; reason: String, flow: Flow, tasks: Vec<Task> }
    StartedTask { found: bool, created: bool; reason: String, flow: Flow, task: Task }
    Signalled { accepted: bool, woke: bool; flow: Flow }
}
