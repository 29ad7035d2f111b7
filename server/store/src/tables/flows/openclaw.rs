//! The flows and tasks in a SQLite file of OpenClaw's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use headway_model::flow::{Flow, Task};

use super::rows::{self, FLOW_COLUMNS, OLDER_FLOW_COLUMNS, TASK_COLUMNS};
use crate::column;
use crate::engine::fault::DbResult;
use crate::engine::row::Row;
use crate::engine::sqlite::Connection;
use crate::engine::statement::{Statement, arguments};

#[derive(Clone)]
pub struct OpenClawRecords {
    pub flows: Vec<Flow>,
    pub tasks: Vec<Task>,
    /// The ids in delivery rows that name no task.
    pub stray_deliveries: Vec<String>,
}

impl OpenClawRecords {
    /// The file, and those beside it that SQLite keeps for it.
    pub fn files(file: &Path) -> impl Iterator<Item = (PathBuf, &'static str)> {
        let with = move |suffix| {
            (
                PathBuf::from_iter([
                    [file.as_os_str(), std::ffi::OsStr::new(suffix)].join("".as_ref())
                ]),
                suffix,
            )
        };
        ["-wal", "-shm", "-journal", ""]
            .map(with)
            .into_iter()
            .filter(|(path, suffix)| suffix.is_empty() || path.exists())
    }
}

/// Reads a copy, since opening a database replays its log into it.
pub async fn read_openclaw(file: &Path) -> Result<OpenClawRecords> {
    let folder = tempfile::tempdir()?;
    for (source, suffix) in OpenClawRecords::files(file).filter(|(_, suffix)| *suffix != "-shm") {
        let mut copy = std::fs::File::create(folder.path().join(format!("copy{suffix}")))?;
        std::io::copy(&mut std::fs::File::open(source)?, &mut copy)?;
    }
    let read = |source: &mut Connection| {
        Ok((
            table(source, "flow_runs", &[FLOW_COLUMNS, OLDER_FLOW_COLUMNS])?,
            table(source, "task_runs", &[TASK_COLUMNS])?,
            table(source, "task_delivery_state", &["task_id, requester_origin_json"])?,
        ))
    };
    let (_, (flows, tasks, deliveries)) =
        Connection::open(&folder.path().join("copy"))?.aside(read).await?;
    ensure!(flows.is_some() || tasks.is_some(), "it has neither a flow_runs nor a task_runs table");

    let origin =
        |row: &Row| Ok((row.get(0)?, row.named("requester_origin_json").unwrap_or_default()));
    let mut origins = deliveries
        .iter()
        .flatten()
        .map(origin)
        .collect::<DbResult<HashMap<String, Option<String>>>>()?;
    let with_origin = |row: &Row| {
        let task = rows::task(row)?;
        let origin = origins
            .remove(&task.task_id)
            .flatten()
            .map(|origin| serde_json::from_str(&origin))
            .transpose();
        let origin = origin
            .with_context(|| format!("the delivery row of {} cannot be read", task.task_id))?;
        Ok(Task { requester_origin: origin.flatten(), ..task })
    };
    Ok(OpenClawRecords {
        flows: flows.iter().flatten().map(rows::flow).collect::<Result<_, _>>()?,
        tasks: tasks.iter().flatten().map(with_origin).collect::<Result<_>>()?,
        stray_deliveries: origins.into_keys().collect(),
    })
}

/// Its rows, with those of the `known` columns that it has; `None` if there is no such table.
fn table(
    source: &mut Connection,
    name: &'static str,
    known: &[&'static str],
) -> DbResult<Option<Vec<Row>>> {
    let names = Statement::new("SELECT lower(name) FROM pragma_table_info($1)", arguments![name]);
    let present: Vec<String> = column(source.rows(&names)?)?;
    let wanted: Vec<_> = known
        .iter()
        .flat_map(|list| list.split(", "))
        .filter(|known| present.iter().any(|name| name == known))
        .collect();
    if wanted.is_empty() {
        return Ok(None);
    }
    let columns: Vec<_> = wanted.iter().map(|name| format!("{name} AS {name}")).collect();
    source.rows(&Statement::new(format!("SELECT {} FROM {name}", columns.join(", ")), [])).map(Some)
}
