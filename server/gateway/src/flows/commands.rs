//! Tasks that are a command, which the gateway runs itself.

use headway_model::Millis;
use headway_model::flow::{Task, TaskReport, TaskStatus};
use headway_model::text::check_filled;
use headway_model::wire::Error;
use headway_store::Tx;

use super::{MAX_TEXT_BYTES, changes};
use crate::Gateway;
use crate::runtime::process::{self, Ending, Finished, RunOptions};

const MAX_RESULT_BYTES: usize = 16 << 10;

pub(super) fn check(command: &[String]) -> Result<(), Error> {
    check_filled("command", &command.concat(), MAX_TEXT_BYTES)
}

pub(super) fn start(
    gateway: &Gateway,
    tx: &mut Tx,
    task: Task,
    argv: Vec<String>,
    timeout: Option<Millis>,
) -> Result<Task, Error> {
    gateway.running_tasks.check_room()?;
    Ok(changes::host_task(gateway, tx, task, async move |gateway, task_id, stop| {
        let mut command = process::command(&gateway.config, &argv[0]);
        let options = RunOptions {
            timeout,
            max_stdout_bytes: MAX_RESULT_BYTES,
            stop,
            ..RunOptions::default()
        };
        let report = match process::run(
            &gateway.clock,
            command.args(&argv[1..]).env("HEADWAY_TASK_ID", &task_id),
            options,
        )
        .await
        {
            Ok(finished) => report(&finished),
            Err(error) => {
                TaskReport::failure(TaskStatus::Failed, format!("Cannot run {}: {error}", argv[0]))
            }
        };
        _ = changes::settle_task(&gateway, &task_id, report).await;
    }))
}

/// How a task ended whose work was this process.
fn report(finished: &Finished) -> TaskReport {
    let said = Some(finished.stdout.trim()).filter(|said| !said.is_empty());
    let terminal_summary = said.map(|said| headway_model::text::shorten(said, MAX_RESULT_BYTES));
    TaskReport {
        terminal_summary,
        error: finished.failure(),
        ..TaskReport::of(status(finished.ending))
    }
}

pub fn status(ending: Ending) -> TaskStatus {
    match ending {
        ending if ending.is_success() => TaskStatus::Succeeded,
        Ending::TimedOut(_) => TaskStatus::TimedOut,
        Ending::Stopped => TaskStatus::Cancelled,
        Ending::Exited(_) | Ending::Overflowed(_) => TaskStatus::Failed,
    }
}
