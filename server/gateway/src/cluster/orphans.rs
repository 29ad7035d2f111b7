//! Ending the turns and tasks of gateways that are gone, so that nothing looks busy that is not.

use headway_model::session::{Ending, Outcome};
use headway_model::wire::Error;

use crate::Gateway;
use crate::flows::sweep;
use crate::sessions::Edit;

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
    let ended = gateway.write(move |gateway, tx| {
        Box::pin(async move {
            for orphan in sessions {
                let is_same = |session: &Edit| {
                    session.turn().map(|turn| &turn.id) == orphan.turn().map(|turn| &turn.id)
                };
                if let Some(mut session) =
                    Edit::find(&gateway, tx, &orphan.address).await?.filter(is_same)
                {
                    session.end_turn(
                        Ending::silent(Outcome::Interrupted),
                        gateway.live_turns.take_unrecorded(&orphan.address),
                        tx.now,
                    );
                    session.save(tx).await?;
                }
            }
            for task in tasks {
                gateway.relay(tx, || crate::events::PeerMessage::StopTask(task.task_id.clone()));
                sweep::abandon(&gateway, tx, &task.task_id).await?;
            }
            Ok(())
        })
    });
    ended.await
}
