//! What a controller does to its flow: create it, move it on, and signal it.

use headway_model::flow::*;
use headway_model::text::{check_filled, check_identifier};
use headway_model::wire::methods::*;
use headway_model::wire::{Code, Error, json};
use headway_store::{RequestKey, Tx, TxResult};

use super::{MAX_NAME_BYTES, MAX_TEXT_BYTES, Visible, changes, check_lengths};
use crate::Gateway;
use crate::access::Caller;

const MAX_PENDING_SIGNALS: i64 = 1000;

pub async fn create(
    gateway: &Gateway,
    caller: &Caller,
    params: CreateFlow,
) -> Result<CreatedFlow, Error> {
    let owner = caller.address(gateway, &params.session_key, None).await?;
    let request = RequestKey::new::<CreateFlow>(&owner, params.idempotency_key)?;
    let current_step = params.current_step.flatten();
    check_identifier("controllerId", &params.controller_id, MAX_NAME_BYTES)?;
    check_filled("goal", &params.goal, MAX_TEXT_BYTES)?;
    check_value("stateJson", params.state_json.as_ref())?;
    let origin = params.requester_origin.as_ref().map(json::encode);
    check_lengths(
        MAX_NAME_BYTES,
        [("currentStep", current_step.as_ref()), ("requesterOrigin", origin.as_ref())],
    )?;
    if origin.is_some() && caller.sessions().is_some() {
        return Err(Error::new(
            Code::Forbidden,
            "a token that is limited to sessions cannot set requesterOrigin",
        ));
    }
    if params.controller_id == PIPELINE_CONTROLLER {
        return Err(Error::invalid(format!(
            "the controllerId {PIPELINE_CONTROLLER} is the gateway's own"
        )));
    }
    gateway
        .write(async move |gateway, tx| {
            if let Some(first) = tx.first_call(&request).await?
                && let Some(flow) = tx.flow(&first.subject_id).await?
            {
                return Ok(CreatedFlow { flow });
            }
            let flow = Flow {
                status: if params.status == Some(ActiveStatus::Running) {
                    FlowStatus::Running
                } else {
                    FlowStatus::Queued
                },
                notify_policy: params.notify_policy.unwrap_or(NotifyPolicy::DoneOnly),
                current_step,
                state_json: params.state_json,
                requester_origin: params.requester_origin,
                ..Flow::new(
                    changes::new_id(),
                    owner.display_key(),
                    Some(params.controller_id),
                    params.goal,
                    tx.now,
                )
            };
            changes::add_flow(gateway, tx, &flow);
            tx.note_call(&request, &flow.flow_id, false);
            Ok(CreatedFlow { flow })
        })
        .await
}

pub async fn set_waiting(
    gateway: &Gateway,
    caller: &Caller,
    params: SetFlowWaiting,
) -> Result<Transitioned, Error> {
    check_value("waitJson", params.wait_json.as_ref())?;
    params.wait_json.as_ref().map(Wait::parse).transpose()?;
    let transition = Transition::SetWaiting {
        wait_json: params.wait_json,
        blocker: blocker(params.blocked_task_id, params.blocked_summary)?,
    };
    let patch = Patch { current_step: params.current_step, state_json: params.state_json };
    apply(
        gateway,
        caller,
        (params.session_key, params.flow_id, params.expected_revision),
        transition,
        patch,
    )
    .await
}

pub async fn resume(
    gateway: &Gateway,
    caller: &Caller,
    params: ResumeFlow,
) -> Result<Transitioned, Error> {
    let transition =
        Transition::Resume { is_running: params.status == Some(ActiveStatus::Running) };
    let patch = Patch { current_step: params.current_step, state_json: params.state_json };
    apply(
        gateway,
        caller,
        (params.session_key, params.flow_id, params.expected_revision),
        transition,
        patch,
    )
    .await
}

pub async fn finish(
    gateway: &Gateway,
    caller: &Caller,
    params: FinishFlow,
) -> Result<Transitioned, Error> {
    let patch = Patch { current_step: None, state_json: params.state_json };
    apply(
        gateway,
        caller,
        (params.session_key, params.flow_id, params.expected_revision),
        Transition::Finish,
        patch,
    )
    .await
}

pub async fn fail(
    gateway: &Gateway,
    caller: &Caller,
    params: FailFlow,
) -> Result<Transitioned, Error> {
    let transition = Transition::Fail(blocker(params.blocked_task_id, params.blocked_summary)?);
    let patch = Patch { current_step: None, state_json: params.state_json };
    apply(
        gateway,
        caller,
        (params.session_key, params.flow_id, params.expected_revision),
        transition,
        patch,
    )
    .await
}

pub async fn request_cancel(
    gateway: &Gateway,
    caller: &Caller,
    params: RequestFlowCancel,
) -> Result<Transitioned, Error> {
    let target = (params.session_key, params.flow_id, params.expected_revision);
    apply(gateway, caller, target, Transition::RequestCancel, Patch::default()).await
}

pub async fn signal(
    gateway: &Gateway,
    caller: &Caller,
    params: SignalFlow,
) -> Result<Signalled, Error> {
    let owner = caller.address(gateway, &params.session_key, None).await?;
    let request = RequestKey::new::<SignalFlow>(&owner, params.idempotency_key)?;
    Wait::check_name("name", &params.name)?;
    check_value("payload", params.payload.as_ref())?;
    gateway
        .write(async move |gateway, tx| {
            if let Some(first) = tx.first_call(&request).await? {
                return Ok(Signalled {
                    accepted: true,
                    woke: first.has_woken,
                    flow: tx.flow(&first.subject_id).await?,
                });
            }
            let Some(mut flow) = Visible::Owner(owner).flow(tx.flow(&params.flow_id).await?) else {
                return Ok(Signalled { accepted: false, woke: false, flow: None });
            };
            let is_awaited =
                matches!(flow.armed_wait(), Some(Wait::Event { name, .. }) if name == params.name);
            let accepted = check_control(&flow, flow.revision).is_ok()
                && (is_awaited || tx.count_signals(&flow.flow_id).await? < MAX_PENDING_SIGNALS);
            let mut woke = false;
            if accepted {
                tx.add_signal(&flow.flow_id, &params.name, params.payload.as_ref());
                woke = is_awaited && changes::wake_if_met(gateway, tx, &mut flow).await?;
                tx.note_call(&request, &flow.flow_id, woke);
            }
            Ok(Signalled { accepted, woke, flow: Some(flow) })
        })
        .await
}

/// A pipeline's controller is the gateway: a writer who could move it could skip its gates.
pub(super) fn check_control(flow: &Flow, expected_revision: i64) -> Result<(), Refusal> {
    if flow.is_pipeline() {
        Err(Refusal::NotManaged)
    } else {
        flow.check_control(expected_revision)
    }
}

async fn apply(
    gateway: &Gateway,
    caller: &Caller,
    (session_key, flow_id, expected_revision): (String, String, i64),
    transition: Transition,
    patch: Patch,
) -> Result<Transitioned, Error> {
    let visible = Visible::of(gateway, caller, Some(&session_key)).await?;
    Error::check_range("expectedRevision", expected_revision, 0..=i64::MAX)?;
    check_value("stateJson", patch.state_json.as_ref())?;
    check_lengths(
        MAX_NAME_BYTES,
        [("currentStep", patch.current_step.as_ref().and_then(Option::as_ref))],
    )?;
    let refused =
        |code, current| Transitioned { applied: false, flow: None, code: Some(code), current };
    let outcome = gateway.write(async move |gateway, tx| {
        let Some(mut flow) = visible.flow(tx.flow(&flow_id).await?) else {
            return Ok(refused(Refusal::NotFound, None));
        };
        let applied = check_control(&flow, expected_revision)
            .and_then(|()| flow.apply(expected_revision, transition, patch, tx.now));
        if let Err(code) = applied {
            return Ok(refused(code, Some(flow)));
        }
        check_awaited_tasks(tx, &flow).await?;
        changes::save_flow(gateway, tx, &flow);
        if flow.armed_wait().is_some() {
            changes::wake_if_met(gateway, tx, &mut flow.clone()).await?;
        }
        Ok(Transitioned { applied: true, flow: Some(flow), code: None, current: None })
    });
    outcome.await.or_else(|error| {
        if error.retryable { Ok(refused(Refusal::PersistFailed, None)) } else { Err(error) }
    })
}

/// A wait for another's task would never be met.
async fn check_awaited_tasks(tx: &mut Tx, flow: &Flow) -> TxResult<()> {
    let Some(Wait::Tasks { task_ids, .. }) = flow.armed_wait() else { return Ok(()) };
    let children = tx.child_states(&flow.flow_id, &task_ids).await?;
    match task_ids.iter().find(|id| !children.contains_key(*id)) {
        Some(stranger) => Err(Error::invalid(format!(
            "waitJson.taskIds names {stranger:?}, which is no child of this flow"
        )))?,
        None => Ok(()),
    }
}

fn blocker(
    task_id: Option<Option<String>>,
    summary: Option<Option<String>>,
) -> Result<Blocker, Error> {
    check_lengths(MAX_NAME_BYTES, [("blockedTaskId", task_id.as_ref().and_then(Option::as_ref))])?;
    check_lengths(MAX_TEXT_BYTES, [("blockedSummary", summary.as_ref().and_then(Option::as_ref))])?;
    let filled =
        |text: Option<Option<String>>| text.map(|text| text.filter(|text| !text.trim().is_empty()));
    Ok(Blocker { task_id: filled(task_id), summary: filled(summary) })
}
