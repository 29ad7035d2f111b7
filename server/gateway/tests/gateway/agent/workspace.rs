use std::os::unix::fs::symlink;

use super::*;

on_both_apis!(
    async fn only_a_simple_allowed_command_runs_without_approval(api: Api) {
        let mut scene = Scene::with(api, "tools.exec.allow = ['cargo test*', 'echo *']").await;
        let request = scene.ask("Test").await;
        let mut request = scene.call(request, "exec", json!({ "command": "echo simple" })).await;
        assert!(request.last_message().contains(r"simple\n[Exit code 0]"));

        let made = scene.folder.path().join("work/made");
        for (command, decision) in [("cargo test; touch made", "deny"), ("echo a > made", "allow")]
        {
            request.calls("exec", json!({ "command": command }));
            let asked = scene.user.event("approval", |event| event["action"] == "requested").await;
            assert!(asked["command"] == command && !made.exists());
            scene
                .user
                .refused("questions.answer", json!({ "id": asked["id"], "answer": "allow" }))
                .await;
            scene
                .user
                .ok("approvals.resolve", json!({ "id": asked["id"], "decision": decision }))
                .await;
            request = scene.model.next().await;
            assert_eq!(made.exists(), decision == "allow");
        }
    }

    async fn read_cannot_leave_the_workspace(api: Api) {
        let mut scene = Scene::new(api).await;
        let folder = scene.folder.path().to_owned();
        std::fs::write(folder.join("outside.txt"), "private words").unwrap();
        std::fs::write(folder.join("work/inside.txt"), "public words").unwrap();
        symlink(&folder, folder.join("work/link")).unwrap();
        let request = scene.ask("Read").await;
        let mut request = scene.call(request, "read", json!({ "path": "inside.txt" })).await;
        assert!(request.last_message().contains("public words"));
        for path in [
            "../outside.txt",
            "link/outside.txt",
            "../missing",
            folder.join("outside.txt").to_str().unwrap(),
        ] {
            for tool in ["read", "list"] {
                request = scene.call(request, tool, json!({ "path": path })).await;
                assert!(request.last_message().contains("outside the workspace"), "{tool} {path}");
            }
        }
    }
);

async fn invoke(config: &str, tool: &str, arguments: impl Fn(&TestGateway) -> Value) -> String {
    let (gateway, mut owner) =
        start_with(&format!("agents.main.workspace = {:?}\n{config}", std::env::temp_dir())).await;
    owner
        .ok("tools.invoke", json!({ "name": tool, "sessionKey": KEY, "args": arguments(&gateway) }))
        .await
        .to_string()
}

#[tokio::test]
async fn the_state_directory_is_refused_even_inside_the_workspace() {
    let answer = invoke(
        "",
        "read",
        |gateway| json!({ "path": gateway.state_dir.path().join("owner.token") }),
    )
    .await;
    assert!(answer.contains("state directory"), "{answer}");
}

#[tokio::test]
async fn a_command_is_bounded_and_inherits_only_what_is_listed() {
    for (config, command, expected, unexpected) in [
        ("", "env", "PATH=", "CARGO_PKG_NAME"),
        ("tools.exec.env = ['CARGO_PKG_NAME']", "env", "CARGO_PKG_NAME", "CARGO_PKG_VERSION"),
        ("", "seq 100000", "bytes are left out", r"\n50000\n"),
        ("", "true; true", "approval", "Exit code"),
    ] {
        let answer = invoke(
            &format!("tools.exec.allow = ['*']\n{config}"),
            "exec",
            |_| json!({ "command": command }),
        )
        .await;
        assert!(answer.contains(expected) && !answer.contains(unexpected), "{command}");
    }
}

#[tokio::test]
async fn a_command_is_ended_at_its_time_limit() {
    let (clock, folder) = (manual_clock(), std::env::temp_dir());
    let config = format!(
        "agents.main.workspace = {folder:?}\ntools.exec = {{ allow = ['*'], timeout = '1h' }}"
    );
    let (_gateway, mut owner) = start_with_clock(&clock, &config).await;
    let call = json!({ "name": "exec", "sessionKey": KEY, "args": { "command": "sleep 600" } });
    let answer = while_time_passes(&clock, HOUR, owner.ok("tools.invoke", call)).await.to_string();
    assert!(answer.contains("time limit") && !answer.contains("Exit code"), "{answer}");
}
