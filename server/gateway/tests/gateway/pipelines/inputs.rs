//! Inputs, and gates that stand within other steps or among stages.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn resume(run: &Value, answer: Value) -> Value {
    let request = if run["requiresInput"].is_null() {
        &run["requiresApproval"]
    } else {
        &run["requiresInput"]
    };
    with(json!({ "token": request["resumeToken"] }), answer)
}

#[tokio::test]
async fn an_input_is_a_question_that_only_an_admin_answers_and_only_to_fit() {
    let (gateway, mut owner) = start().await;
    let mut writer = gateway.holder_of(json!({ "name": "writer", "scope": "write" })).await;
    let schema = json!({ "properties": { "size": { "enum": ["S", "L"] } }, "required": ["size"] });
    let steps = json!([{ "id": "a", "run": "echo a secret" }, { "id": "size", "input": { "prompt": "Which?", "responseSchema": schema } }]);
    let run = owner.run_pipeline(steps, json!({})).await;
    assert_eq!([&run["status"], &run["requiresInput"]["subject"]], ["needs_input", "a secret\n"]);
    let question = owner.ok("questions.list", json!({})).await["questions"][0].clone();
    assert_eq!(
        json!([question["options"], question["responseSchema"]]),
        json!([["S", "L"], schema])
    );
    assert!(!writer.ok("questions.list", json!({})).await.to_string().contains("secret"));

    let answer = |words| json!({ "id": question["id"], "answer": words });
    assert_eq!(writer.refused("questions.answer", answer("L")).await["code"], "FORBIDDEN");
    owner.refused("questions.answer", answer("XL")).await;
    owner.refused("approvals.resolve", json!({ "id": question["id"], "decision": "deny" })).await;
    for unfit in [json!({ "response": { "size": null } }), json!({ "approve": true })] {
        assert_eq!(owner.ok("pipelines.resume", resume(&run, unfit)).await["ok"], false);
    }
    owner.ok("questions.answer", answer("l")).await;
    owner.refused("questions.answer", answer("S")).await;
    assert_eq!(
        owner.ok("pipelines.get", json!({ "flowId": run["flowId"] })).await["output"],
        json!([{ "size": "L" }])
    );
}

#[tokio::test]
async fn stages_go_on_after_the_one_that_asked() {
    let ((gateway, mut owner), folder) = (start().await, TempDir::new().unwrap());
    let pipeline = "exec --shell 'echo ran | tee -a trail' | approve | ask --subject-from-stdin | map --unwrap decision";
    let gate = owner
        .run_file(folder.path(), json!({ "steps": [{ "id": "a", "pipeline": pipeline }] }), true)
        .await;
    assert_eq!(gate["requiresApproval"]["items"], json!(["ran"]));
    let (_gateway, mut owner) = gateway.restart().await;
    let input = owner.ok("pipelines.resume", resume(&gate, json!({ "approve": true }))).await;
    assert_eq!(input["requiresInput"]["subject"], json!({ "text": "ran" }));
    let end = owner
        .ok("pipelines.resume", resume(&input, json!({ "response": { "decision": "redraft" } })))
        .await;
    assert_eq!(end["output"], json!(["redraft"]));
    assert_eq!(std::fs::read_to_string(folder.path().join("trail")).unwrap(), "ran\n");
}

#[tokio::test]
async fn each_item_has_its_own_gate_whose_wait_no_time_limit_counts() {
    let clock = manual_clock();
    let (_gateway, mut owner) = start_with_clock(&clock, "").await;
    let steps = json!([
        { "id": "list", "run": "echo '[1, 2, 3]'" },
        { "id": "each", "for_each": "$list.json", "timeout_ms": MINUTE, "steps": [{ "id": "pay", "approval": "Pay $item.json?" }] },
    ]);
    let first = owner.run_pipeline(steps, json!({})).await;
    clock.advance(HOUR);
    let second = owner.ok("pipelines.resume", resume(&first, json!({ "approve": true }))).await;
    assert_eq!(second["requiresApproval"]["prompt"], "Pay 2?", "{second}");
    assert_eq!(
        owner.ok("pipelines.resume", resume(&first, json!({ "approve": true }))).await["ok"],
        false
    );
    assert_eq!(
        owner.ok("pipelines.resume", resume(&second, json!({ "cancel": true }))).await["status"],
        "cancelled"
    );
}
