//! Tasks that are a run of one of the gateway's own agents.

use headway_model::chat::Body;
use headway_model::flow::{TaskReport, TaskStatus};
use headway_model::session::{RESULT_PREFIX, RunState, Session};
use headway_model::text::shorten;
use headway_model::wire::Error;
use headway_store::CheckedAddress;
use tokio::time::{Duration, sleep};
use tokio_util::sync::CancellationToken;

use super::{MAX_TEXT_BYTES, changes};
use crate::Gateway;
use crate::chat::Input;
use crate::sessions::{self, IfMissing, from_gateway};

/// Nothing wakes us for a turn that another gateway hosts.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// An answer is among a transcript's last few messages, if the run gave one.
const LAST_MESSAGES: i64 = 40;

/// A message that the gateway sends to one of its agents.
pub struct Errand {
    pub address: CheckedAddress,
    pub message_id: String,
    pub message: String,
    /// With it, the session starts anew under this name.
    pub fresh_label: Option<String>,
}

/// Sends the message, and follows it to its answer, through any subagents that the work is handed to.
pub async fn ask(
    gateway: &Gateway,
    task_id: &str,
    errand: Errand,
    stop: CancellationToken,
) -> Result<TaskReport, Error> {
    let Errand { address, message_id, message, fresh_label } = errand;
    let send = || {
        let (message_id, message, is_fresh) =
            (message_id.clone(), message.clone(), fresh_label.is_some());
        let if_missing = IfMissing::CreateElseRelabel(from_gateway(fresh_label.clone()));
        sessions::edit(gateway, address.clone(), if_missing, async move |session, tx| {
            if tx.note_request(session, &message_id).await?.is_some() {
                return Ok(());
            }
            if is_fresh && session.conversation().length > 0 {
                session.reset(tx.now);
            }
            Input::Message(message).apply(session, tx, &message_id).await
        })
    };
    when_there_is_room(gateway, &stop, send).await?;
    Ok(follow_to_end(gateway, task_id, &address, &message_id, stop).await)
}

/// A busy gateway is no failure of the work.
pub async fn when_there_is_room<T, Attempt: Future<Output = Result<T, Error>>>(
    gateway: &Gateway,
    stop: &CancellationToken,
    attempt: impl Fn() -> Attempt,
) -> Result<T, Error> {
    loop {
        match attempt().await {
            Err(error) if error.retryable && !stop.is_cancelled() => {
                gateway.clock.sleep(LOOK_AGAIN).await
            }
            outcome => return outcome,
        }
    }
}

/// Follows the message `message_id` until its run is over and its subagents have reported, stops
/// them when told to, and says how it ended.
pub async fn follow_to_end(
    gateway: &Gateway,
    task_id: &str,
    address: &CheckedAddress,
    message_id: &str,
    stop: CancellationToken,
) -> TaskReport {
    let (mut run_id, mut tool_calls, mut has_handed_off) = (message_id.to_owned(), 0, false);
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
                let run = session.run(run_id);
                let has_spawned = has_handed_off
                    || run.is_some_and(|it| it.has_spawned && it.state == RunState::Done);
                // The answer to the last result is the answer to the message.
                let mut later = session
                    .runs()
                    .iter()
                    .filter(|it| run.is_none_or(|run| it.started_at >= run.started_at));
                match later.rfind(|it| has_spawned && it.id.starts_with(RESULT_PREFIX)) {
                    _ if has_spawned && session.awaits_subagents() => {
                        has_handed_off = true;
                        if stop.is_cancelled()
                            && stop_session(gateway, address.clone()).await.is_ok()
                        {
                            return TaskReport::failure(
                                TaskStatus::Cancelled,
                                "Its subagents were stopped.",
                            );
                        }
                    }
                    None if has_handed_off => {
                        return TaskReport::failure(
                            TaskStatus::Failed,
                            "Its subagent ended with no result for it.",
                        );
                    }
                    last => {
                        if let Ok(report) =
                            ending(gateway, &session, last.map_or(run_id, |it| &it.id)).await
                        {
                            return report;
                        }
                    }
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
