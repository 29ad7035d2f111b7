mod cancel;
mod control;
mod import;
mod sweep;
mod tasks;
mod waits;

use serde_json::{Value, json};

use crate::support::*;

impl Peer {
    /// A new flow of `KEY`'s.
    pub async fn new_flow(&mut self, more: Value) -> Value {
        let params = json!({ "sessionKey": KEY, "controllerId": "test", "goal": "Goal" });
        self.ok("flows.createManaged", with(params, more)).await["flow"].clone()
    }

    /// Calls a method on `flow`, as its owner.
    pub async fn on_flow(&mut self, method: &str, flow: &Value, more: Value) -> Value {
        self.ok(
            method,
            with(json!({ "sessionKey": flow["ownerKey"], "flowId": flow["flowId"] }), more),
        )
        .await
    }

    /// A transition from the revision that `flow` has.
    async fn transition(&mut self, method: &str, flow: &Value, more: Value) -> Value {
        self.on_flow(method, flow, with(json!({ "expectedRevision": flow["revision"] }), more))
            .await
    }

    pub async fn child(&mut self, flow: &Value, more: Value) -> Value {
        self.on_flow("flows.runTask", flow, with(json!({ "runtime": "cli", "task": "Work" }), more))
            .await["task"]
            .clone()
    }

    pub async fn report(&mut self, task: &Value, more: Value) -> Value {
        self.ok("tasks.report", with(json!({ "taskId": task["taskId"] }), more)).await
    }

    pub async fn flow(&mut self, id: &Value) -> Value {
        self.ok("flows.get", json!({ "flowId": id })).await["flow"].clone()
    }

    /// Waits for the flow to have this status.
    pub async fn flow_once(&mut self, id: &Value, status: &str) -> Value {
        eventually(async || Some(self.flow(id).await).filter(|flow| flow["status"] == status)).await
    }

    pub async fn task(&mut self, id: &Value) -> Value {
        self.ok("tasks.query", json!({ "lookup": id })).await["tasks"][0].clone()
    }

    pub async fn task_once_ended(&mut self, id: &Value) -> Value {
        eventually(async || Some(self.task(id).await).filter(|task| task["endedAt"].is_i64())).await
    }
}
