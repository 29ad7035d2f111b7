mod inputs;
mod nested;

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

    /// Runs `workflow` in `folder`, and returns its envelope.
    async fn run_file(&mut self, folder: &Path, workflow: Value, wait: bool) -> Value {
        let file = folder.join("test.lobster");
        std::fs::write(&file, workflow.to_string()).unwrap();
        self.ok("pipelines.run", json!({ "file": file, "wait": wait })).await
    }

    pub async fn run_pipeline(&mut self, steps: Value, args: Value) -> Value {
        let file = tempfile::NamedTempFile::with_suffix(".lobster").unwrap();
        std::fs::write(&file, json!({ "steps": steps }).to_string()).unwrap();
        self.ok("pipelines.run", json!({ "file": file.path(), "args": args })).await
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

#[tokio::test]
async fn a_retry_keeps_its_delay_when_the_clock_goes_back() {
    let (clock, folder) = (manual_clock(), tempfile::TempDir::new().unwrap());
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let step = json!({ "id": "a", "run": "false", "retry": { "max": 2, "delay_ms": 20 * SECOND } });
    let id = owner.start_pipeline(folder.path(), step).await;
    owner.flow_once(&id, "waiting").await;
    clock.advance(-HOUR);
    let due = START - HOUR + 20 * SECOND;
    eventually(async || (owner.flow(&id).await["waitJson"]["at"] == due).then_some(())).await;
    clock.advance(20 * SECOND);
    owner.flow_once(&id, "failed").await;
}

#[tokio::test]
async fn long_arguments_reach_a_step_whole() {
    let (_gateway, mut owner) = start().await;
    let text = "it's $long\n".repeat(30_000);
    let count = r#"printf '[%s,%s]' "$(printf %s "$LOBSTER_ARG_TEXT" | wc -c)" "$(wc -c < "$HEADWAY_ARGS_FILE")""#;
    let args = json!({ "text": text });
    let envelope = owner.run_pipeline(json!([{ "id": "a", "run": count }]), args.clone()).await;
    assert_eq!(envelope["output"], json!([text.len(), args.to_string().len()]), "{envelope}");
}

#[tokio::test]
async fn output_that_is_no_text_is_refused_where_it_would_be_passed_on() {
    let (_gateway, mut owner) = start().await;
    let first = json!({ "id": "a", "run": r"printf 'caf\351'" });
    let reading = json!([first, { "id": "b", "run": "cat", "stdin": "$a.stdout" }]);
    let envelope = owner.run_pipeline(reading, json!({})).await;
    assert!(envelope["error"]["message"].as_str().unwrap().contains("not UTF-8"), "{envelope}");
    let ignoring = json!([first, { "id": "b", "run": "echo 1" }]);
    assert_eq!(owner.run_pipeline(ignoring, json!({})).await["output"], json!([1]));
}

#[tokio::test]
async fn requests_that_race_start_no_more_than_the_limit() {
    let (_gateway, mut owner) = start().await;
    let task =
        json!({ "sessionKey": KEY, "runtime": "cli", "task": "x", "command": ["sleep", "600"] });
    for _ in 0..300 {
        owner.send("tasks.create", task.clone()).await;
    }
    let mut started = 0;
    for _ in 0..300 {
        started += usize::from(owner.response().await["ok"] == true);
    }
    assert_eq!(started, 256);
}

#[tokio::test]
async fn a_gate_is_a_request_whose_detail_only_an_admin_reads() {
    let (gateway, mut owner) = start().await;
    let mut reader = gateway.holder_of(json!({ "name": "reader", "scope": "read" })).await;
    let steps = json!([
        { "id": "staging", "run": "seq 2000", "approval": { "prompt": "Staging?", "items": ["last item"] } },
        { "id": "production", "approval": "Production?" },
    ]);
    let flow_id = owner.run_pipeline(steps, json!({})).await["flowId"].clone();
    let gate = owner.ok("approvals.list", json!({})).await["approvals"][0].clone();
    let detail = gate["detail"].as_str().unwrap();
    assert!(detail.contains("\n2000\n") && detail.contains("last item"));
    let seen = reader.ok("approvals.list", json!({})).await["approvals"][0].clone();
    assert_eq!(
        json!([seen["command"], seen["flowId"], seen["detail"]]),
        json!(["Staging?", flow_id, null])
    );

    let approve = json!({ "id": gate["id"], "decision": "allow" });
    owner.ok("approvals.resolve", approve.clone()).await;
    let again = owner.refused("approvals.resolve", approve).await;
    assert!(again["message"].as_str().unwrap().contains("Approved by owner"), "{again}");
    let next = owner.ok("approvals.list", json!({})).await["approvals"][0].clone();
    owner.ok("approvals.resolve", json!({ "id": next["id"], "decision": "deny" })).await;
    let answers = owner.flow_once(&flow_id, "cancelled").await["stateJson"]["answers"].clone();
    assert_eq!(
        json!([each(&answers, "step"), each(&answers, "approved"), each(&answers, "tokenName")]),
        json!([["staging", "production"], [true, false], ["owner", "owner"]])
    );
}
#[tokio::test]
async fn the_steps_of_a_failed_run_say_why_it_failed_and_what_never_ran() {
    let (_gateway, mut owner) = start().await;
    let steps = json!([
        { "id": "long", "run": "seq 30000" },
        { "id": "unwanted", "run": "true", "when": "$long.skipped" },
        { "id": "flaky", "run": "echo no quota >&2; exit 1", "retry": { "max": 2, "delay_ms": 1 } },
        { "id": "announce", "run": "true" },
    ]);
    let id = owner.run_pipeline(steps, json!({ "version": "4.18" })).await["flowId"].clone();
    let run = owner.ok("pipelines.steps", json!({ "flowId": id })).await;
    assert_eq!(each(&run["steps"], "state"), json!(["done", "skipped", "failed", "not_run"]));
    assert_eq!(each(&run["steps"], "attempts"), json!([1, 0, 2, 0]));
    assert_eq!(run["steps"][1]["condition"], "$long.skipped");
    assert_eq!(run["args"], json!([{ "name": "version", "value": "4.18" }]));
    assert_eq!(run["initiator"], "owner");
    assert!(run.to_string().len() < 2000, "{run}");

    let step = |step: &str| json!({ "flowId": id, "step": step });
    let long = owner.ok("pipelines.output", step("long")).await;
    let end = long["output"].as_str().unwrap();
    assert!(long["isCut"] == true && end.len() <= 64 << 10 && end.trim().ends_with("\n30000"));
    let attempts = owner.ok("pipelines.output", step("flaky")).await["attempts"].clone();
    assert_eq!(each(&attempts, "number"), json!([1, 2]));
    assert!(attempts[1]["error"].as_str().unwrap().contains("no quota"), "{attempts}");
    owner.refused("pipelines.output", step("missing")).await;
    owner.refused("pipelines.steps", json!({ "flowId": "missing" })).await;
}

#[tokio::test]
async fn steps_are_to_come_only_until_their_gate_is_refused() {
    let (_gateway, mut owner) = start().await;
    let steps = json!([
        { "id": "draft", "run": "printf tides", "approval": "Post it?" },
        { "id": "post", "run": "true" },
    ]);
    let gate = owner.run_pipeline(steps, json!({})).await;
    let run = json!({ "flowId": gate["flowId"] });
    let draft = json!({ "flowId": gate["flowId"], "step": "draft" });
    let waiting = owner.ok("pipelines.steps", run.clone()).await;
    assert_eq!(each(&waiting["steps"], "state"), json!(["needs_approval", "to_come"]));
    assert_eq!(owner.ok("pipelines.output", draft.clone()).await["output"], "tides");

    let refusal = json!({ "approvalId": gate["requiresApproval"]["approvalId"], "approve": false });
    owner.ok("pipelines.resume", refusal).await;
    let ended = owner.ok("pipelines.steps", run).await;
    assert_eq!(each(&ended["steps"], "state"), json!(["refused", "not_run"]));
    assert_eq!(owner.ok("pipelines.output", draft).await["output"], "tides");
}

#[tokio::test]
async fn a_failure_quotes_the_end_of_both_streams() {
    let (_gateway, mut owner) = start().await;
    let run = "echo 3 of 40 rows are bad; seq 20000 >&2; echo the real cause >&2; exit 3";
    let failed = owner.run_pipeline(json!([{ "id": "check", "run": run }]), json!({})).await;
    let message = failed["error"]["message"].as_str().unwrap();
    assert!(
        message.ends_with("the real cause\nOutput: 3 of 40 rows are bad") && message.len() < 2000
    );
}
