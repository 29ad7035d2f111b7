//! Finds what a sweep has to deal with. Each query starts from an index, so none reads every record.

use headway_model::Millis;
use headway_model::flow::{MISSING_BLOCKER_GRACE, RETENTION};
use headway_model::wire::Error;

use super::ACTIVE;
use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx, column};

/// The rest waits for the next sweep.
const MOST_IN_ONE_SWEEP: i64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SweepRule {
    LoseTasks,
    StampCleanup,
    DeleteTasks,
    CompleteCancels,
    LoseFlows,
    DeleteFlows,
}

impl Store {
    /// The ids of the tasks or flows that are due for it.
    pub async fn due_for(&self, rule: SweepRule, now: Millis) -> Result<Vec<String>, Error> {
        self.column(rule.query(now).push("LIMIT $1", arguments![MOST_IN_ONE_SWEEP])).await
    }
}

impl Tx {
    /// Those of `ids` that are still due, each with its owner.
    pub async fn still_due_for(
        &mut self,
        rule: SweepRule,
        ids: Vec<String>,
    ) -> DbResult<Vec<(String, String)>> {
        let (id_column, lock): (_, fn(&str) -> Lock) =
            if rule.is_about_tasks() { ("task_id", Lock::task) } else { ("flow_id", Lock::flow) };
        let query = rule.query(self.now).under(ids.iter().map(|id| lock(id)));
        let found = self.rows(query.and_in(id_column, ids)).await?;
        let owners = found.iter().map(|row| row.get(1)).collect::<DbResult<Vec<String>>>()?;
        Ok(column(found)?.into_iter().zip(owners).collect())
    }
}

impl SweepRule {
    fn is_about_tasks(self) -> bool {
        matches!(self, Self::LoseTasks | Self::StampCleanup | Self::DeleteTasks)
    }

    fn query(self, now: Millis) -> Statement {
        let childless = format!(
            "NOT EXISTS (SELECT 1 FROM task_runs WHERE parent_flow_id = flow_id AND task_runs.{ACTIVE})"
        );
        let (test, time) = match self {
            Self::LoseTasks => (format!("{ACTIVE} AND lease_end <= $1"), Some(now)),
            Self::StampCleanup => (format!("cleanup_after IS NULL AND NOT {ACTIVE}"), None),
            Self::DeleteTasks => {
                let flow_is_over = "NOT EXISTS (SELECT 1 FROM flow_runs WHERE flow_id = parent_flow_id AND closed_at IS NULL)";
                (format!("cleanup_after <= $1 AND NOT {ACTIVE} AND {flow_is_over}"), Some(now))
            }
            Self::CompleteCancels => (
                format!("cancel_requested_at IS NOT NULL AND closed_at IS NULL AND {childless}"),
                None,
            ),
            Self::LoseFlows => {
                let is_missing = "blocked_task_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM task_runs WHERE task_id = blocked_task_id)";
                let is_open =
                    "sync_mode = 'managed' AND ended_at IS NULL AND cancel_requested_at IS NULL";
                (
                    format!(
                        "status = 'blocked' AND updated_at <= $1 AND {is_open} AND {is_missing}"
                    ),
                    Some(now - MISSING_BLOCKER_GRACE),
                )
            }
            Self::DeleteFlows => {
                (format!("closed_at <= $1 AND {childless}"), Some(now - RETENTION))
            }
        };
        let select = if self.is_about_tasks() {
            "SELECT task_id, owner_key FROM task_runs"
        } else {
            "SELECT flow_id, owner_key FROM flow_runs"
        };
        Statement::new(format!("{select} WHERE {test}"), Vec::from_iter(time.map(Into::into)))
    }
}
