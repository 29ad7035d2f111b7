//! Agents hosted over the Agent Client Protocol. A session keeps its agent's process between turns.

mod agent_process;
mod card_call;
mod request;
mod turn;
mod updates;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use headway_model::session::Ending;
use headway_model::wire::Error;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::agent_process::AgentProcess;
use crate::runtime::live_turns::LiveTurn;
use crate::sessions::TurnWriter;

const IDLE_TIME: Duration = Duration::from_secs(30 * 60);
const MAX_KEPT: usize = 32;

/// By session id. A turn holds its slot's lock, so the next waits until a stopped one has wound down.
#[derive(Default)]
pub struct Pool(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<AgentProcess>>>>>);

pub async fn take_turn(
    writer: Arc<TurnWriter>,
    pool: Arc<Pool>,
    turn: Arc<LiveTurn>,
) -> Result<Ending, Error> {
    // The agent has to be told of a stop, so the work outlives this future.
    let (stop, (ended, ending)) = (CancellationToken::new(), oneshot::channel());
    let _stops_when_dropped = stop.clone().drop_guard();
    writer.gateway.clone().spawn(tracing::info_span!("acp"), async move {
        let id = &turn.opening.session_id;
        let slot = pool.0.lock().entry(id.clone()).or_default().clone();
        let mut kept = slot.lock().await;
        let (outcome, agent) = turn::take(&writer, &turn, kept.take(), &stop).await;
        *kept = agent.filter(|_| !writer.address.is_subagent() && pool.0.lock().len() <= MAX_KEPT);
        let is_kept = kept.is_some();
        drop(kept);
        _ = ended.send(outcome);
        if is_kept {
            writer.gateway.clock.sleep(IDLE_TIME).await;
        }
        // Each later turn holds the slot for as long, so the last one ends the process.
        let mut slots = pool.0.lock();
        if Arc::strong_count(&slot) == 2 {
            slots.remove(id);
        }
        drop(slot);
    });
    ending.await.unwrap_or_else(|_| {
        Err(Error::invalid("The run crashed; the gateway's log has the cause."))
    })
}
