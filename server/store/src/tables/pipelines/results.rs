//! The results of a run's steps, and the items of its loops, each in a numbered slot.

use std::collections::BTreeMap;
use std::ops::Range;

use headway_model::flow::StepResult;
use headway_model::wire::{Error, json};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::engine::records;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

impl Store {
    pub async fn step_results(
        &self,
        flow_id: &str,
        slots: Range<usize>,
    ) -> Result<BTreeMap<usize, StepResult>, Error> {
        Ok(self
            .rows(select(flow_id, slots))
            .await?
            .iter()
            .filter_map(|row| by_slot(row).ok())
            .collect())
    }
}

impl Tx {
    pub async fn step_results(
        &mut self,
        flow_id: &str,
        slots: Range<usize>,
    ) -> sqlx::Result<BTreeMap<usize, StepResult>> {
        self.rows(select(flow_id, slots)).await?.iter().map(by_slot).collect()
    }

    /// Only the branches of a step that is tried again fill a slot twice.
    pub fn save_step_result(&mut self, flow_id: &str, slot: usize, result: &StepResult) {
        let sql = "INSERT INTO pipeline_results (flow_id, position, record) VALUES ($1, $2, $3)
             ON CONFLICT (flow_id, position) DO UPDATE SET record = $3";
        self.change(sql, arguments![flow_id, slot as i64, json::encode(result)]);
    }
}

fn select(flow_id: &str, slots: Range<usize>) -> Statement {
    let sql = "SELECT record, position FROM pipeline_results WHERE flow_id = $1 AND position >= $2 AND position < $3";
    Statement::new(sql, arguments![flow_id, slots.start as i64, slots.end as i64])
}

fn by_slot(row: &AnyRow) -> sqlx::Result<(usize, StepResult)> {
    Ok((row.try_get::<i64, _>(1)? as usize, records::decode(row)?))
}
