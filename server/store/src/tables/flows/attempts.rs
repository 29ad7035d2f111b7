//! What the steps of a pipeline did. Each attempt is a task that is named after its step.

use std::collections::HashMap;

use headway_model::Millis;
use headway_model::flow::Task;
use headway_model::wire::Error;

use super::rows::{self, TASK_COLUMNS};
use crate::Store;
use crate::engine::fault::DbResult;
use crate::engine::row::Row;
use crate::engine::statement::{Statement, arguments};

/// All the attempts of one step.
#[derive(Debug, Clone, Copy)]
pub struct Attempts {
    pub count: i64,
    pub first_at: Millis,
    pub last_at: Millis,
}

impl Store {
    /// By the path of the step, for the steps that were attempted.
    pub async fn attempts_by_step(
        &self,
        flow_id: &str,
    ) -> Result<HashMap<String, Attempts>, Error> {
        let sql = "SELECT task, COUNT(*), MIN(created_at), MAX(COALESCE(ended_at, created_at))
             FROM task_runs WHERE parent_flow_id = $1 GROUP BY task";
        let found = self.rows(Statement::new(sql, arguments![flow_id])).await?;
        Ok(found.iter().filter_map(|row| attempts(row).ok()).collect())
    }

    /// Latest first.
    pub async fn latest_attempts(
        &self,
        flow_id: &str,
        step: &str,
        limit: i64,
    ) -> Result<Vec<Task>, Error> {
        let sql = format!(
            "SELECT {TASK_COLUMNS} FROM task_runs WHERE parent_flow_id = $1 AND task = $2 ORDER BY serial DESC LIMIT $3"
        );
        let found = self.rows(Statement::new(sql, arguments![flow_id, step, limit])).await?;
        Ok(found.iter().filter_map(|row| rows::task(row).ok()).collect())
    }
}

fn attempts(row: &Row) -> DbResult<(String, Attempts)> {
    let attempts = Attempts { count: row.get(1)?, first_at: row.get(2)?, last_at: row.get(3)? };
    Ok((row.get(0)?, attempts))
}
