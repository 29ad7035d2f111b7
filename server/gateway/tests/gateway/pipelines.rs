use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

impl Peer {
    /// Runs one step in `folder`, and returns the flow's id without waiting.
    async fn start_pipeline(&mut self, folder: &Path, step: Value) -> Value {
        let file = folder.join("test.lobster");
        std::fs::write(&file, json!({ "steps": [step] }).to_string()).unwrap();
        self.ok("pipelines.run", json!({ "file": file, "wait": false })).await["flowId"].clone()
    }
}

#[tokio::test]
async fn a_retry_waits_out_its_delay_also_across_a_restart() {
    let (clock, folder) = (manual_clock(), tempfile::TempDir::new().unwrap());
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    let retry =
        json!({ "max": 3, "backoff": "exponential", "delay_ms": MINUTE, "max_delay_ms": HOUR });
    let step = json!({ "id": "flaky", "command": "echo >> tries; [ $(wc -l < tries) = 3 ]", "retry": retry });
    let id = owner.start_pipeline(folder.path(), step).await;
    assert_eq!(owner.flow_once(&id, "waiting").await["waitJson"]["at"], START + MINUTE);

    let (_gateway, mut owner) = gateway.restart().await;
    clock.advance(MINUTE);
    eventually(async || {
        (owner.flow(&id).await["waitJson"]["at"] == START + 3 * MINUTE).then_some(())
    })
    .await;
    clock.advance(2 * MINUTE);
    owner.flow_once(&id, "succeeded").await;
    let tasks = owner.ok("flows.get", json!({ "flowId": id })).await["tasks"].clone();
    assert_eq!(each(&tasks, "startedAt"), json!([START + 3 * MINUTE, START + MINUTE, START]));
}

#[tokio::test]
async fn a_time_limit_ends_the_step_and_its_children() {
    let (clock, folder) = (manual_clock(), tempfile::TempDir::new().unwrap());
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let step =
        json!({ "id": "slow", "run": "sleep 600 & echo $! > pid; wait", "timeout_ms": HOUR });
    let id = owner.start_pipeline(folder.path(), step).await;
    let written_pid =
        || std::fs::read_to_string(folder.path().join("pid")).ok()?.trim().parse().ok();
    let pid: u32 = eventually(async || written_pid()).await;

    while_time_passes(&clock, HOUR, owner.flow_once(&id, "failed")).await;
    let envelope = owner.ok("pipelines.get", json!({ "flowId": id })).await;
    assert!(envelope["error"]["message"].as_str().unwrap().contains("time limit"), "{envelope}");
    let tasks = owner.ok("flows.get", json!({ "flowId": id })).await["tasks"].clone();
    assert_eq!(each(&tasks, "status"), json!(["timed_out"]));
    let ps =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output();
    let state = String::from_utf8(ps.unwrap().stdout).unwrap();
    assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "{state}");
}
