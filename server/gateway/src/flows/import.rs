//! Takes over the flows and tasks in one of OpenClaw's files: all of them, or none.

use std::path::Path;

use anyhow::{Context, Result};
use headway_model::flow::{Backing, Task, WORKER_LEASE};
use headway_model::wire::{Error, json};
use headway_store::{OpenClawRecords, Tx, TxResult, read_openclaw};
use serde::Serialize;

use crate::Gateway;
use crate::events::PeerMessage;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    pub flows: usize,
    pub tasks: usize,
    /// Rows that were here already, identical.
    pub skipped: usize,
    pub warnings: Vec<String>,
}

pub async fn import(gateway: &Gateway, file: &Path, is_dry_run: bool) -> Result<Imported> {
    let records = read_openclaw(file).await?;
    Ok(gateway.write(async move |_, tx| add_missing(tx, records, is_dry_run).await).await?)
}

/// Marks a source as taken over, so that it is not read again.
pub fn retire(file: &Path) -> Result<()> {
    for (path, _) in OpenClawRecords::files(file) {
        std::fs::rename(&path, path.with_added_extension("migrated"))
            .with_context(|| format!("cannot rename {}", path.display()))?;
    }
    Ok(())
}

async fn add_missing(
    tx: &mut Tx,
    records: OpenClawRecords,
    is_dry_run: bool,
) -> TxResult<Imported> {
    let differs =
        |kind, id: &str| Error::invalid(format!("the {kind} {id} is here already, and differs"));
    let stray = |id| format!("skipped the delivery row of {id}, which names no task");
    let mut imported = Imported {
        warnings: records.stray_deliveries.iter().map(stray).collect(),
        ..Imported::default()
    };
    for flow in records.flows {
        match tx.flow(&flow.flow_id).await? {
            Some(known) if known == flow => imported.skipped += 1,
            Some(_) => Err(differs("flow", &flow.flow_id))?,
            None if is_dry_run => imported.flows += 1,
            None => {
                imported.flows += 1;
                tx.add_flow(&flow);
                // Its wait may be met already; the gateway's timer looks.
                tx.set_wake_at(&flow.flow_id, flow.armed_wait().map(|_| 0));
            }
        }
    }
    for task in records.tasks {
        match tx.task(&task.task_id).await? {
            Some(known) if Task { backing: task.backing, ..known.clone() } == task => {
                imported.skipped += 1
            }
            Some(_) => Err(differs("task", &task.task_id))?,
            None if is_dry_run => imported.tasks += 1,
            None => {
                imported.tasks += 1;
                let lease_end = task.status.is_active().then_some(tx.now + WORKER_LEASE);
                tx.add_task(&Task { backing: Backing { lease_end, ..Backing::default() }, ..task });
            }
        }
    }
    if !is_dry_run && imported.flows + imported.tasks > 0 {
        // A gateway may be running beside this command, and its readers have missed all of this.
        tx.relay(json::encode(&PeerMessage::Gap));
    }
    Ok(imported)
}
