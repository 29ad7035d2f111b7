//! Cancelling flows and tasks. Work is called cancelled only once it has stopped.

use std::time::Duration;

use headway_model::flow::{Flow, Task, TaskStatus};
use headway_model::wire::Error;
use headway_model::wire::methods::{
    CancelFlow, CancelTask, CancelledFlow, CancelledTask, ListedTask,
};
use headway_store::{Tx, TxResult};
use tokio::time::sleep;

use super::{MAX_NAME_BYTES, Visible, changes, check_lengths, queries};
use crate::Gateway;
use crate::access::Caller;
use crate::events::PeerMessage;

/// How long a call waits for the gateway's own work to stop, and how often it looks.
const STOP_TIME: Duration = Duration::from_secs(2);
const STOP_POLL: Duration = Duration::from_millis(20);

pub async fn cancel_flow(
    gateway: &Gateway,
    caller: &Caller,
    params: CancelFlow,
) -> Result<CancelledFlow, Error> {
    let (visible, id) = (
        Visible::of(gateway, caller, params.session_key.as_deref()).await?,
        params.flow_id.clone(),
    );
    let was_open = gateway.write(async move |gateway, tx| {
        let Some(flow) = visible.flow(tx.flow(&id).await?) else { return Ok(None) };
        let was_open = !flow.is_terminal();
        cancel_within(gateway, tx, flow).await.map(|()| Some(was_open))
    });
    let Some(was_open) = was_open.await? else {
        return Ok(CancelledFlow {
            found: false,
            cancelled: false,
            reason: Some("There is no such flow.".to_owned()),
            flow: None,
            tasks: None,
        });
    };
    once_stopped(gateway, &gateway.store.outlines_of_children(&[&params.flow_id]).await?).await;
    let flow = Vec::from_iter(gateway.store.flow(&params.flow_id).await?);
    let (flow, tasks, active) = match queries::with_tasks(gateway, flow).await?.pop() {
        Some(entry) => (Some(entry.flow), entry.tasks, entry.task_summary.active),
        None => (None, Vec::new(), 0),
    };
    let reason = flow.as_ref().and_then(|flow| match active {
        _ if !was_open => Some(format!("The flow had already ended as {}.", flow.status)),
        _ if flow.is_terminal() => None,
        active => Some(format!("The cancel is recorded, but child tasks are still active ({active}); the flow ends when they do.")),
    });
    Ok(CancelledFlow { found: true, cancelled: reason.is_none(), reason, flow, tasks: Some(tasks) })
}

pub async fn cancel_task(
    gateway: &Gateway,
    caller: &Caller,
    CancelTask { task_id, reason }: CancelTask,
) -> Result<CancelledTask, Error> {
    check_lengths(MAX_NAME_BYTES, [("reason", reason.as_ref())])?;
    let visible = Visible::AllOf(caller.clone());
    let before = gateway.write(async move |gateway, tx| {
        let Some(task) = visible.task(tx.task(&task_id).await?) else { return Ok(None) };
        ask_to_stop(gateway, tx, &task, reason).await.map(|()| Some(task))
    });
    let Some(before) = before.await? else {
        return Ok(CancelledTask {
            found: false,
            cancelled: false,
            reason: Some("There is no such task.".to_owned()),
            task: None,
        });
    };
    once_stopped(gateway, std::slice::from_ref(&before)).await;
    let task = gateway.store.task(&before.task_id).await?.unwrap_or(before.clone());
    let reason = match task.status {
        TaskStatus::Cancelled if before.status.is_active() => None,
        status if status.is_active() => {
            Some("The cancel is recorded; the task ends when its work has stopped.".to_owned())
        }
        status => Some(format!("The task had already ended as {status}.")),
    };
    Ok(CancelledTask {
        found: true,
        cancelled: reason.is_none(),
        reason,
        task: Some(ListedTask::of(&task)),
    })
}

/// Stamps the intent and asks every active child to stop, in one commit.
pub async fn cancel_within(gateway: &Gateway, tx: &mut Tx, mut flow: Flow) -> TxResult<()> {
    if flow.request_cancel(tx.now) {
        changes::save_flow(gateway, tx, &flow);
    }
    if flow.is_cancelling() {
        changes::complete_cancel(gateway, tx, &mut flow).await?;
        for id in tx.active_children(&flow.flow_id, i64::MAX).await? {
            let child = tx.task(&id).await.or_else(|error| error.unless_refusal(None))?;
            let Some(child) = child else { continue };
            ask_to_stop(gateway, tx, &child, None).await?;
        }
    }
    Ok(())
}

pub async fn ask_to_stop(
    gateway: &Gateway,
    tx: &mut Tx,
    before: &Task,
    reason: Option<String>,
) -> TxResult<()> {
    if before.status.is_active() {
        let mut task = before.clone();
        task.backing.is_cancel_requested = true;
        task.progress_summary =
            reason.map(|reason| format!("Cancel requested: {reason}")).or(task.progress_summary);
        let (gateway, id) =
            (gateway.clone(), changes::save_task(gateway, tx, before, task).await?.task_id);
        gateway.relay(tx, || PeerMessage::StopTask(id.clone()));
        tx.after_commit(move || gateway.running_tasks.stop(&id));
    }
    Ok(())
}

/// Outside workers hear of a cancel at their next report, which no call can wait for.
async fn once_stopped(gateway: &Gateway, tasks: &[Task]) {
    let all_ended = async {
        for task in
            tasks.iter().filter(|task| task.status.is_active() && task.backing.host.is_some())
        {
            while gateway
                .store
                .task(&task.task_id)
                .await
                .is_ok_and(|task| task.is_some_and(|task| task.status.is_active()))
            {
                sleep(STOP_POLL).await;
            }
        }
    };
    _ = gateway.clock.timeout(STOP_TIME, all_ended).await;
}
