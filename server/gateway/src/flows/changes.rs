//! The one way in which flows and tasks change: store, announce, and carry the change on, all in
//! the caller's transaction. A crash can therefore never leave a consequence undrawn.

use headway_model::flow::{
    DeliveryStatus, Flow, FlowStatus, SyncMode, Task, TaskReport, TaskStatus, Wait, Wake,
    WakeReason,
};
use headway_model::wire::Error;
use headway_model::wire::events::{FlowChanged, TaskChanged};
use headway_model::wire::methods::ListedTask;
use headway_store::{Tx, TxResult};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::notices;
use crate::Gateway;
use crate::events::{Announcement, Subject};

const CHILDREN_SAMPLED: i64 = 16;

pub fn new_id() -> String {
    Uuid::new_v4().to_string()
}

pub fn add_flow(gateway: &Gateway, tx: &mut Tx, flow: &Flow) {
    tx.add_flow(flow);
    announce_flow(gateway, tx, flow);
}

pub fn save_flow(gateway: &Gateway, tx: &mut Tx, flow: &Flow) {
    let wake_at = flow.armed_wait().and_then(|wait| wait.deadline());
    tx.update_flow(flow, wake_at);
    announce_flow(gateway, tx, flow);
    if flow.is_pipeline() && (flow.status == FlowStatus::Queued || flow.is_terminal()) {
        let gateway = gateway.clone();
        tx.after_commit(move || gateway.pipeline_timer.fire_by(0));
    }
    if let Some(wake_at) = wake_at {
        let gateway = gateway.clone();
        tx.after_commit(move || gateway.flow_timer.fire_by(wake_at));
    }
}

/// Adds the task, with its mirrored flow if it is due one.
pub fn add_task(gateway: &Gateway, tx: &mut Tx, mut task: Task) -> Task {
    if task.needs_mirror() {
        let mirror = Flow::mirror_of(new_id(), &task);
        add_flow(gateway, tx, &mirror);
        task.parent_flow_id = Some(mirror.flow_id);
    }
    tx.add_task(&task);
    announce_task(gateway, tx, &task);
    task
}

/// Adds a task that this gateway runs itself, and starts `work` once that has committed.
/// The work gets a token that tells it to stop, and has to report its own end.
pub fn host_task<Work: Future<Output = ()> + Send + 'static>(
    gateway: &Gateway,
    tx: &mut Tx,
    mut task: Task,
    work: impl FnOnce(Gateway, String, CancellationToken) -> Work + Send + 'static,
) -> Task {
    task.backing.host = Some(gateway.id);
    task.report(TaskReport::of(TaskStatus::Running), tx.now);
    let (task, gateway) = (add_task(gateway, tx, task), gateway.clone());
    let (id, place) = (task.task_id.clone(), gateway.running_tasks.take_place());
    tx.after_commit(move || {
        let work = work(gateway.clone(), id.clone(), gateway.running_tasks.add(&id));
        gateway.clone().spawn(tracing::info_span!(parent: None, "task", id), async move {
            work.await;
            gateway.running_tasks.remove(&id);
            drop(place);
        });
    });
    task
}

/// Applies `change` to the task, if there is one, and saves what it changed.
pub async fn edit_task(
    gateway: &Gateway,
    tx: &mut Tx,
    id: &str,
    change: impl FnOnce(&mut Task),
) -> TxResult<Option<Task>> {
    let Some(before) = tx.task(id).await? else { return Ok(None) };
    let mut task = before.clone();
    change(&mut task);
    save_task(gateway, tx, &before, task).await.map(Some)
}

/// Stores the report of a hosted task's own work, waiting out any outage of the database.
pub async fn settle_task(
    gateway: &Gateway,
    id: &str,
    report: TaskReport,
) -> Result<Option<Task>, Error> {
    let id = id.to_owned();
    gateway
        .write_until_stored(async move |gateway, tx| {
            let now = tx.now;
            edit_task(gateway, tx, &id, |task| _ = task.report(report, now)).await
        })
        .await
}

pub async fn save_task(
    gateway: &Gateway,
    tx: &mut Tx,
    before: &Task,
    mut task: Task,
) -> TxResult<Task> {
    if task == *before {
        return Ok(task);
    }
    if task.is_worth_a_notice(before) {
        notices::send(gateway, tx, &mut task).await?;
    } else if before.status.is_active()
        && !task.status.is_active()
        && task.delivery_status == DeliveryStatus::Pending
    {
        task.delivery_status = DeliveryStatus::NotApplicable;
    }
    // Read before the write, so that both reach SQLite's thread in one trip.
    let is_end = before.status.is_active() && !task.status.is_active();
    let flow = match task.parent_flow_id.as_deref().filter(|_| is_end || task.runtime.is_agent()) {
        Some(id) => tx.flow(id).await.or_else(|error| error.unless_refusal(None))?,
        None => None,
    };
    tx.update_task(&task);
    announce_task(gateway, tx, &task);
    let Some(mut flow) = flow else { return Ok(task) };
    if flow.sync_mode == SyncMode::TaskMirrored {
        if flow.follow(&task) {
            save_flow(gateway, tx, &flow);
        }
    } else if is_end {
        complete_cancel(gateway, tx, &mut flow).await?;
        wake_if_met(gateway, tx, &mut flow).await?;
    }
    Ok(task)
}

pub async fn complete_cancel(gateway: &Gateway, tx: &mut Tx, flow: &mut Flow) -> TxResult<()> {
    if flow.is_cancelling() {
        let has_active_child = !tx.active_children(&flow.flow_id, 1).await?.is_empty();
        if flow.complete_cancel(has_active_child, tx.now) {
            save_flow(gateway, tx, flow);
        }
    }
    Ok(())
}

/// Whether it woke.
pub async fn wake_if_met(gateway: &Gateway, tx: &mut Tx, flow: &mut Flow) -> TxResult<bool> {
    let Some(wait) = flow.armed_wait() else { return Ok(false) };
    let met = match &wait {
        Wait::Timer { .. } => None,
        Wait::Event { name, .. } => {
            let signal = tx.take_signal(&flow.flow_id, name).await?;
            signal.map(|payload| Wake {
                name: Some(name.clone()),
                payload,
                ..Wake::new(WakeReason::Event, tx.now)
            })
        }
        Wait::Tasks { task_ids, .. } => have_ended(tx, &flow.flow_id, task_ids)
            .await?
            .then(|| Wake::new(WakeReason::Tasks, tx.now)),
    };
    let woke = met.or_else(|| wait.due(tx.now)).is_some_and(|wake| flow.wake(wake));
    if woke {
        save_flow(gateway, tx, flow);
    }
    Ok(woke)
}

/// A few of the active children nearly always say no, so that the rest need not be read.
async fn have_ended(tx: &mut Tx, flow_id: &str, task_ids: &[String]) -> TxResult<bool> {
    if tx.active_children(flow_id, CHILDREN_SAMPLED).await?.iter().any(|id| task_ids.contains(id)) {
        return Ok(false);
    }
    let is_active = tx.child_states(flow_id, task_ids).await?;
    Ok(task_ids.iter().all(|id| is_active.get(id) == Some(&false)))
}

pub fn delete_flow(gateway: &Gateway, tx: &mut Tx, flow_id: String, owner_key: &str) {
    tx.delete_flow(&flow_id);
    gateway.announce_after(
        tx,
        Announcement::event(Some(Subject::owner(owner_key)), FlowChanged::Deleted { flow_id }),
    );
}

pub fn delete_task(gateway: &Gateway, tx: &mut Tx, task_id: String, owner_key: &str) {
    tx.delete_task(&task_id);
    gateway.announce_after(
        tx,
        Announcement::event(Some(Subject::owner(owner_key)), TaskChanged::Deleted { task_id }),
    );
}

fn announce_flow(gateway: &Gateway, tx: &mut Tx, flow: &Flow) {
    let change = FlowChanged::Upserted { flow: Box::new(flow.clone()) };
    gateway.announce_after(tx, Announcement::event(Some(Subject::owner(&flow.owner_key)), change));
}

fn announce_task(gateway: &Gateway, tx: &mut Tx, task: &Task) {
    let change = TaskChanged::Upserted { task: Box::new(ListedTask::of(task)) };
    gateway.announce_after(tx, Announcement::event(Some(Subject::owner(&task.owner_key)), change));
}
