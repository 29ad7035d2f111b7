//! The sweep: ends what nothing backs any more, and deletes what has been kept long enough.

use std::time::Duration;

use headway_model::flow::{Task, WORKER_LEASE};
use headway_model::wire::Error;
use headway_model::wire::methods::{Swept, SweptFlows, SweptTasks};
use headway_store::{SweepRule, Tx, TxResult};

use super::changes;
use crate::Gateway;

const FIRST_SWEEP: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// Small enough that other writes never wait long behind a sweep.
const RECORDS_AT_ONCE: usize = 100;

pub async fn run(gateway: Gateway) {
    gateway.clock.sleep(FIRST_SWEEP).await;
    loop {
        // The store has logged the cause, and the next sweep finds the same work.
        _ = once(&gateway, true).await;
        gateway.clock.sleep(SWEEP_INTERVAL).await;
    }
}

/// Counts what is due, and deals with it if `applies`.
pub async fn once(gateway: &Gateway, applies: bool) -> Result<Swept, Error> {
    let count = async |rule| carry_out(gateway, rule, applies).await;
    let tasks = SweptTasks {
        // A worker cannot report to a gateway that is not running, so only a running one judges it.
        reconciled: if gateway.is_serving { count(SweepRule::LoseTasks).await? } else { 0 },
        recovered: 0,
        cleanup_stamped: count(SweepRule::StampCleanup).await?,
        pruned: count(SweepRule::DeleteTasks).await?,
    };
    let task_flows = SweptFlows {
        reconciled: count(SweepRule::CompleteCancels).await? + count(SweepRule::LoseFlows).await?,
        pruned: count(SweepRule::DeleteFlows).await?,
    };
    Ok(Swept { tasks, task_flows, sessions: Default::default() })
}

pub async fn renew_worker_leases(gateway: &Gateway) -> Result<(), Error> {
    gateway.write_plainly(|tx| tx.renew_worker_leases(tx.now + WORKER_LEASE)).await
}

async fn carry_out(gateway: &Gateway, rule: SweepRule, applies: bool) -> Result<usize, Error> {
    let due = gateway.store.due_for(rule, gateway.clock.now()).await?;
    if !applies {
        return Ok(due.len());
    }
    let mut count = 0;
    for ids in due.chunks(RECORDS_AT_ONCE).map(<[String]>::to_vec) {
        let done = gateway.write(async move |gateway, tx| {
            let mut done = 0;
            for (id, owner_key) in tx.still_due_for(rule, ids).await? {
                // A record that cannot be read is the audit's to report.
                done += deal_with(gateway, tx, rule, id, &owner_key)
                    .await
                    .map(|()| 1)
                    .or_else(|error| error.unless_refusal(0))?;
            }
            Ok(done)
        });
        count += done.await?;
    }
    Ok(count)
}

async fn deal_with(
    gateway: &Gateway,
    tx: &mut Tx,
    rule: SweepRule,
    id: String,
    owner_key: &str,
) -> TxResult<()> {
    match rule {
        SweepRule::LoseTasks => abandon(gateway, tx, &id).await?,
        SweepRule::StampCleanup => {
            _ = changes::edit_task(gateway, tx, &id, Task::stamp_cleanup).await?
        }
        SweepRule::DeleteTasks => changes::delete_task(gateway, tx, id, owner_key),
        SweepRule::DeleteFlows => changes::delete_flow(gateway, tx, id, owner_key),
        SweepRule::CompleteCancels | SweepRule::LoseFlows => {
            let Some(mut flow) = tx.flow(&id).await? else { return Ok(()) };
            changes::complete_cancel(gateway, tx, &mut flow).await?;
            if rule == SweepRule::LoseFlows && flow.lose_blocker(tx.now) {
                changes::save_flow(gateway, tx, &flow);
            }
        }
    }
    Ok(())
}

pub async fn abandon(gateway: &Gateway, tx: &mut Tx, id: &str) -> TxResult<()> {
    let now = tx.now;
    changes::edit_task(gateway, tx, id, |task| _ = task.abandon(now)).await.map(drop)
}
