//! A pipeline as its session shows it: a run, its request, and the card.

use headway_model::Millis;
use headway_model::chat::{Answerer, Prompt, Resolution};
use headway_model::session::{MAX_LABEL_BYTES, RunKind, RunState, Session, Source};
use headway_model::text::{one_line, shorten};
use headway_model::wire::methods::Origin;
use headway_store::{Checkpoint, Halt, Tx, TxError, TxResult};

use super::card;
use crate::Gateway;
use crate::sessions::{self, IfMissing};

const MAX_REASON_BYTES: usize = 500;
const MAX_OTHER_RUNS: usize = 8;

/// The gate that this write has closed.
pub type Answered = (Prompt, Resolution, Answerer);

pub async fn show(
    gateway: &Gateway,
    tx: &mut Tx,
    checkpoint: &Checkpoint,
    name: &str,
    answered: Option<Answered>,
) -> TxResult<()> {
    let (state, reason) = state_of(checkpoint);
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
    sessions::edit_within(gateway, tx, address, if_missing, async |session, tx| {
        // The card is written while the run is active, or it would hide how the run ended.
        session.mark_run(id, RunKind::Pipeline, RunState::Running, None, tx.now);
        if checkpoint.keeps_card {
            write_card(session, tx, checkpoint).await?;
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

pub fn state_of(checkpoint: &Checkpoint) -> (RunState, Option<&String>) {
    match &checkpoint.halt {
        None => (RunState::Running, None),
        Some(Halt::Gate(request, _)) => (RunState::Waiting, Some(&request.prompt)),
        Some(Halt::Input(request, _)) => (RunState::Waiting, Some(&request.prompt)),
        Some(Halt::Blocked(why)) => (RunState::Waiting, Some(why)),
        Some(Halt::Failed(why)) => (RunState::Failed, Some(why)),
        Some(Halt::Finished(_)) => (RunState::Done, None),
        Some(Halt::Cancelled) => (RunState::Stopped, None),
    }
}

/// Of runs at the same time, the card has the steps of the one that the row speaks of, and its note
/// tells of the others.
async fn write_card(session: &mut Session, tx: &mut Tx, own: &Checkpoint) -> TxResult<()> {
    let mut others = Vec::new();
    if let Some(run) = session.run(&own.flow_id) {
        let mut beside = Vec::from_iter(session.pipelines_beside(run));
        beside.sort_by_key(|other| rank(other.state));
        for other in beside.into_iter().take(MAX_OTHER_RUNS) {
            let checkpoint = tx
                .checkpoint_of(&other.id)
                .await
                .or_else(|it| TxError::from(it).unless_refusal(None))?;
            others.extend(checkpoint.filter(|it| it.keeps_card));
        }
    }
    let mut runs = Vec::from_iter([own].into_iter().chain(&others));
    runs.sort_by_key(|run| {
        let state = state_of(run).0;
        // Of those that go on the oldest stays in view, and of those that have ended, the last.
        let age =
            session.runs().iter().position(|it| it.id == run.flow_id).filter(|_| state.is_active());
        let is_outdone =
            !state.is_active() && run.flow_id != own.flow_id && state_of(own).0 != RunState::Done;
        (is_outdone, rank(state), age)
    });
    session.write_plan(&runs[0].flow_id, card::content(runs[0], &runs[1..])?, tx.now);
    Ok(())
}

fn rank(state: RunState) -> u8 {
    match state {
        RunState::Waiting => 0,
        RunState::Running => 1,
        RunState::Failed => 2,
        _ => 3,
    }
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
