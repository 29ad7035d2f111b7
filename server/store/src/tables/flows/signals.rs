//! Signals that wait for a flow to consume them.

use headway_model::wire::json;
use serde_json::Value;

use crate::Tx;
use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};

impl Tx {
    pub async fn count_signals(&mut self, flow_id: &str) -> DbResult<i64> {
        let count = Statement::new(
            "SELECT COUNT(*) FROM flow_signals WHERE flow_id = $1",
            arguments![flow_id],
        );
        self.count(count.under([Lock::flow(flow_id)])).await
    }

    pub fn add_signal(&mut self, flow_id: &str, name: &str, payload: Option<&Value>) {
        self.change_under(Lock::flow(flow_id),
            "INSERT INTO flow_signals (flow_id, position, name, payload_json)
             SELECT $1, COALESCE(MAX(position), 0) + 1, $2, $3 FROM flow_signals WHERE flow_id = $1",
            arguments![flow_id, name, payload.map(json::encode)],
        );
    }

    /// Removes the oldest signal of that name, and returns its payload, if it has one.
    pub async fn take_signal(
        &mut self,
        flow_id: &str,
        name: &str,
    ) -> DbResult<Option<Option<Value>>> {
        let sql = "SELECT position, payload_json FROM flow_signals WHERE flow_id = $1 AND name = $2 ORDER BY position LIMIT 1";
        let query = Statement::new(sql, arguments![flow_id, name]).under([Lock::flow(flow_id)]);
        let Some(row) = self.rows(query).await?.pop() else {
            return Ok(None);
        };
        self.change_under(
            Lock::flow(flow_id),
            "DELETE FROM flow_signals WHERE flow_id = $1 AND position = $2",
            arguments![flow_id, row.get::<i64>(0)?],
        );
        let payload = row.get::<Option<String>>(1)?;
        // One that cannot be read must not hold up the signals behind it, or other flows' timers.
        Ok(Some(payload.and_then(|text| serde_json::from_str(&text).ok())))
    }
}
