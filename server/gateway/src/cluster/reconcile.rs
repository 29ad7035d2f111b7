//! Bringing what this process works on back in line with the store, after it may have missed a commit.

use headway_model::wire::Error;
use headway_store::{CheckedAddress, until_stored};

use crate::Gateway;
use crate::flows::sweep;

pub async fn run(gateway: Gateway) {
    _ = until_stored(|| attempt(&gateway)).await;
}

/// Reads again in a transaction, so that what it finds takes its place in the order of commits.
async fn attempt(gateway: &Gateway) -> Result<(), Error> {
    gateway.write(async |_, tx| Ok(tx.wait_for_others().await?)).await?;
    let stored_turns =
        gateway.store.sessions_with_turn().await?.into_iter().map(|session| session.address);
    let stored_tasks = gateway
        .store
        .gateway_tasks()
        .await?
        .into_iter()
        .filter(|task| task.backing.host == Some(gateway.id));
    let addresses: Vec<_> =
        stored_turns.chain(gateway.live_turns.addresses()).map(CheckedAddress::own).collect();
    let task_ids: Vec<_> =
        stored_tasks.map(|task| task.task_id).chain(gateway.running_tasks.ids()).collect();
    let reconciled = gateway.write(async |gateway, tx| {
        for address in addresses {
            let (gateway, session) = (gateway.clone(), tx.session(&address).await?);
            tx.after_commit(move || {
                session.map_or_else(
                    || gateway.live_turns.forget(&address),
                    |session| gateway.live_turns.observe(session, gateway.id),
                )
            });
        }
        let running = gateway.running_tasks.ids();
        for id in task_ids {
            if !running.contains(&id) {
                sweep::abandon(gateway, tx, &id).await?;
            } else if tx
                .task(&id)
                .await?
                .is_none_or(|task| !task.status.is_active() || task.backing.is_cancel_requested)
            {
                gateway.running_tasks.stop(&id);
            }
        }
        Ok(())
    });
    reconciled.await
}
