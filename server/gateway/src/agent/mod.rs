//! Hosts agents: gives each turn that the store starts to a driver, and records how it ended.

mod acp;
mod builtin;
mod context;
mod reply_stream;
pub mod tools;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use headway_model::session::{Ending, Outcome, TurnKind};
use headway_model::time::exact_duration;
use headway_model::wire::Error;
use headway_store::{CheckedAddress, until_stored};
use tokio::sync::mpsc;

use crate::Gateway;
use crate::runtime::live_turns::LiveTurn;
use crate::sessions::TurnWriter;

const DEADLINE_CHECK: Duration = Duration::from_secs(1);

pub async fn host(gateway: Gateway, mut starts: mpsc::UnboundedReceiver<Arc<LiveTurn>>) {
    let pool = Arc::<acp::Pool>::default();
    while let Some(turn) = starts.recv().await {
        let session = turn.opening.address.display_key();
        let span = tracing::info_span!(parent: None, "turn", session, run = turn.id);
        gateway.spawn(span, run_turn(gateway.clone(), pool.clone(), turn));
    }
}

/// A driver works through `writer` and returns the turn's ending; it is dropped when the turn is
/// stopped or runs out of time.
async fn drive(
    writer: &Arc<TurnWriter>,
    pool: Arc<acp::Pool>,
    turn: &Arc<LiveTurn>,
) -> Result<Ending, Error> {
    match writer.gateway.config.agent(writer.address.agent_id())?.acp {
        Some(_) => acp::take_turn(writer.clone(), pool, turn.clone()).await,
        None => builtin::take_turn(writer, turn).await,
    }
}

async fn run_turn(gateway: Gateway, pool: Arc<acp::Pool>, turn: Arc<LiveTurn>) {
    let writer =
        Arc::new(TurnWriter::new(gateway, CheckedAddress::of(&turn.opening), Some(turn.clone())));
    let mut session = turn.session.subscribe();
    let outcome = tokio::select! {
        biased;
        _ = session.wait_for(Option::is_none) => return,
        error = out_of_time(&writer) => Err(error),
        outcome = AssertUnwindSafe(drive(&writer, pool, &turn)).catch_unwind() => {
            outcome.unwrap_or_else(|_| Err(Error::invalid("The run crashed; the gateway's log has the cause.")))
        }
    };
    if let (Err(error), TurnKind::Status) = (&outcome, turn.kind) {
        tracing::warn!("a refresh of {} failed: {error}", writer.address.display_key());
    }
    let ending = outcome.unwrap_or_else(|error| Ending::silent(Outcome::Failed(error.message)));
    let unrecorded = std::mem::take(&mut *turn.unrecorded.lock());
    // Until the end is stored the session looks busy, so a database outage is waited out.
    _ = until_stored(|| {
        let (ending, unrecorded) = (ending.clone(), unrecorded.clone());
        writer.edit(move |session, now| session.end_turn(ending, unrecorded, now))
    })
    .await;
}

async fn out_of_time(writer: &TurnWriter) -> Error {
    // The deadline moves while a person is asked, so it is read again now and then.
    while !writer.time_left().is_zero() {
        writer.gateway.clock.sleep(writer.time_left().min(DEADLINE_CHECK)).await;
    }
    Error::invalid(format!(
        "The run took longer than {}, which is runs.maxTime.",
        exact_duration(writer.gateway.config.runs.max_time)
    ))
}
