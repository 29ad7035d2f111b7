//! Flows.

use headway_model::Millis;
use headway_model::access::SessionPatterns;
use headway_model::flow::{Flow, FlowStatus};
use headway_model::wire::{Error, json};

use super::rows::{self, FLOW_COLUMNS};
use super::{Owner, Page, Window, next_serial, task_runs};
use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::row::Row;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx, TxResult, column, size_of};

const LONG_COLUMNS: [&str; 6] =
    ["state_json", "wait_json", "wake_json", "goal", "blocked_summary", "requester_origin_json"];

/// Word for word the condition of the index `flows_suspect`, or that is not used.
const IS_SUSPECT: &str = "AND (closed_at IS NULL OR updated_at < created_at OR ended_at < updated_at
    OR (ended_at IS NULL AND blocked_task_id IS NOT NULL)
    OR sync_mode NOT IN ('managed', 'task_mirrored') OR notify_policy NOT IN ('done_only', 'state_changes', 'silent')
    OR NOT json_valid(COALESCE(state_json, '0')) OR NOT json_valid(COALESCE(wait_json, '0'))
    OR NOT json_valid(COALESCE(wake_json, '0')) OR NOT json_valid(COALESCE(requester_origin_json, '0')))";

#[derive(Default, Clone, Copy)]
pub struct FlowFilter<'a> {
    pub patterns: Option<&'a SessionPatterns>,
    pub owner: Option<Owner<'a>>,
    pub status: Option<FlowStatus>,
    pub controller_id: Option<&'a str>,
    pub only_open: bool,
    /// Leaves out the many that ended in good order, about which an audit has nothing to say.
    pub only_suspect: bool,
    pub detail: FlowDetail,
}

/// How much of each flow will be in the answer, and so counts for the length of a page.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum FlowDetail {
    WithoutState,
    #[default]
    Whole,
    /// The caller reads these next.
    WithTasks,
}

impl Store {
    pub async fn flow(&self, id: &str) -> Result<Option<Flow>, Error> {
        first(self.rows(by_id(id)).await?)
    }

    /// Newest first.
    pub async fn flows(&self, filter: FlowFilter<'_>, window: Window) -> Result<Page<Flow>, Error> {
        let filtered = |select: Statement| {
            select
                .and("owner_key = $1", filter.owner.map(Owner::key))
                .and("status = $1", filter.status.map(FlowStatus::as_str))
                .and("controller_id = $1", filter.controller_id)
                .push(if filter.only_open { "AND closed_at IS NULL" } else { "" }, [])
                .push(if filter.only_suspect { IS_SUSPECT } else { "" }, [])
                .and_matching(&["owner_key"], filter.patterns)
        };
        let (size, columns) = match filter.detail {
            FlowDetail::WithoutState => {
                (size_of(&LONG_COLUMNS[1..]), FLOW_COLUMNS.replace("state_json, ", ""))
            }
            FlowDetail::Whole => (size_of(&LONG_COLUMNS), FLOW_COLUMNS.to_owned()),
            FlowDetail::WithTasks => {
                let tasks = format!(
                    "SELECT CAST(COALESCE(SUM({}), 0) AS BIGINT) FROM task_runs WHERE parent_flow_id = flow_id",
                    size_of(&task_runs::LONG_COLUMNS)
                );
                (format!("{} + ({tasks})", size_of(&LONG_COLUMNS)), FLOW_COLUMNS.to_owned())
            }
        };
        let sizes = Statement::new(format!("SELECT {size} FROM flow_runs WHERE 1 = 1"), []);
        let window = window.fitted(self, filtered(sizes), "created_at").await?;
        let found = self.rows(window.apply(filtered(select(&columns)), "created_at")).await?;
        Ok(window.page(found, rows::flow))
    }

    pub async fn next_wake(&self) -> Result<Option<Millis>, Error> {
        let sql =
            "SELECT wake_at FROM flow_runs WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1";
        Ok(self.column(Statement::new(sql, [])).await?.pop())
    }
}

impl Tx {
    pub async fn flow(&mut self, id: &str) -> TxResult<Option<Flow>> {
        Ok(first(self.rows(by_id(id)).await?)?)
    }

    pub async fn flows_due(&mut self, limit: i64) -> DbResult<Vec<String>> {
        let sql = "SELECT flow_id FROM flow_runs WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2";
        column(self.rows(Statement::new(sql, arguments![self.now, limit])).await?)
    }

    pub fn add_flow(&mut self, flow: &Flow) {
        self.note_new(Lock::flow(&flow.flow_id));
        let origin = flow.requester_origin.as_ref().map(json::encode);
        self.change_under(Lock::flow(&flow.flow_id),
            "INSERT INTO flow_runs (flow_id, sync_mode, owner_key, requester_origin_json, controller_id, revision, status,
             notify_policy, goal, current_step, blocked_task_id, blocked_summary, state_json, wait_json, cancel_requested_at,
             created_at, updated_at, ended_at, serial)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)",
            arguments![
                &flow.flow_id, flow.sync_mode.as_str(), &flow.owner_key, origin, &flow.controller_id, flow.revision,
                flow.status.as_str(), flow.notify_policy.as_str(), &flow.goal, &flow.current_step, &flow.blocked_task_id,
                &flow.blocked_summary, flow.state_json.as_ref().map(json::encode), flow.wait_json.as_ref().map(json::encode),
                flow.cancel_requested_at, flow.created_at, flow.updated_at, flow.ended_at, next_serial(self.now),
            ],
        );
    }

    pub fn update_flow(&mut self, flow: &Flow, wake_at: Option<Millis>) {
        self.change_under(Lock::flow(&flow.flow_id),
            "UPDATE flow_runs SET revision = $2, status = $3, notify_policy = $4, current_step = $5, blocked_task_id = $6,
             blocked_summary = $7, state_json = $8, wait_json = $9, cancel_requested_at = $10, updated_at = $11,
             ended_at = $12, wake_json = $13, wake_at = $14 WHERE flow_id = $1",
            arguments![
                &flow.flow_id, flow.revision, flow.status.as_str(), flow.notify_policy.as_str(), &flow.current_step,
                &flow.blocked_task_id, &flow.blocked_summary, flow.state_json.as_ref().map(json::encode),
                flow.wait_json.as_ref().map(json::encode), flow.cancel_requested_at, flow.updated_at, flow.ended_at,
                flow.wake.as_ref().map(json::encode), wake_at,
            ],
        );
    }

    pub fn set_wake_at(&mut self, id: &str, wake_at: Option<Millis>) {
        self.change_under(
            Lock::flow(id),
            "UPDATE flow_runs SET wake_at = $2 WHERE flow_id = $1",
            arguments![id, wake_at],
        );
    }

    /// Its tasks stay until their own time is up.
    pub fn delete_flow(&mut self, id: &str) {
        for sql in [
            "DELETE FROM flow_runs WHERE flow_id = $1",
            "DELETE FROM pipeline_runs WHERE flow_id = $1",
            "DELETE FROM pipeline_definitions WHERE flow_id = $1",
            "DELETE FROM pipeline_results WHERE flow_id = $1",
            "DELETE FROM flow_signals WHERE flow_id = $1",
            "DELETE FROM flow_requests WHERE subject_id = $1",
        ] {
            self.change_under(Lock::flow(id), sql, arguments![id]);
        }
    }
}

fn select(columns: &str) -> Statement {
    Statement::new(
        format!(
            "SELECT {columns}, wake_json, serial, created_at AS place FROM flow_runs WHERE 1 = 1"
        ),
        [],
    )
}

fn by_id(id: &str) -> Statement {
    select(FLOW_COLUMNS).and("flow_id = $1", Some(id)).under([Lock::flow(id)])
}

fn first(found: Vec<Row>) -> Result<Option<Flow>, Error> {
    Ok(found.first().map(rows::flow).transpose()?)
}
