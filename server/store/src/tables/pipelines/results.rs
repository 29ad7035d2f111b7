//! The results of a run's steps, and the items of its loops, each in a numbered slot.

use std::collections::BTreeMap;
use std::ops::Range;

use headway_model::flow::StepResult;
use headway_model::wire::{Error, json};

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::records;
use crate::engine::row::Row;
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
    ) -> DbResult<BTreeMap<usize, StepResult>> {
        self.rows(select(flow_id, slots)).await?.iter().map(by_slot).collect()
    }

    /// Only the branches of a step that is tried again fill a slot twice.
    pub fn save_step_result(&mut self, flow_id: &str, slot: usize, result: &StepResult) {
        let sql = "INSERT INTO pipeline_results (flow_id, position, record) VALUES ($1, $2, $3)
             ON CONFLICT (flow_id, position) DO UPDATE SET record = $3";
        self.change_under(
            Lock::flow(flow_id),
            sql,
            arguments![flow_id, slot as i64, json::encode(result)],
        );
    }
}

fn select(flow_id: &str, slots: Range<usize>) -> Statement {
    let sql = "SELECT record, position FROM pipeline_results WHERE flow_id = $1 AND position >= $2 AND position < $3";
    Statement::new(sql, arguments![flow_id, slots.start as i64, slots.end as i64])
        .under([Lock::flow(flow_id)])
}

fn by_slot(row: &Row) -> DbResult<(usize, StepResult)> {
    Ok((row.get::<i64>(1)? as usize, records::decode(row)?))
}
