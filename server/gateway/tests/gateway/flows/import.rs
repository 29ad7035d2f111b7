use std::path::{Path, PathBuf};

use headway_gateway::config::Config;
use headway_gateway::ops::doctor::Examination;
use headway_system::state_dir::StateDir;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::*;

const FIRST_LAYOUT: &str = "CREATE TABLE flow_runs (flow_id TEXT, owner_session_key TEXT, requester_origin_json TEXT, status TEXT,
    notify_policy TEXT, goal TEXT, current_step TEXT, created_at INTEGER, updated_at INTEGER, ended_at INTEGER, unknown BOOLEAN);
    INSERT INTO flow_runs VALUES ('a', 'agent:old:main', '{\"channel\":\"slack\"}', 'queued', 'silent', 'First', NULL, 1, 2, NULL, 1);";
const LATER_LAYOUT: &str = "ALTER TABLE flow_runs ADD shape TEXT; ALTER TABLE flow_runs ADD waiting_on_task_id TEXT; ALTER TABLE flow_runs ADD outputs_json TEXT;
    INSERT INTO flow_runs VALUES ('b', 'agent:old:main', NULL, 'waiting', 'done_only', 'Later', 'two', 3, 4, NULL, 0, 'linear', 't', '{\"one\":1}');
    INSERT INTO flow_runs VALUES ('c', 'agent:old:main', NULL, 'running', 'done_only', 'Single', NULL, 5, 6, NULL, 0, 'single_task', NULL, NULL);";
const TASKS: &str = "CREATE TABLE task_runs (task_id TEXT, runtime TEXT, source_id TEXT, task TEXT, status TEXT, delivery_status TEXT, notify_policy TEXT, created_at INTEGER);
    CREATE TABLE task_delivery_state (task_id TEXT, requester_origin_json TEXT);
    INSERT INTO task_runs VALUES ('t', 'cron', 'nightly', 'Tidy', 'running', 'not-requested', 'silent', 7);
    INSERT INTO task_delivery_state VALUES ('stray', NULL);";

/// While the connection is open, the rows are only in the file's log.
async fn write(file: &Path, sql: &str) -> AnyConnection {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    let mut source =
        AnyConnection::connect(&format!("sqlite://{}?mode=rwc", file.display())).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("PRAGMA journal_mode = WAL; {sql}")))
        .execute(&mut source)
        .await
        .unwrap();
    source
}

/// The doctor's import checks.
async fn doctor(gateway: &TestGateway, imports: &[PathBuf], is_dry_run: bool) -> Value {
    let state_dir = &StateDir::locate(Some(gateway.state_dir.path().into())).unwrap();
    let examination = Examination {
        state_dir,
        config: Ok(Config::usual()),
        database_url: gateway.database_url.as_deref(),
        imports,
        is_dry_run,
    };
    json!(
        examination
            .run()
            .await
            .into_iter()
            .filter(|check| check.name.starts_with("import"))
            .collect::<Vec<_>>()
    )
}

#[tokio::test]
async fn older_layouts_are_mapped_and_their_sidecars_retired() {
    let (gateway, mut owner) = start().await;
    let files = ["flows/registry.sqlite", "tasks/runs.sqlite"]
        .map(|name| gateway.state_dir.path().join(name));
    let _open = (
        write(&files[0], &[FIRST_LAYOUT, LATER_LAYOUT].concat()).await,
        write(&files[1], TASKS).await,
    );
    assert_eq!(doctor(&gateway, &[], true).await[0]["imported"]["flows"], 3);
    assert_eq!(owner.flow(&json!("a")).await, Value::Null);

    assert_eq!(each(&doctor(&gateway, &[], false).await, "status"), json!(["ok", "warn"]));
    assert!(
        !files[0].exists()
            && files[0].with_extension("sqlite-wal.migrated").exists()
            && files[1].with_extension("sqlite.migrated").exists()
    );
    // Each imported source would close a connection to the running gateway, at a moment of its own.
    let (_gateway, mut owner) = gateway.restart().await;
    assert_eq!(
        owner.flow(&json!("b")).await,
        json!({
            "flowId": "b", "syncMode": "managed", "ownerKey": "agent:old:main", "controllerId": "core/legacy-restored", "revision": 0,
            "status": "waiting", "notifyPolicy": "done_only", "goal": "Later", "currentStep": "two", "createdAt": 3, "updatedAt": 4,
            "stateJson": { "outputs": { "one": 1 } }, "waitJson": { "kind": "tasks", "taskIds": ["t"] },
        })
    );
    assert_eq!(
        (
            owner.flow(&json!("a")).await["requesterOrigin"]["channel"].clone(),
            owner.flow(&json!("c")).await["syncMode"].clone()
        ),
        (json!("slack"), json!("task_mirrored"))
    );
    let task = owner.task(&json!("t")).await;
    let expected = json!({
        "ownerKey": "system:cron:nightly",
        "scopeKind": "system",
        "requesterSessionKey": "",
        "deliveryStatus": "not_applicable",
    });
    assert_eq!(with(task.clone(), expected), task);
}

#[tokio::test]
async fn a_source_comes_in_whole_or_not_at_all() {
    let (gateway, mut owner) = start().await;
    let files = ["first", "differing", "corrupt"].map(|name| gateway.state_dir.path().join(name));
    write(&files[0], FIRST_LAYOUT).await.close().await.unwrap();
    let differing = format!(
        "{FIRST_LAYOUT}{LATER_LAYOUT} UPDATE flow_runs SET goal = 'Changed', rowid = 9 WHERE flow_id = 'a'"
    );
    write(&files[1], &differing).await.close().await.unwrap();
    std::fs::write(
        &files[2],
        "no database, but long enough to look like the start of one".repeat(40),
    )
    .unwrap();
    let before = files.each_ref().map(|file| std::fs::read(file).unwrap());

    assert_eq!(
        each(&doctor(&gateway, &files, false).await, "status"),
        json!(["ok", "error", "error"])
    );
    assert_eq!(
        doctor(&gateway, &files[..1], false).await[0]["imported"],
        json!({ "flows": 0, "tasks": 0, "skipped": 1, "warnings": [] })
    );
    assert_eq!(owner.close_code().await, 1013, "readers are told to read again");
    let mut owner = gateway.owner().await;
    assert_eq!(each(&owner.ok("flows.list", json!({})).await["flows"], "goal"), json!(["First"]));
    assert_eq!(files.map(|file| std::fs::read(file).unwrap()), before);
}
