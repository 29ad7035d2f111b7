//! Tasks.

use std::collections::HashMap;

use headway_model::Millis;
use headway_model::access::SessionPatterns;
use headway_model::flow::{Runtime, Task, TaskStatus, TaskSummary, TerminalOutcome};
use headway_model::wire::methods::StatusFilter;
use headway_model::wire::{Error, json};

use super::rows::{self, TASK_COLUMNS};
use super::{ACTIVE, Owner, Page, Window, next_serial};
use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::row::Row;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx, TxResult, column, size_of};

pub(super) const LONG_COLUMNS: [&str; 5] =
    ["task", "error", "progress_summary", "terminal_summary", "detail_json"];
/// All that a task cannot be without, and what says how it stands.
const OUTLINE: &str = "task_id, runtime, owner_key, parent_flow_id, '' AS task, status, delivery_status, \
    notify_policy, created_at, started_at, ended_at, last_event_at, host";

#[derive(Default, Clone, Copy)]
pub struct TaskFilter<'a> {
    pub patterns: Option<&'a SessionPatterns>,
    /// The owner, or the session that does the work.
    pub session: Option<Owner<'a>>,
    pub flow_ids: Option<&'a [&'a str]>,
    pub agent_id: Option<&'a str>,
    pub run_id: Option<&'a str>,
    pub runtime: Option<Runtime>,
    pub status: Option<StatusFilter>,
    pub statuses: Option<&'a [TaskStatus]>,
    /// Leaves out the many that ended in good order, about which an audit has nothing to say.
    pub only_suspect: bool,
}

#[derive(Clone, Copy)]
pub enum TaskSort {
    Created,
    Updated,
    Ended,
}

impl Store {
    pub async fn task(&self, id: &str) -> Result<Option<Task>, Error> {
        first(self.rows(by_id(id)).await?)
    }

    /// Latest first.
    pub async fn tasks(
        &self,
        filter: TaskFilter<'_>,
        sort: TaskSort,
        window: Window,
    ) -> Result<Page<Task>, Error> {
        let time = match sort {
            TaskSort::Created => "created_at",
            TaskSort::Updated => "COALESCE(last_event_at, started_at, created_at)",
            TaskSort::Ended => "COALESCE(ended_at, 0)",
        };
        let sizes = format!("SELECT {} FROM task_runs WHERE 1 = 1", size_of(&LONG_COLUMNS));
        let window = window.fitted(self, filter.apply(Statement::new(sizes, [])), time).await?;
        let found = self.rows(window.apply(filter.apply(select(time)), time)).await?;
        Ok(window.page(found, rows::task))
    }

    /// The children of these flows with their states and times, and none of their words.
    pub async fn outlines_of_children(&self, flow_ids: &[&str]) -> Result<Vec<Task>, Error> {
        let select = Statement::new(format!("SELECT {OUTLINE} FROM task_runs WHERE 1 = 1"), []);
        Ok(readable(self.rows(select.and_in("parent_flow_id", flow_ids.iter().copied())).await?))
    }

    pub async fn task_summary(&self) -> Result<TaskSummary, Error> {
        let sql = "SELECT status, runtime, COUNT(*) FROM task_runs GROUP BY status, runtime";
        Ok(TaskSummary::of(self.rows(Statement::new(sql, [])).await?.iter().filter_map(count)))
    }

    /// By flow, for those of them that have tasks.
    pub async fn summaries_of_children(
        &self,
        flow_ids: &[&str],
    ) -> Result<HashMap<String, TaskSummary>, Error> {
        let sql = "SELECT status, runtime, COUNT(*), parent_flow_id FROM task_runs WHERE 1 = 1";
        let select = Statement::new(sql, [])
            .and_in("parent_flow_id", flow_ids.iter().copied())
            .push("GROUP BY parent_flow_id, status, runtime", []);
        let mut counts = HashMap::<String, Vec<_>>::new();
        for row in self.rows(select).await? {
            counts.entry(row.get(3).unwrap_or_default()).or_default().extend(count(&row));
        }
        Ok(counts.into_iter().map(|(flow_id, counts)| (flow_id, TaskSummary::of(counts))).collect())
    }

    /// The active tasks that some gateway is, or was, working on itself.
    pub async fn gateway_tasks(&self) -> Result<Vec<Task>, Error> {
        Ok(readable(
            self.rows(
                select("created_at")
                    .push(&format!("AND {ACTIVE} AND lease_end IS NULL AND host IS NOT NULL"), []),
            )
            .await?,
        ))
    }
}

impl Tx {
    pub async fn task(&mut self, id: &str) -> TxResult<Option<Task>> {
        Ok(first(self.rows(by_id(id)).await?)?)
    }

    /// The ids of some of a flow's active children, or with a `limit` large enough, of all.
    pub async fn active_children(&mut self, flow_id: &str, limit: i64) -> DbResult<Vec<String>> {
        let sql = format!(
            "SELECT task_id FROM task_runs WHERE parent_flow_id = $1 AND {ACTIVE} LIMIT $2"
        );
        column(
            self.rows(Statement::new(sql, arguments![flow_id, limit]).under([Lock::flow(flow_id)]))
                .await?,
        )
    }

    /// Those of `ids` that are the flow's children, each with whether it is active.
    pub async fn child_states(
        &mut self,
        flow_id: &str,
        ids: &[String],
    ) -> DbResult<HashMap<String, bool>> {
        let sql = "SELECT task_id, status FROM task_runs WHERE parent_flow_id || '' = $1";
        // The `||` keeps the engine from walking the flow's children in place of the ids.
        let query = Statement::new(sql, arguments![flow_id]).and_in("task_id", ids);
        let found = self.rows(query.under([Lock::flow(flow_id)])).await?;
        let state = |row: &Row| {
            let status = row.get::<String>(1)?;
            Ok((row.get(0)?, status.parse().is_ok_and(TaskStatus::is_active)))
        };
        found.iter().map(state).collect()
    }

    pub async fn count_children(&mut self, flow_id: &str) -> DbResult<i64> {
        let count = Statement::new(
            "SELECT COUNT(*) FROM task_runs WHERE parent_flow_id = $1",
            arguments![flow_id],
        );
        self.count(count.under([Lock::flow(flow_id)])).await
    }

    pub fn add_task(&mut self, task: &Task) {
        self.note_new(Lock::task(&task.task_id));
        let insert = Statement::new(
            "INSERT INTO task_runs (task_id, runtime, task_kind, source_id, requester_session_key, owner_key, scope_kind,
             child_session_key, parent_flow_id, parent_task_id, agent_id, requester_agent_id, run_id, label, task, status,
             delivery_status, notify_policy, created_at, started_at, ended_at, last_event_at, cleanup_after, tool_use_count,
             last_tool_name, error, progress_summary, terminal_summary, terminal_outcome, detail_json, host, lease_end, serial)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
             $23, $24, $25, $26, $27, $28, $29, $30, $31, $32, $33)",
            arguments![
                &task.task_id, task.runtime.as_str(), &task.task_kind, &task.source_id, &task.requester_session_key,
                &task.owner_key, task.scope_kind.as_str(), &task.child_session_key, &task.parent_flow_id, &task.parent_task_id,
                &task.agent_id, &task.requester_agent_id, &task.run_id, &task.label, &task.task, task.status.as_str(),
                task.delivery_status.as_str(), task.notify_policy.as_str(), task.created_at, task.started_at, task.ended_at,
                task.last_event_at, task.cleanup_after, task.tool_use_count, &task.last_tool_name, &task.error,
                &task.progress_summary, &task.terminal_summary, task.terminal_outcome.map(TerminalOutcome::as_str),
                task.detail.as_ref().map(json::encode), task.backing.host, task.backing.lease_end, next_serial(self.now),
            ],
        );
        self.push(insert.under(locks_of(task)));
        if let Some(origin) = &task.requester_origin {
            let sql = "INSERT INTO task_delivery_state (task_id, requester_origin_json) VALUES ($1, $2) ON CONFLICT (task_id) DO NOTHING";
            self.change_under(
                Lock::task(&task.task_id),
                sql,
                arguments![&task.task_id, json::encode(origin)],
            );
        }
    }

    pub fn update_task(&mut self, task: &Task) {
        let update = Statement::new(
            "UPDATE task_runs SET status = $2, delivery_status = $3, notify_policy = $4, started_at = $5, ended_at = $6,
             last_event_at = $7, cleanup_after = $8, tool_use_count = $9, error = $10, progress_summary = $11,
             terminal_summary = $12, terminal_outcome = $13, lease_end = $14, is_cancel_requested = $15 WHERE task_id = $1",
            arguments![
                &task.task_id, task.status.as_str(), task.delivery_status.as_str(), task.notify_policy.as_str(), task.started_at,
                task.ended_at, task.last_event_at, task.cleanup_after, task.tool_use_count, &task.error, &task.progress_summary,
                &task.terminal_summary, task.terminal_outcome.map(TerminalOutcome::as_str), task.backing.lease_end,
                task.backing.is_cancel_requested,
            ],
        );
        self.push(update.under(locks_of(task)));
    }

    /// Workers could not report while the gateway was away.
    pub fn renew_worker_leases(&mut self, lease_end: Millis) {
        self.push(
            Statement::new(
                format!("UPDATE task_runs SET lease_end = $1 WHERE {ACTIVE} AND host IS NULL"),
                arguments![lease_end],
            )
            .under([Lock::Store]),
        );
    }

    pub fn delete_task(&mut self, id: &str) {
        for sql in [
            "DELETE FROM task_runs WHERE task_id = $1",
            "DELETE FROM task_delivery_state WHERE task_id = $1",
            "DELETE FROM flow_requests WHERE subject_id = $1",
        ] {
            self.change_under(Lock::task(id), sql, arguments![id]);
        }
    }
}

fn select(time: &str) -> Statement {
    let ours = "host, lease_end, is_cancel_requested, serial, requester_origin_json";
    let sql = format!(
        "SELECT {TASK_COLUMNS}, {ours}, {time} AS place FROM task_runs LEFT JOIN task_delivery_state USING (task_id) WHERE 1 = 1"
    );
    Statement::new(sql, [])
}

fn by_id(id: &str) -> Statement {
    select("created_at").and("task_id = $1", Some(id)).under([Lock::task(id)])
}

fn locks_of(task: &Task) -> impl Iterator<Item = Lock> {
    task.parent_flow_id.as_deref().map(Lock::flow).into_iter().chain([Lock::task(&task.task_id)])
}

impl TaskFilter<'_> {
    fn apply(self, select: Statement) -> Statement {
        let status_test = match self.status {
            Some(StatusFilter::Blocked) => "terminal_outcome = $1",
            _ => "status = $1",
        };
        let mut select = select
            .and("(owner_key = $1 OR child_session_key = $1)", self.session.map(Owner::key))
            .and("agent_id = $1", self.agent_id)
            .and("run_id = $1", self.run_id)
            .and("runtime = $1", self.runtime.map(Runtime::as_str))
            .and(status_test, self.status.map(StatusFilter::as_str))
            .and_matching(&["owner_key"], self.patterns);
        if let Some(flow_ids) = self.flow_ids {
            select = select.and_in("parent_flow_id", flow_ids.iter().copied());
        }
        if let Some(statuses) = self.statuses {
            select = select.and_in("status", statuses.iter().map(|status| status.as_str()));
        }
        if self.only_suspect {
            let out_of_order =
                "started_at < created_at OR ended_at < started_at OR ended_at < created_at";
            let sql = format!(
                "AND ({ACTIVE} OR status = 'lost' OR delivery_status = 'failed' OR cleanup_after IS NULL OR {out_of_order})"
            );
            select = select.push(&sql, []);
        }
        select
    }
}

fn count(row: &Row) -> Option<(TaskStatus, Runtime, i64)> {
    let word = |index| row.get::<String>(index).ok();
    Some((word(0)?.parse().ok()?, word(1)?.parse().ok()?, row.get(2).ok()?))
}

fn first(found: Vec<Row>) -> Result<Option<Task>, Error> {
    Ok(found.first().map(rows::task).transpose()?)
}

fn readable(found: Vec<Row>) -> Vec<Task> {
    found
        .iter()
        .filter_map(|row| rows::task(row).inspect_err(|fault| tracing::warn!("{fault}")).ok())
        .collect()
}
