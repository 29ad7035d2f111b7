//! One prompt to a hosted agent, from the user's message to its end.

use std::pin::pin;
use std::time::Duration;

use agent_client_protocol::v1::schema::*;
use headway_model::chat::{Body, Request, Resolution, instructions};
use headway_model::session::{Ending, Outcome, TurnKind};
use headway_model::wire::Error;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::agent_process::{AgentProcess, Event};
use super::updates::Recorder;
use crate::runtime::live_turns::LiveTurn;
use crate::sessions::TurnWriter;

const START_TIME: Duration = Duration::from_secs(120);
const CANCEL_TIME: Duration = Duration::from_secs(5);
/// More than ever wait for a turn.
const RECENT_MESSAGES: i64 = 64;

/// The process comes back if it can take another turn.
pub async fn take(
    writer: &TurnWriter,
    turn: &LiveTurn,
    kept: Option<AgentProcess>,
    stop: &CancellationToken,
) -> (Result<Ending, Error>, Option<AgentProcess>) {
    let stopped = || Ok(Ending::silent(Outcome::Stopped));
    let (mut agent, text) = match stop.run_until_cancelled(prepare(writer, turn, kept)).await {
        Some(Ok(prepared)) => prepared,
        Some(Err(error)) => return (Err(error), None),
        None => return (stopped(), None),
    };
    agent.forget_events();
    let mut answer = pin!(futures::FutureExt::fuse(
        agent.send(PromptRequest::new(agent.session_id.clone(), vec![text.into()]))
    ));
    let outcome = stop.run_until_cancelled(converse(writer, turn, &mut agent, &mut answer)).await;
    let mut is_usable = true;
    if !futures::future::FusedFuture::is_terminated(&answer) {
        _ = agent.connection.send_notification(CancelNotification::new(agent.session_id.clone()));
        let wound_down = async {
            loop {
                tokio::select! {
                    _ = &mut answer => return,
                    Some(_) = agent.events.recv() => {}
                }
            }
        };
        is_usable = timeout(CANCEL_TIME, wound_down).await.is_ok();
    }
    (outcome.unwrap_or_else(stopped), Some(agent).filter(|agent| is_usable && agent.is_alive()))
}

async fn prepare(
    writer: &TurnWriter,
    turn: &LiveTurn,
    kept: Option<AgentProcess>,
) -> Result<(AgentProcess, String), Error> {
    let text = prompt(writer, turn).await?;
    let earlier = turn.opening.conversation().acp_session.as_deref();
    let settings = writer.gateway.config.get().agent(writer.address.agent_id())?;
    let is_current = |agent: &AgentProcess| {
        (&agent.settings.acp, &agent.settings.workspace) == (&settings.acp, &settings.workspace)
    };
    if let Some(agent) = kept.filter(|agent| {
        agent.is_alive() && Some(&*agent.session_id) == earlier && is_current(agent)
    }) {
        return Ok((agent, text));
    }
    let opened = timeout(START_TIME, AgentProcess::open(writer, settings, earlier)).await;
    let agent = opened
        .map_err(|_| Error::invalid("The agent did not open a session within 2 minutes."))??;
    let (id, has_forgotten) =
        (agent.session_id.clone(), earlier.is_some_and(|id| id != agent.session_id));
    let noted = writer.edit(move |session, now| {
        session.set_acp_session(id);
        if has_forgotten {
            session.post_notice(
                "The agent started afresh, without the messages above".to_owned(),
                now,
            );
        }
    });
    noted.await.map(|()| (agent, text))
}

/// The messages that this turn answers.
async fn prompt(writer: &TurnWriter, turn: &LiveTurn) -> Result<String, Error> {
    let session = &turn.opening;
    if turn.kind == TurnKind::Status {
        return Ok(instructions::refresh_while_idle(session.card()));
    }
    let end = session.conversation().length + 1;
    let messages = writer.gateway.store.messages(session, end - RECENT_MESSAGES..end).await?;
    let unanswered = messages.iter().filter(|message| {
        matches!(message.body, Body::User { .. })
            && message.run_id.as_ref().is_some_and(|id| session.is_in_flight(id))
    });
    Ok(unanswered.map(|message| message.body.text()).collect::<Vec<_>>().join("\n\n"))
}

async fn converse(
    writer: &TurnWriter,
    turn: &LiveTurn,
    agent: &mut AgentProcess,
    answer: &mut (impl Future<Output = Result<PromptResponse, Error>> + Unpin),
) -> Result<Ending, Error> {
    let mut recorder = Recorder::new(writer, turn);
    let response = loop {
        tokio::select! {
            biased;
            Some(event) = agent.events.recv() => match event {
                Event::Update(update) => recorder.take(update).await?,
                Event::Permission(request, choose) => {
                    let what = recorder.describe(&serde_json::json!(request), agent);
                    let is_allowed = tokio::select! {
                        is_allowed = is_allowed(writer, what) => is_allowed?,
                        response = &mut *answer => break response,
                    };
                    option(&request.options, is_allowed).map(|id| choose.send(id));
                }
            },
            response = &mut *answer => break response,
        }
    };
    while let Ok(Event::Update(update)) = agent.events.try_recv() {
        recorder.take(update).await?;
    }
    let outcome = match response?.stop_reason {
        StopReason::EndTurn => Outcome::Done,
        StopReason::Cancelled => Outcome::Stopped,
        StopReason::Refusal => Outcome::Failed("The agent refused to go on.".to_owned()),
        _ => Outcome::Failed(
            "The agent reached one of its own limits before it finished.".to_owned(),
        ),
    };
    Ok(Ending { outcome, reply: recorder.finish().await? })
}

/// Writing the card needs no approval. Nobody sees a status turn, so it may do nothing else.
async fn is_allowed(writer: &TurnWriter, what: Option<Request>) -> Result<bool, Error> {
    let Some(request) = what else { return Ok(true) };
    Ok(writer.kind() != TurnKind::Status && writer.ask(request).await? == Resolution::ALLOWED)
}

/// The ids are the agent's own, so the kind decides. One approval never stands for later ones
/// unless the agent offers nothing narrower.
fn option(options: &[PermissionOption], is_allowed: bool) -> Option<PermissionOptionId> {
    use PermissionOptionKind::*;
    let kinds = if is_allowed { [AllowOnce, AllowAlways] } else { [RejectOnce, RejectAlways] };
    kinds
        .iter()
        .find_map(|kind| options.iter().find(|option| option.kind == *kind))
        .map(|option| option.option_id.clone())
}
