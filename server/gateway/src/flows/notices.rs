//! Telling a task's requester what became of it.

use headway_model::address::Address;
use headway_model::channel::Destination;
use headway_model::chat::policy::for_a_chat;
use headway_model::flow::{DeliveryStatus, NotifyPolicy, SPAWN_KIND, Task, TerminalOutcome};
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::{CheckedAddress, Receipt, Tx, TxResult};
use serde_json::Value;

use super::{Visible, changes, unknown_task};
use crate::Gateway;
use crate::access::Caller;
use crate::outbound::outbox;
use crate::sessions::{self, IfMissing, from_gateway};

const MAX_AT_ONCE: i64 = 10;

/// Sends the task's notice. That of an ended task settles its `deliveryStatus`.
pub(super) async fn send(gateway: &Gateway, tx: &mut Tx, task: &mut Task) -> TxResult<()> {
    // A subagent's result reaches its parent as a message of its own.
    let is_told_already = task.task_kind.as_deref() == Some(SPAWN_KIND) && !task.status.is_active();
    let has_arrived = is_told_already || post_to_session(gateway, tx, task).await?;
    let is_end = !task.status.is_active();
    let origin = task.requester_origin.as_ref().and_then(|origin| origin.chat());
    let status = match origin {
        Some(Ok(chat)) => {
            let receipt = is_end.then(|| Receipt::Task(task.task_id.clone()));
            let is_posted = outbox::post(
                gateway,
                tx,
                Destination::Chat(chat),
                for_a_chat(&task.notice()).trim_end_matches(':'),
                Value::Null,
                receipt,
            )
            .await?;
            if is_posted { DeliveryStatus::Pending } else { DeliveryStatus::Failed }
        }
        Some(Err(_)) => DeliveryStatus::Failed,
        None if has_arrived => DeliveryStatus::Delivered,
        None => DeliveryStatus::ParentMissing,
    };
    if is_end {
        task.delivery_status = status;
    }
    Ok(())
}

/// Records what became of the notice that went to a task's chat.
pub async fn settle(
    gateway: &Gateway,
    tx: &mut Tx,
    task_id: &str,
    has_arrived: bool,
) -> TxResult<()> {
    let status = if has_arrived { DeliveryStatus::Delivered } else { DeliveryStatus::Failed };
    changes::edit_task(gateway, tx, task_id, |task| task.delivery_status = status).await.map(drop)
}

pub async fn set_policy(
    gateway: &Gateway,
    caller: &Caller,
    params: SetTaskNotify,
) -> Result<TaskRecord, Error> {
    let visible = Visible::AllOf(caller.clone());
    gateway
        .write(async move |gateway, tx| {
            let before = visible
                .task(tx.task(&params.task_id).await?)
                .ok_or_else(|| unknown_task(&params.task_id))?;
            let mut task = Task { notify_policy: params.notify_policy, ..before.clone() };
            if task.status.is_active()
                && task.notify_policy != NotifyPolicy::Silent
                && !task.requester_session_key.is_empty()
            {
                task.delivery_status = DeliveryStatus::Pending;
            }
            Ok(TaskRecord { task: changes::save_task(gateway, tx, &before, task).await? })
        })
        .await
}

pub async fn retry(
    gateway: &Gateway,
    caller: &Caller,
    params: RetryDeliveries,
) -> Result<DeliveryResults, Error> {
    resolve_all(gateway, caller, params.task_ids, true).await
}

pub async fn dismiss(
    gateway: &Gateway,
    caller: &Caller,
    params: DismissDeliveries,
) -> Result<DeliveryResults, Error> {
    resolve_all(gateway, caller, params.task_ids, false).await
}

async fn resolve_all(
    gateway: &Gateway,
    caller: &Caller,
    ids: Vec<String>,
    is_retry: bool,
) -> Result<DeliveryResults, Error> {
    Error::check_range("the length of taskIds", ids.len() as i64, 1..=MAX_AT_ONCE)?;
    let visible = Visible::AllOf(caller.clone());
    gateway
        .write(async move |gateway, tx| {
            let mut results = Vec::new();
            for task_id in ids {
                let reason = match visible.task(tx.task(&task_id).await?) {
                    None => Some("There is no such task."),
                    Some(task) if !task.has_blocked_delivery() => {
                        Some("Its delivery is not blocked.")
                    }
                    Some(task) => resolve(gateway, tx, &task, is_retry).await?,
                };
                results.push(DeliveryResult {
                    task_id,
                    ok: reason.is_none(),
                    reason: reason.map(str::to_owned),
                });
            }
            Ok(DeliveryResults { results })
        })
        .await
}

/// Returns why it could not be done.
async fn resolve(
    gateway: &Gateway,
    tx: &mut Tx,
    before: &Task,
    is_retry: bool,
) -> TxResult<Option<&'static str>> {
    let mut task = Task { delivery_status: DeliveryStatus::Dismissed, ..before.clone() };
    if is_retry {
        task.terminal_outcome = task.terminal_outcome.map(|_| TerminalOutcome::Succeeded);
        send(gateway, tx, &mut task).await?;
        if task.delivery_status == DeliveryStatus::ParentMissing {
            return Ok(Some("The requester's session does not exist."));
        }
    }
    changes::save_task(gateway, tx, before, task).await.map(|_| None)
}

/// False if there is no such session. An agent's main session is there for the asking.
async fn post_to_session(gateway: &Gateway, tx: &mut Tx, task: &Task) -> TxResult<bool> {
    let Ok(address) = Address::parse(&task.requester_session_key, None, None) else {
        return Ok(false);
    };
    let if_missing = match address.is_main() && gateway.config.agent(address.agent_id()).is_ok() {
        true => IfMissing::Create(from_gateway(None)),
        false => IfMissing::Answer(Ok(false)),
    };
    sessions::edit_within(
        gateway,
        tx,
        &CheckedAddress::own(address),
        if_missing,
        async |session, tx| {
            session.post_notice(task.notice(), tx.now);
            Ok(true)
        },
    )
    .await
}
