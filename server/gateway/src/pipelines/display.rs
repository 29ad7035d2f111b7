//! A pipeline as its session shows it: a run, and a card with one step for each of the workflow's.

use headway_model::Millis;
use headway_model::card::{Content, ItemStatus, PlanItem};
use headway_model::chat::{Answerer, Prompt, Resolution};
use headway_model::session::{MAX_LABEL_BYTES, RunKind, RunState, Source};
use headway_model::text::{one_line, shorten};
use headway_model::wire::methods::Origin;
use headway_pipeline_language::{Step, Workflow};
use headway_store::{Checkpoint, Halt, Mark, Tx, TxResult};

use crate::Gateway;
use crate::sessions::{self, IfMissing};

const MAX_REASON_BYTES: usize = 500;

/// The gate that this write has closed.
pub type Answered = (Prompt, Resolution, Answerer);

pub async fn show(
    gateway: &Gateway,
    tx: &mut Tx,
    checkpoint: &Checkpoint,
    name: &str,
    workflow: &Workflow,
    answered: Option<Answered>,
) -> TxResult<()> {
    let (state, reason) = match &checkpoint.halt {
        None => (RunState::Running, None),
        Some(Halt::Gate(request, _)) => (RunState::Waiting, Some(&request.prompt)),
        Some(Halt::Blocked(why)) => (RunState::Waiting, Some(why)),
        Some(Halt::Failed(why)) => (RunState::Failed, Some(why)),
        Some(Halt::Finished(_)) => (RunState::Done, None),
        Some(Halt::Cancelled) => (RunState::Stopped, None),
    };
    let marks = checkpoint.marks.as_deref().unwrap_or_default();
    let item = |(position, step): (usize, &Step)| {
        let status = match marks.get(position) {
            Some(Mark::Skipped) => ItemStatus::Skipped,
            Some(Mark::Failed) => ItemStatus::Failed,
            Some(Mark::Done) => ItemStatus::Completed,
            None if position == marks.len() => ItemStatus::InProgress,
            None => ItemStatus::Pending,
        };
        PlanItem { text: step.id.clone(), status }
    };
    let address = &checkpoint.session;
    let if_missing = match gateway.config.agent(address.agent_id()) {
        // Its agent has left the config since the run began.
        Err(_) => IfMissing::Answer(Ok(())),
        Ok(_) => IfMissing::Create(Origin {
            source: Source::Pipeline,
            label: address.name().starts_with("pipeline:").then(|| shorten(name, MAX_LABEL_BYTES)),
            folder: checkpoint.folder.to_str().map(str::to_owned),
        }),
    };
    let (id, reason) =
        (&checkpoint.flow_id, reason.map(|reason| shorten(&one_line(reason), MAX_REASON_BYTES)));
    let plan: Vec<_> = workflow.steps.iter().enumerate().map(item).collect();
    sessions::edit_within(gateway, tx, address, if_missing, async |session, tx| {
        // The card is written while the run is active, or it would hide how the run ended.
        session.mark_run(id, RunKind::Pipeline, RunState::Running, None, tx.now);
        if checkpoint.keeps_card {
            session.write_plan(id, Content::fitted(&plan, None), tx.now);
        }
        session.mark_run(id, RunKind::Pipeline, state, reason, tx.now);
        session.hold_gate(id, checkpoint.gate(tx.now));
        if let Some((prompt, resolution, by)) = answered {
            session.note_answer(&prompt, &resolution, &by, tx.now);
        }
        Ok(())
    })
    .await
}

/// Changes nothing else of the session, whose place in the lists stays.
pub async fn list_gate(
    gateway: &Gateway,
    tx: &mut Tx,
    checkpoint: &Checkpoint,
    since: Millis,
) -> TxResult<()> {
    let if_missing = IfMissing::Answer(Ok(()));
    let listed =
        sessions::edit_within(gateway, tx, &checkpoint.session, if_missing, async |session, _| {
            session.hold_gate(&checkpoint.flow_id, checkpoint.gate(since));
            Ok(())
        });
    listed.await
}
