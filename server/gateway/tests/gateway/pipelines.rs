use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_retry_waits_out_its_delay_also_across_a_restart() {
    let (clock, folder) = (manual_clock(), tempfile::TempDir::new().unwrap());
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    let retry =
        json!({ "max": 3, "backoff": "exponential", "delay_ms": MINUTE, "max_delay_ms": HOUR });
    let step = json!({ "id": "flaky", "command": "echo >> tries; [ $(wc -l < tries) = 3 ]", "retry": retry });
    let file = folder.path().join("flaky.lobster");
    std::fs::write(&file, json!({ "steps": [step] }).to_string()).unwrap();
    let id =
        owner.ok("pipelines.run", json!({ "file": file, "wait": false })).await["flowId"].clone();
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
