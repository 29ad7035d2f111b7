//! Reads a flow or a task from a row of ours, or of any layout that OpenClaw has written.
//! A column that a layout lacks reads as null.

use std::str::FromStr;

use headway_model::flow::*;
use headway_model::wire::Error;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::engine::row::{FromValue, Row};

pub const FLOW_COLUMNS: &str = "flow_id, sync_mode, owner_key, requester_origin_json, controller_id, revision, status, \
    notify_policy, goal, current_step, blocked_task_id, blocked_summary, state_json, wait_json, cancel_requested_at, \
    created_at, updated_at, ended_at";
pub const OLDER_FLOW_COLUMNS: &str = "shape, owner_session_key, waiting_on_task_id, outputs_json";
pub const TASK_COLUMNS: &str = "task_id, runtime, task_kind, source_id, requester_session_key, owner_key, scope_kind, \
    child_session_key, parent_flow_id, parent_task_id, agent_id, requester_agent_id, run_id, label, task, status, \
    delivery_status, notify_policy, created_at, started_at, ended_at, last_event_at, cleanup_after, tool_use_count, \
    last_tool_name, error, progress_summary, terminal_summary, terminal_outcome, detail_json";
const LEGACY_CONTROLLER: &str = "core/legacy-restored";

#[derive(Debug, thiserror::Error)]
#[error("the stored record {id} cannot be read: {fault}")]
pub struct Unreadable {
    pub id: String,
    pub fault: String,
}

impl From<Unreadable> for Error {
    fn from(unreadable: Unreadable) -> Self {
        Self::invalid(unreadable.to_string())
    }
}

pub fn flow(row: &Row) -> Result<Flow, Unreadable> {
    let row = Columns { row, id_column: "flow_id" };
    let is_single_task = row.filled("shape")?.as_deref() == Some("single_task");
    let sync_mode = row.word("sync_mode")?.unwrap_or(if is_single_task {
        SyncMode::TaskMirrored
    } else {
        SyncMode::Managed
    });
    let mut state_json: Option<Value> = row.json("state_json")?;
    if let Some(outputs) = row.json("outputs_json")?
        && let Some(state) = state_json.get_or_insert(json!({})).as_object_mut()
    {
        state.entry("outputs").or_insert(outputs);
    }
    let older_wait =
        row.filled("waiting_on_task_id")?.map(|id| json!({ "kind": "tasks", "taskIds": [id] }));
    Ok(Flow {
        flow_id: row.required("flow_id", Columns::filled)?,
        sync_mode,
        owner_key: row.required("owner_key", |row, name| {
            Ok(row.filled(name)?.or(row.filled("owner_session_key")?))
        })?,
        revision: row.value("revision")?.unwrap_or(0),
        status: row.required("status", Columns::word)?,
        notify_policy: row.required("notify_policy", Columns::word)?,
        goal: row.required("goal", Columns::value)?,
        requester_origin: row.json("requester_origin_json")?.flatten(),
        controller_id: row
            .filled("controller_id")?
            .or_else(|| (sync_mode == SyncMode::Managed).then(|| LEGACY_CONTROLLER.to_owned())),
        current_step: row.value("current_step")?,
        blocked_task_id: row.value("blocked_task_id")?,
        blocked_summary: row.value("blocked_summary")?,
        state_json,
        wait_json: row.json("wait_json")?.or(older_wait),
        wake: row.json("wake_json")?,
        cancel_requested_at: row.value("cancel_requested_at")?,
        created_at: row.required("created_at", Columns::value)?,
        updated_at: row.required("updated_at", Columns::value)?,
        ended_at: row.value("ended_at")?,
    })
}

pub fn task(row: &Row) -> Result<Task, Unreadable> {
    let row = Columns { row, id_column: "task_id" };
    let (task_id, runtime): (String, Runtime) =
        (row.required("task_id", Columns::filled)?, row.required("runtime", Columns::word)?);
    let (requester, source_id) = (row.filled("requester_session_key")?, row.filled("source_id")?);
    let system = || format!("system:{runtime}:{}", source_id.as_ref().unwrap_or(&task_id));
    let owner_key = row.filled("owner_key")?.or(requester.clone()).unwrap_or_else(system);
    let is_system =
        owner_key.starts_with("system:") || row.word("scope_kind")? == Some(ScopeKind::System);
    let delivery_status = match row.filled("delivery_status")?.as_deref() {
        Some("not-requested") => DeliveryStatus::NotApplicable,
        _ => row.required("delivery_status", Columns::word)?,
    };
    Ok(Task {
        task_id,
        runtime,
        requester_session_key: if is_system {
            String::new()
        } else {
            requester.unwrap_or(owner_key.clone())
        },
        owner_key,
        scope_kind: if is_system { ScopeKind::System } else { ScopeKind::Session },
        task: row.required("task", Columns::value)?,
        status: row.required("status", Columns::word)?,
        delivery_status,
        notify_policy: row.required("notify_policy", Columns::word)?,
        created_at: row.required("created_at", Columns::value)?,
        task_kind: row.value("task_kind")?,
        source_id,
        child_session_key: row.value("child_session_key")?,
        parent_flow_id: row.value("parent_flow_id")?,
        parent_task_id: row.value("parent_task_id")?,
        agent_id: row.value("agent_id")?,
        requester_agent_id: row.value("requester_agent_id")?,
        run_id: row.value("run_id")?,
        label: row.value("label")?,
        started_at: row.value("started_at")?,
        ended_at: row.value("ended_at")?,
        last_event_at: row.value("last_event_at")?,
        cleanup_after: row.value("cleanup_after")?,
        tool_use_count: row.value("tool_use_count")?,
        last_tool_name: row.value("last_tool_name")?,
        error: row.value("error")?,
        progress_summary: row.value("progress_summary")?,
        terminal_summary: row.value("terminal_summary")?,
        terminal_outcome: row.word("terminal_outcome")?,
        detail: row.json("detail_json")?,
        requester_origin: row.json("requester_origin_json")?.flatten(),
        backing: Backing {
            host: row.value("host")?,
            lease_end: row.value("lease_end")?,
            is_cancel_requested: row.value("is_cancel_requested")? == Some(1_i64),
        },
    })
}

struct Columns<'a> {
    row: &'a Row,
    id_column: &'static str,
}

type Cell<T> = Result<Option<T>, Unreadable>;

impl Columns<'_> {
    fn value<T: FromValue>(&self, name: &str) -> Cell<T> {
        self.row.named(name).map_err(|_| self.fault(name, "it holds a value of the wrong type"))
    }

    fn filled(&self, name: &str) -> Cell<String> {
        Ok(self.value(name)?.filter(|text: &String| !text.trim().is_empty()))
    }

    fn word<T: FromStr<Err = Error>>(&self, name: &str) -> Cell<T> {
        self.filled(name)?
            .map(|word| word.parse().map_err(|error| self.fault(name, error)))
            .transpose()
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Cell<T> {
        self.filled(name)?
            .map(|text| serde_json::from_str(&text).map_err(|error| self.fault(name, error)))
            .transpose()
    }

    fn required<T>(
        &self,
        name: &str,
        read: impl Fn(&Self, &str) -> Cell<T>,
    ) -> Result<T, Unreadable> {
        read(self, name)?.ok_or_else(|| self.fault(name, "it is missing"))
    }

    fn fault(&self, name: &str, cause: impl std::fmt::Display) -> Unreadable {
        Unreadable {
            id: self.row.named(self.id_column).ok().flatten().unwrap_or_default(),
            fault: format!("{name}: {cause}"),
        }
    }
}
