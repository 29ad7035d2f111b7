//! Tasks that are a run of one of the gateway's own agents.

use headway_model::chat::Body;
use headway_model::flow::{TaskReport, TaskStatus};
use headway_model::session::{RunState, Session};
use headway_model::text::shorten;
use headway_model::wire::Error;
use headway_store::CheckedAddress;
use tokio::time::{Duration, sleep};
use tokio_util::sync::CancellationToken;

use super::{MAX_TEXT_BYTES, changes};
use crate::Gateway;
use crate::sessions::{self, IfMissing};

/// Nothing wakes us for a turn that another gateway hosts.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// An answer is among a transcript's last few messages, if the run gave one.
const LAST_MESSAGES: i64 = 40;

/// Follows the message `message_id` until its run is over, stops that run when told to, and says how it ended.
pub async fn follow_to_end(
    gateway: &Gateway,
    task_id: &str,
    address: &CheckedAddress,
    message_id: &str,
    stop: CancellationToken,
) -> TaskReport {
    let (mut run_id, mut tool_calls) = (message_id.to_owned(), 0);
    loop {
        let mut changes = gateway.live_turns.get(address).map(|turn| turn.session.subscribe());
        match gateway.store.session(address).await {
            Ok(None) => {
                return TaskReport::failure(TaskStatus::Cancelled, "Its session was deleted.");
            }
            Ok(Some(session)) if session.is_in_flight(message_id) => {
                // A message to a busy session joins the run that is active.
                run_id = session.turn().map_or(run_id, |turn| turn.id.clone());
                let count = session.run(&run_id).map_or(0, |run| run.tool_calls);
                if std::mem::replace(&mut tool_calls, count) != count {
                    _ = note_tool_calls(gateway, task_id.to_owned(), count).await;
                }
                if stop.is_cancelled() && run_id != message_id {
                    return TaskReport::failure(
                        TaskStatus::Cancelled,
                        "Its message had joined another run, which goes on.",
                    );
                }
                if stop.is_cancelled() && stop_session(gateway, address.clone()).await.is_ok() {
                    continue;
                }
            }
            Ok(Some(session)) => {
                let run_id = if session.run(message_id).is_some() { message_id } else { &run_id };
                if let Ok(report) = ending(gateway, &session, run_id).await {
                    return report;
                }
            }
            Err(_) => {}
        }
        tokio::select! {
            Some(Ok(())) = async { Some(changes.as_mut()?.changed().await) } => {}
            () = stop.cancelled(), if !stop.is_cancelled() => {}
            () = sleep(LOOK_AGAIN) => {}
        }
    }
}

async fn ending(gateway: &Gateway, session: &Session, run_id: &str) -> Result<TaskReport, Error> {
    let end = session.conversation().length + 1;
    let messages = gateway.store.messages(session, end - LAST_MESSAGES..end).await?;
    let own = messages.iter().rev().filter(|message| {
        message.run_id.as_deref() == Some(run_id) && matches!(message.body, Body::Assistant { .. })
    });
    let answer = own.map(|message| message.body.text()).find(|text| !text.is_empty());
    let run = session.run(run_id);
    let status = match run.map(|run| run.state) {
        Some(RunState::Done) => TaskStatus::Succeeded,
        Some(RunState::Stopped) => TaskStatus::Cancelled,
        Some(RunState::Failed) => TaskStatus::Failed,
        _ => TaskStatus::Lost,
    };
    let terminal_summary = answer.map(|answer| shorten(&answer, MAX_TEXT_BYTES));
    Ok(TaskReport {
        terminal_summary,
        error: run.and_then(|run| run.reason.clone()),
        ..TaskReport::of(status)
    })
}

async fn note_tool_calls(gateway: &Gateway, task_id: String, count: u32) -> Result<(), Error> {
    gateway
        .write(async move |gateway, tx| {
            let now = tx.now;
            let counted = changes::edit_task(gateway, tx, &task_id, |task| {
                if task.report(TaskReport::default(), now) {
                    task.tool_use_count = Some(count.into());
                }
            });
            counted.await.map(drop)
        })
        .await
}

async fn stop_session(gateway: &Gateway, address: CheckedAddress) -> Result<(), Error> {
    sessions::edit(gateway, address, IfMissing::Refuse, async |session, tx| {
        session.stop(tx);
        Ok(())
    })
    .await
}
