//! `sessions_spawn` and `sessions_yield`.

use headway_model::chat::policy::Conduct;
use headway_model::flow::{Runtime, SPAWN_KIND, Task};
use headway_model::text::{check_filled, one_line, shorten};
use headway_model::wire::Error;
use headway_model::wire::methods::MAX_MESSAGE_BYTES;
use headway_store::{CheckedAddress, Tx};
use serde::Deserialize;
use serde_json::json;

use super::{Definition, Output, define};
use crate::flows::{agent_tasks, changes, tasks};
use crate::sessions::{Edit, TurnWriter};
use crate::{Gateway, chat};

/// Each result wakes the parent, which could otherwise spawn for ever with nobody watching.
const MAX_UNATTENDED_SPAWNS: u32 = 64;
const LABEL_FROM_TASK_BYTES: usize = 60;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SpawnArguments {
    task: String,
    label: Option<String>,
    agent_id: Option<String>,
}

pub fn spawn_definition() -> Definition {
    define(
        "Hand a task to a subagent that works in the background. It sees only the task, so say everything it needs. \
         Its result arrives as a message and wakes you; do not poll.",
        &["task"],
        json!({
            "task": { "type": "string" },
            "label": { "type": "string", "description": "A few words that name the task for the user." },
            "agentId": { "type": "string", "description": "Another configured agent to do it." },
        }),
    )
}

pub fn yield_definition() -> Definition {
    define(
        "End your turn without a reply, to wait for your subagents. Their results wake you.",
        &[],
        json!({}),
    )
}

pub async fn spawn(
    writer: &TurnWriter,
    conduct: &mut Conduct,
    SpawnArguments { task, label, agent_id }: SpawnArguments,
) -> Result<Output, Error> {
    check_filled("task", &task, MAX_MESSAGE_BYTES)?;
    let agent_id = agent_id
        .map_or_else(|| writer.address.agent_id().to_owned(), |id| id.trim().to_lowercase());
    let label = label.unwrap_or_else(|| shorten(&one_line(&task), LABEL_FROM_TASK_BYTES));
    let spawned = writer.write(async move |parent, tx| {
        let gateway = &parent.gateway;
        check_may_spawn(parent)?;
        let (child, run_id) =
            chat::spawn(parent, tx, &agent_id, Some(label.clone()), task.clone()).await?;
        let runtime = if gateway.config.agent(&agent_id)?.acp.is_some() {
            Runtime::Acp
        } else {
            Runtime::Subagent
        };
        let task = tasks::requested_by(&parent.address, runtime, task, None, None, tx.now);
        let task = Task { label: Some(label), ..task };
        Ok((track(gateway, tx, task, child.clone(), run_id.clone()), child, run_id))
    });
    let (task, child, run_id) = spawned.await?;
    conduct.handed_off = true;
    let details = json!({
        "status": "accepted",
        "childSessionKey": child.key(),
        "runId": run_id,
        "taskId": task.task_id,
    });
    Ok(Output { texts: vec![details.to_string()], details: Some(details) })
}

pub fn yield_turn(conduct: &mut Conduct) -> Output {
    conduct.has_yielded = true;
    Output::from("Turn ended. A subagent's result will wake you.".to_owned())
}

fn check_may_spawn(parent: &Edit) -> Result<(), Error> {
    chat::check_has_agent(&parent.gateway, parent)?;
    let limit = parent.gateway.config.runs.max_subagents;
    if parent.conversation().subagents.len() >= limit {
        return Err(Error::invalid(format!(
            "{limit} subagents are at work, which is the limit; wait for one to finish"
        )));
    }
    if parent.conversation().unattended_spawns >= MAX_UNATTENDED_SPAWNS {
        return Err(Error::invalid(format!(
            "{MAX_UNATTENDED_SPAWNS} subagents ran since the user last spoke; report back first"
        )));
    }
    Ok(())
}

/// Records the subagent's run as a task.
fn track(
    gateway: &Gateway,
    tx: &mut Tx,
    task: Task,
    child: CheckedAddress,
    run_id: String,
) -> Task {
    let task = Task {
        task_kind: Some(SPAWN_KIND.to_owned()),
        child_session_key: Some(child.display_key()),
        agent_id: Some(child.agent_id().to_owned()),
        run_id: Some(run_id.clone()),
        ..task
    };
    changes::host_task(gateway, tx, task, async move |gateway, task_id, stop| {
        let report = agent_tasks::follow_to_end(&gateway, &task_id, &child, &run_id, stop).await;
        _ = changes::settle_task(&gateway, &task_id, report).await;
    })
}
