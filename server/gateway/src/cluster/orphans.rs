//! Ending the turns and tasks of gateways that are gone, so that nothing looks busy that is not.

use headway_model::session::{Ending, Outcome, Session};
use headway_model::wire::Error;
use headway_store::{CheckedAddress, Tx, TxResult};

use crate::Gateway;
use crate::events::PeerMessage;
use crate::flows::sweep;
use crate::sessions::{self, IfMissing};

pub async fn end(gateway: &Gateway) -> Result<(), Error> {
    // Members are read last: a gateway joins before it starts anything.
    let (sessions, tasks) =
        (gateway.store.sessions_with_turn().await?, gateway.store.gateway_tasks().await?);
    let members = gateway.store.member_ids().await?;
    let is_gone = move |host: Option<i64>| host.is_none_or(|host| !members.contains(&host));
    let sessions: Vec<_> = sessions
        .into_iter()
        .filter(|session| session.turn().is_some_and(|turn| is_gone(turn.host)))
        .collect();
    let tasks: Vec<_> = tasks.into_iter().filter(|task| is_gone(task.backing.host)).collect();
    if sessions.is_empty() && tasks.is_empty() {
        return Ok(());
    }
    let ended = gateway.write(async move |gateway, tx| {
        for orphan in sessions {
            interrupt(gateway, tx, &orphan).await?;
        }
        for task in tasks {
            gateway.relay(tx, || PeerMessage::StopTask(task.task_id.clone()));
            sweep::abandon(gateway, tx, &task.task_id).await?;
        }
        Ok(())
    });
    ended.await
}

/// Ends the turn that `orphan` had, unless the session has gone on since.
async fn interrupt(gateway: &Gateway, tx: &mut Tx, orphan: &Session) -> TxResult<()> {
    let address = CheckedAddress::of(orphan);
    sessions::edit_within(gateway, tx, &address, IfMissing::Answer(Ok(())), async |session, tx| {
        if session.turn().map(|turn| &turn.id) == orphan.turn().map(|turn| &turn.id) {
            let unrecorded = gateway.live_turns.unrecorded(session);
            session.end_turn(Ending::silent(Outcome::Interrupted), unrecorded, tx.now);
        }
        Ok(())
    })
    .await
}
