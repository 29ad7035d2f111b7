//! Starting tasks, under a flow or alone, and hearing from their workers.

use headway_model::access::Scope;
use headway_model::address::Address;
use headway_model::flow::*;
use headway_model::text::check_filled;
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::{CheckedAddress, RequestKey, Tx, TxResult};

use super::{
    MAX_NAME_BYTES, MAX_TEXT_BYTES, Visible, changes, check_lengths, commands, control,
    unknown_task,
};
use crate::Gateway;
use crate::access::Caller;

const MAX_CHILDREN: i64 = 10_000;

pub async fn run_task(
    gateway: &Gateway,
    caller: &Caller,
    RunTask(mut params): RunTask,
) -> Result<StartedTask, Error> {
    let flow_id = params
        .flow_id
        .clone()
        .ok_or_else(|| Error::invalid("invalid flows.runTask params: missing field `flowId`"))?;
    let owner = check(gateway, caller, &mut params).await?;
    let request = RequestKey::new::<RunTask>(&owner, params.idempotency_key.clone())?;
    gateway
        .write(async move |gateway, tx| {
            let earlier = first_task(tx, &request).await?;
            let flow_id =
                earlier.as_ref().and_then(|task| task.parent_flow_id.as_ref()).unwrap_or(&flow_id);
            let flow = Visible::Owner(owner.clone()).flow(tx.flow(flow_id).await?);
            let outcome = match (earlier, &flow) {
                (Some(task), _) => Ok(task),
                (None, None) => Err(Refusal::NotFound),
                (None, Some(flow)) => match control::check_control(
                    flow,
                    params.expected_revision.unwrap_or(flow.revision),
                ) {
                    Ok(()) => Ok(start(gateway, tx, &owner, Some(flow), params, &request).await?),
                    Err(refusal) => Err(refusal),
                },
            };
            let reason = outcome.as_ref().err().map(Refusal::to_string);
            Ok(StartedTask {
                found: flow.is_some(),
                created: outcome.is_ok(),
                reason,
                flow,
                task: outcome.ok(),
            })
        })
        .await
}

pub async fn create(
    gateway: &Gateway,
    caller: &Caller,
    CreateTask(mut params): CreateTask,
) -> Result<TaskRecord, Error> {
    if params.flow_id.is_some() || params.expected_revision.is_some() {
        return Err(Error::invalid(
            "invalid tasks.create params: flowId and expectedRevision belong to flows.runTask",
        ));
    }
    let owner = check(gateway, caller, &mut params).await?;
    let request = RequestKey::new::<CreateTask>(&owner, params.idempotency_key.clone())?;
    gateway
        .write(async move |gateway, tx| {
            let task = match first_task(tx, &request).await? {
                Some(task) => task,
                None => start(gateway, tx, &owner, None, params, &request).await?,
            };
            Ok(TaskRecord { task })
        })
        .await
}

pub async fn report(
    gateway: &Gateway,
    caller: &Caller,
    params: ReportTask,
) -> Result<ReportedTask, Error> {
    let ReportTask { task_id, status, progress_summary, terminal_summary, terminal_outcome, error } =
        params;
    let texts = [
        ("progressSummary", progress_summary.as_ref()),
        ("terminalSummary", terminal_summary.as_ref()),
        ("error", error.as_ref()),
    ];
    check_lengths(MAX_TEXT_BYTES, texts)?;
    let (visible, report) = (
        Visible::AllOf(caller.clone()),
        TaskReport { status, progress_summary, terminal_summary, terminal_outcome, error },
    );
    gateway
        .write(async move |gateway, tx| {
            let before =
                visible.task(tx.task(&task_id).await?).ok_or_else(|| unknown_task(&task_id))?;
            let mut task = before.clone();
            // Only the gateway knows how its own work ends.
            let is_allowed =
                task.backing.host.is_none() || status.is_none_or(TaskStatus::is_active);
            let applied = is_allowed && task.report(report, tx.now);
            let task = changes::save_task(gateway, tx, &before, task).await?;
            Ok(ReportedTask { applied, cancel_requested: task.backing.is_cancel_requested, task })
        })
        .await
}

/// A task that `owner` asks for. Its end is told if it is an agent's, or if anyone asked to be told.
pub fn requested_by(
    owner: &Address,
    runtime: Runtime,
    description: String,
    flow: Option<&Flow>,
    policy: Option<NotifyPolicy>,
    now: i64,
) -> Task {
    let origin = flow.and_then(|flow| flow.requester_origin.clone());
    let is_told = runtime.is_agent()
        || origin.is_some()
        || policy.is_some_and(|policy| policy != NotifyPolicy::Silent);
    let usual = if is_told {
        flow.map_or(NotifyPolicy::DoneOnly, |flow| flow.notify_policy)
    } else {
        NotifyPolicy::Silent
    };
    Task {
        delivery_status: if is_told {
            DeliveryStatus::Pending
        } else {
            DeliveryStatus::NotApplicable
        },
        notify_policy: policy.unwrap_or(usual),
        parent_flow_id: flow.map(|flow| flow.flow_id.clone()),
        requester_origin: origin,
        agent_id: Some(owner.agent_id().to_owned()),
        requester_agent_id: Some(owner.agent_id().to_owned()),
        last_event_at: Some(now),
        ..Task::new(changes::new_id(), runtime, owner.display_key(), description, now)
    }
}

/// Also makes the child's key canonical, which is the form that was checked.
async fn check(
    gateway: &Gateway,
    caller: &Caller,
    params: &mut NewTask,
) -> Result<CheckedAddress, Error> {
    let owner = caller.address(gateway, &params.session_key, None).await?;
    if let Some(key) = &mut params.child_session_key {
        *key = caller.address(gateway, key, None).await?.display_key();
    }
    check_filled("task", &params.task, MAX_TEXT_BYTES)?;
    let NewTask { label, run_id, source_id, parent_task_id, agent_id, .. } = &*params;
    let names = [
        ("label", label),
        ("runId", run_id),
        ("sourceId", source_id),
        ("parentTaskId", parent_task_id),
        ("agentId", agent_id),
    ];
    check_lengths(MAX_NAME_BYTES, names.map(|(field, text)| (field, text.as_ref())))?;
    params
        .timeout_ms
        .map(|limit| Error::check_range("timeoutMs", limit, 1..=i64::from(i32::MAX)))
        .transpose()?;
    if let Some(command) = &params.command {
        caller.require(Scope::Admin)?;
        commands::check(command)?;
    } else if params.timeout_ms.is_some() {
        return Err(Error::invalid(
            "timeoutMs needs command: only the gateway's own work can be timed out",
        ));
    }
    Ok(owner)
}

async fn first_task(tx: &mut Tx, request: &RequestKey) -> TxResult<Option<Task>> {
    match tx.first_call(request).await? {
        Some(first) => tx.task(&first.subject_id).await,
        None => Ok(None),
    }
}

async fn start(
    gateway: &Gateway,
    tx: &mut Tx,
    owner: &Address,
    flow: Option<&Flow>,
    params: NewTask,
    request: &RequestKey,
) -> TxResult<Task> {
    if let Some(flow) = flow
        && tx.count_children(&flow.flow_id).await? >= MAX_CHILDREN
    {
        Err(Error::invalid(format!("a flow can have at most {MAX_CHILDREN} tasks")))?;
    }
    let task = requested_by(owner, params.runtime, params.task, flow, params.notify_policy, tx.now);
    let mut task = Task {
        label: params.label,
        run_id: params.run_id,
        source_id: params.source_id,
        child_session_key: params.child_session_key,
        parent_task_id: params.parent_task_id,
        agent_id: params.agent_id.or(task.agent_id),
        ..task
    };
    tx.note_call(request, &task.task_id, false);
    if let Some(command) = params.command {
        return Ok(commands::start(gateway, tx, task, command, params.timeout_ms)?);
    }
    if params.status == Some(ActiveStatus::Running) {
        task.report(TaskReport::of(TaskStatus::Running), tx.now);
    }
    Ok(changes::add_task(gateway, tx, task))
}
