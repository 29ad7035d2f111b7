//! Loops, branches, sub-workflows, and what they spend.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn list(items: Value) -> Value {
    json!({ "id": "list", "pipeline": "json", "stdin": items })
}

fn message(envelope: &Value) -> &str {
    envelope["error"]["message"].as_str().unwrap_or_else(|| panic!("it did not fail: {envelope}"))
}

async fn states(owner: &mut Peer, run: &Value) -> Value {
    each(&owner.ok("pipelines.steps", json!({ "flowId": run["flowId"] })).await["steps"], "state")
}

#[tokio::test]
async fn a_failed_item_is_named_and_no_later_one_runs() {
    let (_gateway, mut owner) = start().await;
    let steps = json!([
        list(json!([1, 2, 3])),
        { "id": "each", "for_each": "$list.json", "steps": [{ "id": "test", "run": "[ $item.json != 2 ]" }] },
    ]);
    let run = owner.run_pipeline(steps, json!({})).await;
    assert!(
        message(&run).starts_with("Step each failed. Step test of item 2 of 3 failed."),
        "{run}"
    );
    let items =
        owner.ok("pipelines.items", json!({ "flowId": run["flowId"], "step": "each" })).await;
    assert_eq!(each(&items["items"], "state"), json!(["done", "failed"]));
}

#[tokio::test]
async fn items_that_start_nothing_are_worked_through_in_several_writes() {
    let (_gateway, mut owner) = start().await;
    let last = json!({ "id": "last", "run": "echo $index.json", "when": "$item.json == 999" });
    let steps = json!([list(json!(Vec::from_iter(0..1000))), { "id": "each", "for_each": "$list.json", "steps": [last] }]);
    let run = owner.run_pipeline(steps, json!({})).await;
    assert_eq!(run["output"][0], json!({ "item": 0, "index": 0 }));
    assert_eq!(run["output"][999], json!({ "item": 999, "index": 999, "last": 999 }));
    assert!(owner.flow(&run["flowId"]).await["revision"].as_i64() > Some(5));
}

#[tokio::test]
async fn a_loops_limit_counts_short_values_and_escapes_for_what_they_cost() {
    let (_gateway, mut owner) = start().await;
    for run in
        ["echo [$(yes 1 | head -200000 | paste -sd,)]", r"head -c 500000 /dev/zero | tr '\0' '\33'"]
    {
        let each = json!({ "id": "each", "for_each": "$list.json", "steps": [{ "id": "big", "run": run }] });
        let run = owner.run_pipeline(json!([list(json!([1, 2, 3, 4])), each]), json!({})).await;
        assert!(message(&run).ends_with("results exceed 8388608 bytes."), "{}", message(&run));
    }
}

#[tokio::test]
async fn a_loops_time_limit_names_the_item_and_what_it_printed() {
    let (clock, folder) = (manual_clock(), TempDir::new().unwrap());
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let steps = json!([list(json!([1, 2])), {
        "id": "each", "for_each": "$list.json", "timeout_ms": MINUTE,
        "steps": [{ "id": "wait", "run": "echo cause >&2; touch begun; sleep 600" }],
    }]);
    let run = owner.run_file(folder.path(), json!({ "steps": steps }), false).await;
    eventually(async || folder.path().join("begun").exists().then_some(())).await;
    clock.advance(MINUTE);
    let why = owner.flow_once(&run["flowId"], "failed").await["blockedSummary"].to_string();
    assert!(why.contains("Step wait of item 1 of 2 failed.") && why.contains(": cause"), "{why}");
}

#[tokio::test]
async fn a_branch_that_was_cut_off_blocks_the_run_though_another_has_failed() {
    let ((gateway, mut owner), folder) = (start().await, TempDir::new().unwrap());
    let branches = json!([{ "id": "bad", "run": "exit 1" }, { "id": "slow", "run": "sleep 600" }]);
    let step = json!({ "id": "all", "on_error": "continue", "parallel": { "branches": branches } });
    let run = json!({ "flowId": owner.start_pipeline(folder.path(), step).await });
    eventually(async || (states(&mut owner, &run).await[1] == "failed").then_some(())).await;
    let (_gateway, mut owner) = gateway.restart().await;
    owner.flow_once(&run["flowId"], "blocked").await;
    assert_eq!(states(&mut owner, &run).await, json!(["blocked", "failed", "blocked"]));
}

#[tokio::test]
async fn a_step_in_a_loop_has_the_attempts_of_the_latest_item_alone() {
    let (_gateway, mut owner) = start().await;
    let inner =
        json!([{ "id": "test", "run": "[ $item.json != 3 ]" }, { "id": "push", "run": "true" }]);
    let steps =
        json!([list(json!([1, 2, 3])), { "id": "each", "for_each": "$list.json", "steps": inner }]);
    let run = owner.run_pipeline(steps, json!({})).await;
    let push = &owner.ok("pipelines.steps", json!({ "flowId": run["flowId"] })).await["steps"][3];
    assert_eq!(
        json!([push["state"], push["attempts"], push["startedAt"]]),
        json!(["not_run", 0, null])
    );
}

#[tokio::test]
async fn every_failed_branch_is_named() {
    let (_gateway, mut owner) = start().await;
    let branches = json!([{ "id": "a", "run": "exit 1" }, { "id": "b", "run": "exit 2" }]);
    let run = owner
        .run_pipeline(json!([{ "id": "all", "parallel": { "branches": branches } }]), json!({}))
        .await;
    assert_eq!(
        message(&run),
        "Step all failed. Branch a failed. Exit code 1\nBranch b failed. Exit code 2"
    );
}

#[tokio::test]
async fn a_pause_outlasts_a_restart_and_a_loops_time_limit_cuts_it_short() {
    let (clock, folder) = (manual_clock(), TempDir::new().unwrap());
    let (gateway, mut owner) = start_with_clock(&clock, "").await;
    let steps = json!([list(json!([1, 2, 3, 4, 5])), {
        "id": "each", "for_each": "$list.json", "batch_size": 2, "pause_ms": MINUTE, "timeout_ms": 90 * SECOND,
        "steps": [{ "id": "note", "run": "printf $item.json >> trail" }],
    }]);
    let run = owner.run_file(folder.path(), json!({ "steps": steps }), false).await;
    owner.flow_once(&run["flowId"], "waiting").await;
    assert_eq!(states(&mut owner, &run).await, json!(["done", "paused", "done"]));
    let (_gateway, mut owner) = gateway.restart().await;
    clock.advance(MINUTE);
    eventually(async || {
        (owner.flow(&run["flowId"]).await["waitJson"]["at"] == START + 90 * SECOND).then_some(())
    })
    .await;
    clock.advance(30 * SECOND);
    let flow = owner.flow_once(&run["flowId"], "failed").await;
    assert_eq!(flow["blockedSummary"], "Step each failed. It timed out after 90 s.");
    assert_eq!(std::fs::read_to_string(folder.path().join("trail")).unwrap(), "1234");
}

#[tokio::test]
async fn a_race_goes_on_only_when_its_losers_have_stopped() {
    let ((_gateway, mut owner), folder) = (start().await, TempDir::new().unwrap());
    let branches = json!([
        { "id": "slow", "run": "trap 'printf stopped > end; exit' TERM; touch ready; sleep 600 & wait" },
        { "id": "fast", "run": "until [ -e ready ]; do sleep 0.01; done; echo 1" },
    ]);
    let steps = json!([
        { "id": "race", "parallel": { "wait": "any", "branches": branches } },
        { "id": "after", "run": "cat - end", "stdin": "$race.json $fast.json " },
    ]);
    let run = owner.run_file(folder.path(), json!({ "steps": steps }), true).await;
    assert_eq!(run["output"], json!([r#"{"fast":1} 1 stopped"#]), "{run}");
    assert_eq!(states(&mut owner, &run).await, json!(["done", "cancelled", "done", "done"]));
}

#[tokio::test]
async fn a_cancel_of_the_flow_or_of_one_branch_stops_every_branch() {
    let ((_gateway, mut owner), folder) = (start().await, TempDir::new().unwrap());
    let branches = ["a", "b", "c"].map(|id| json!({ "id": id, "run": "sleep 600" }));
    for method in ["flows.cancel", "tasks.cancel"] {
        let id = owner
            .start_pipeline(
                folder.path(),
                json!({ "id": "all", "parallel": { "branches": branches } }),
            )
            .await;
        let flow = json!({ "flowId": id });
        let task =
            json!({ "taskId": owner.ok("flows.get", flow.clone()).await["tasks"][0]["taskId"] });
        owner.ok(method, if method == "flows.cancel" { flow.clone() } else { task }).await;
        owner.flow_once(&id, "cancelled").await;
        assert_eq!(
            each(&owner.ok("flows.get", flow.clone()).await["tasks"], "status"),
            json!(["cancelled"; 3].as_slice())
        );
        eventually(async || {
            (owner.ok("pipelines.get", flow.clone()).await["status"] == "cancelled").then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn branches_wait_for_room_among_the_running_tasks() {
    let (_gateway, mut owner) = start().await;
    for _ in 0..254 {
        let task = json!({ "sessionKey": KEY, "runtime": "cli", "task": "x", "command": ["sleep", "600"] });
        owner.ok("tasks.create", task).await;
    }
    let folder = TempDir::new().unwrap();
    let run = "until [ -e go ]; do sleep 0.01; done; echo 1";
    let branches = ["a", "b", "c"].map(|id| json!({ "id": id, "run": run }));
    let id = owner
        .start_pipeline(folder.path(), json!({ "id": "all", "parallel": { "branches": branches } }))
        .await;
    assert_eq!(
        states(&mut owner, &json!({ "flowId": id })).await,
        json!(["running", "running", "running", "to_come"])
    );
    std::fs::write(folder.path().join("go"), "").unwrap();
    owner.flow_once(&id, "succeeded").await;
}

#[tokio::test]
async fn a_file_that_a_step_names_is_read_then_and_may_not_lead_back() {
    let ((_gateway, mut owner), folder) = (start().await, TempDir::new().unwrap());
    let child = json!({ "steps": [{ "id": "say", "run": "echo ${word} $OUTER" }, { "id": "back", "workflow": "${file}", "when": "$say.json" }] });
    std::fs::write(folder.path().join("child.lobster"), child.to_string()).unwrap();
    for (word, outer) in [("from", "outside"), ("1", "")] {
        let steps = json!([
            { "id": "name", "run": "printf child.lobster" },
            { "id": "sub", "workflow": "$name.stdout", "workflow_args": { "word": word, "file": "test.lobster" }, "env": { "OUTER": outer } },
        ]);
        let run = owner.run_file(folder.path(), json!({ "steps": steps }), true).await;
        match outer {
            "" => assert!(message(&run).contains("includes itself"), "{run}"),
            _ => assert_eq!(run["output"], json!(["from outside\n"]), "{run}"),
        }
    }
}

#[tokio::test]
async fn a_cost_limit_stops_a_loop_whatever_on_error_says() {
    let config = "providers.p = { api = 'openai', baseUrl = 'http://localhost', prices.dear = { input = 1, output = 0 } }";
    let ((_gateway, mut owner), folder) = (start_with(config).await, TempDir::new().unwrap());
    let spend = json!({ "id": "spend", "run": r#"echo '{"model": "$item.json", "usage": {"inputTokens": 600000}}'"# });
    let steps = json!([
        list(json!(["unpriced", "dear", "dear", "dear"])),
        { "id": "each", "for_each": "$list.json", "steps": [spend], "on_error": "continue" },
    ]);
    let limited =
        |action| json!({ "cost_limit": { "max_usd": 1, "action": action }, "steps": steps });
    let stopped = owner.run_file(folder.path(), limited("stop"), true).await;
    assert!(
        message(&stopped).contains("each[2]/spend failed. Cost limit exceeded: $1.2000"),
        "{stopped}"
    );
    let warned = owner.run_file(folder.path(), limited("warn"), true).await;
    let warnings = warned["warnings"].to_string();
    assert!(
        warned["status"] == "ok" && warnings.contains("unpriced") && warnings.contains("$1.2000"),
        "{warned}"
    );
}

#[tokio::test]
async fn the_row_and_the_card_tell_of_two_runs_at_once() {
    let (clock, folder) = (manual_clock(), TempDir::new().unwrap());
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let waiting = |name: &str, end: &str| json!({ "steps": [{ "id": name, "run": format!("until [ -e {name} ]; do sleep 0.01; done; {end}") }] });
    let first =
        owner.run_file(folder.path(), waiting("first", "false"), false).await["flowId"].clone();
    let second =
        owner.run_file(folder.path(), waiting("second", "true"), false).await["flowId"].clone();
    for (ending, state, step, other) in [
        (None, "working", "first", "is working at second"),
        (Some(("first", &first, "failed")), "working", "second", "failed at first"),
        (Some(("second", &second, "succeeded")), "failed", "first", "is done"),
    ] {
        clock.advance(SECOND);
        if let Some((file, id, status)) = ending {
            std::fs::write(folder.path().join(file), "").unwrap();
            owner.flow_once(id, status).await;
        }
        let rows = owner.ok("sessions.list", json!({ "search": "pipeline:test" })).await;
        let card = owner
            .ok("progressCard.get", json!({ "sessionKey": "agent:main:pipeline:test" }))
            .await["card"]
            .clone();
        assert_eq!(
            [&rows["sessions"][0]["progressState"], &card["steps"][0]["step"]],
            [state, step]
        );
        assert!(card["markdown"].as_str().unwrap().contains(other), "{card}");
    }
}
