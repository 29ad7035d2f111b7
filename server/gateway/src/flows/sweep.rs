//! The sweep: ends what nothing backs any more, and deletes what has been kept long enough.

use std::time::Duration;

use headway_model::flow::{Task, WORKER_LEASE};
use headway_model::wire::Error;
use headway_model::wire::methods::{Swept, SweptFlows, SweptTasks};
use headway_store::{Chore, Tx, TxResult};
use headway_system::clock;
use tokio::time::sleep;

use super::ledger;
use crate::Gateway;

const FIRST_SWEEP: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// Small enough that other writes never wait long behind a sweep.
const RECORDS_AT_ONCE: usize = 100;

pub async fn run(gateway: Gateway) {
    sleep(FIRST_SWEEP).await;
    loop {
        // The store has logged the cause, and the next sweep finds the same work.
        _ = sweep(&gateway, true).await;
        sleep(SWEEP_INTERVAL).await;
    }
}

/// Counts what is due, and deals with it if `applies`.
pub async fn sweep(gateway: &Gateway, applies: bool) -> Result<Swept, Error> {
    let count = async |chore| carry_out(gateway, chore, applies).await;
    let tasks = SweptTasks {
        // A worker cannot report to a gateway that is not running, so only a running one judges it.
        reconciled: if gateway.is_serving { count(Chore::LoseTasks).await? } else { 0 },
        recovered: 0,
        cleanup_stamped: count(Chore::StampCleanup).await?,
        pruned: count(Chore::DeleteTasks).await?,
    };
    let task_flows = SweptFlows {
        reconciled: count(Chore::CompleteCancels).await? + count(Chore::LoseFlows).await?,
        pruned: count(Chore::DeleteFlows).await?,
    };
    Ok(Swept { tasks, task_flows, sessions: Default::default() })
}

pub async fn renew_worker_leases(gateway: &Gateway) -> Result<(), Error> {
    gateway.write_plainly(|tx| tx.renew_worker_leases(tx.now + WORKER_LEASE)).await
}

async fn carry_out(gateway: &Gateway, chore: Chore, applies: bool) -> Result<usize, Error> {
    let due = gateway.store.due_for(chore, clock::now()).await?;
    if !applies {
        return Ok(due.len());
    }
    let mut count = 0;
    for ids in due.chunks(RECORDS_AT_ONCE).map(<[String]>::to_vec) {
        let done = gateway.write(move |gateway, tx| {
            Box::pin(async move {
                let mut done = 0;
                for (id, owner_key) in tx.still_due_for(chore, ids).await? {
                    // A record that cannot be read is the audit's to report.
                    done += deal_with(&gateway, tx, chore, id, &owner_key)
                        .await
                        .map(|()| 1)
                        .or_else(|error| error.unless_refusal(0))?;
                }
                Ok(done)
            })
        });
        count += done.await?;
    }
    Ok(count)
}

async fn deal_with(
    gateway: &Gateway,
    tx: &mut Tx,
    chore: Chore,
    id: String,
    owner_key: &str,
) -> TxResult<()> {
    match chore {
        Chore::LoseTasks => abandon(gateway, tx, &id).await?,
        Chore::StampCleanup => _ = ledger::edit_task(gateway, tx, &id, Task::stamp_cleanup).await?,
        Chore::DeleteTasks => ledger::delete_task(gateway, tx, id, owner_key),
        Chore::DeleteFlows => ledger::delete_flow(gateway, tx, id, owner_key),
        Chore::CompleteCancels | Chore::LoseFlows => {
            let Some(mut flow) = tx.flow(&id).await? else { return Ok(()) };
            ledger::complete_cancel(gateway, tx, &mut flow).await?;
            if chore == Chore::LoseFlows && flow.lose_blocker(tx.now) {
                ledger::save_flow(gateway, tx, &flow);
            }
        }
    }
    Ok(())
}

pub async fn abandon(gateway: &Gateway, tx: &mut Tx, id: &str) -> TxResult<()> {
    let now = tx.now;
    ledger::edit_task(gateway, tx, id, |task| _ = task.abandon(now)).await.map(drop)
}
