//! Talking to a session's agent. These services only change the session; the agent follows the store.

pub mod refresh;

use headway_model::access::Scope;
use headway_model::address::Address;
use headway_model::chat::{Body, StopReason};
use headway_model::outside::KEPT_TOOL_CALLS;
use headway_model::session::{Ending, Outcome, Run, Session, TurnKind};
use headway_model::text::{check_identifier, check_length, is_blank};
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::{CheckedAddress, Tx, TxResult};
use uuid::Uuid;

use crate::Gateway;
use crate::access::Caller;
use crate::runs::MAX_RUN_ID_BYTES;
use crate::sessions::{self, Edit, IfMissing, from_gateway};

const USUAL_PAGE: i64 = 200;
const MAX_PAGE: i64 = 1000;

#[derive(Clone)]
pub enum Input {
    Message(String),
    Reset { keeps_card: bool },
}

pub async fn send(gateway: &Gateway, caller: &Caller, params: SendChat) -> Result<ChatSent, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let run_id = params.idempotency_key;
    check_identifier("idempotencyKey", &run_id, MAX_RUN_ID_BYTES)?;
    let input = Input::parse(params.message)?;
    if matches!(input, Input::Reset { .. }) {
        caller.require(Scope::Admin)?;
    }
    let caller = caller.clone();
    sessions::edit(
        gateway,
        address,
        IfMissing::Create(from_gateway(None)),
        async move |session, tx| {
            let status = match tx.note_request(session, &run_id).await? {
                Some(_) if session.is_in_flight(&run_id) => SendStatus::InFlight,
                Some(_) => SendStatus::Ok,
                None => {
                    match input {
                        Input::Message(text) if session.can_message_agent() => {
                            caller.require(Scope::Admin)?;
                            session.order_message(&run_id, text, caller.answerer(), tx.now)?
                        }
                        input => input.apply(session, tx, &run_id).await?,
                    }
                    SendStatus::Started
                }
            };
            Ok(ChatSent { run_id, status })
        },
    )
    .await
}

pub async fn history(
    gateway: &Gateway,
    caller: &Caller,
    params: GetChatHistory,
) -> Result<ChatHistory, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let limit = Error::check_range("limit", params.limit.unwrap_or(USUAL_PAGE), 1..=MAX_PAGE)?;
    let before = Error::check_range("before", params.before.unwrap_or(i64::MAX), 1..=i64::MAX)?;
    let session_key = address.display_key();
    let Some(session) = gateway.store.session(&address).await? else {
        return Ok(ChatHistory {
            session_key,
            session_id: None,
            messages: Vec::new(),
            has_more: false,
            total_messages: 0,
        });
    };
    let conversation = session.conversation();
    let end = before.min(conversation.length + 1);
    let (mut messages, has_more) = gateway.store.messages_before(&session, end, limit).await?;
    messages.reverse();
    if params.before.is_none() {
        messages.extend(session.waiting_messages());
    }
    let dropped = session.outside().map_or(0, |it| (it.tool_calls - KEPT_TOOL_CALLS).max(0));
    let total_messages = conversation.length - dropped + session.waiting_messages().count() as i64;
    Ok(ChatHistory {
        session_key,
        session_id: Some(session.session_id.clone()),
        messages,
        has_more,
        total_messages,
    })
}

pub async fn abort(
    gateway: &Gateway,
    caller: &Caller,
    params: AbortChat,
) -> Result<ChatAborted, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let nothing = || ChatAborted { ok: true, aborted: false, run_ids: Vec::new() };
    let caller = caller.clone();
    sessions::edit(gateway, address, IfMissing::Answer(Ok(nothing())), async move |session, tx| {
        let is_meant = |job: &Run| params.run_id.as_ref().is_none_or(|id| *id == job.id);
        if session.turn().is_none() && session.stoppable_job().is_some_and(is_meant) {
            caller.require(Scope::Admin)?;
            let job_id = session.order_stop(&Uuid::new_v4().to_string(), caller.answerer(), tx.now);
            return Ok(ChatAborted { ok: true, aborted: true, run_ids: Vec::from_iter(job_id) });
        }
        if params.run_id.is_some_and(|id| !session.is_in_flight(&id)) {
            return Ok(nothing());
        }
        let reply = session.turn().filter(|turn| turn.kind == TurnKind::Reply);
        let run_ids = Vec::from_iter(reply.map(|turn| turn.id.clone()));
        let aborted = !run_ids.is_empty() || !session.conversation().subagents.is_empty();
        session.stop(tx);
        Ok(ChatAborted { ok: true, aborted, run_ids })
    })
    .await
}

pub async fn list_agents(gateway: &Gateway, _: &Caller, _: ListAgents) -> Result<AgentList, Error> {
    let agents = gateway.config.agents.iter().map(|(id, agent)| AgentInfo {
        id: id.clone(),
        acp: agent.acp.is_some().then_some(true),
        model: agent.model.as_ref().map(ToString::to_string),
        utility_model: agent.utility_model.as_ref().map(ToString::to_string),
        workspace: agent.workspace.as_ref().map(|path| path.display().to_string()),
    });
    Ok(AgentList {
        agents: agents.collect(),
        default_id: gateway.config.default_agent().map(str::to_owned),
    })
}

/// Whether the session has an agent here that could take a turn.
pub fn check_has_agent(gateway: &Gateway, session: &Session) -> Result<(), Error> {
    if session.outside().is_some_and(|it| it.identity.client.is_some())
        && session.source.is_outside()
    {
        return Err(Error::invalid(
            "This agent runs outside the gateway, and takes no message now: it has ended, is connected to be watched only, or is idle and cannot be woken.",
        ));
    }
    if session.source.is_outside() {
        return Err(Error::invalid(
            "This session is driven from outside the gateway, so there is no agent here to ask.",
        ));
    }
    let id = session.address.agent_id();
    if gateway.config.agent(id)?.acp.is_some() {
        Ok(())
    } else {
        gateway.config.model_of(id).map(drop)
    }
}

/// Starts `task` in a new subagent session of `parent`, and returns its address and run id.
pub async fn spawn(
    parent: &Edit,
    tx: &mut Tx,
    agent_id: &str,
    label: Option<String>,
    task: String,
) -> TxResult<(CheckedAddress, String)> {
    let run_id = Uuid::new_v4().to_string();
    let address = CheckedAddress::own(Address::named(agent_id, &format!("subagent:{run_id}")));
    let if_missing = IfMissing::Create(from_gateway(label));
    sessions::edit_within(&parent.gateway, tx, &address, if_missing, async |child, tx| {
        child.parent = Some(parent.address.clone());
        Input::Message(task).apply(child, tx, &run_id).await
    })
    .await?;
    Ok((address, run_id))
}

impl Input {
    pub fn parse(message: String) -> Result<Self, Error> {
        check_length("message", &message, MAX_MESSAGE_BYTES)?;
        match message
            .split_whitespace()
            .take(3)
            .map(str::to_lowercase)
            .collect::<Vec<_>>()
            .as_slice()
        {
            _ if is_blank(&message) => Err(Error::invalid("message must not be empty")),
            [command] if command == "/reset" => Ok(Self::Reset { keeps_card: false }),
            [command, mode] if command == "/reset" && mode == "soft" => {
                Ok(Self::Reset { keeps_card: true })
            }
            [command, ..] if command == "/reset" => {
                Err(Error::invalid("send /reset or /reset soft alone, and your message after it"))
            }
            _ => Ok(Self::Message(message)),
        }
    }

    pub async fn apply(self, session: &mut Edit, tx: &mut Tx, run_id: &str) -> TxResult<()> {
        match self {
            Self::Message(text) => {
                check_has_agent(&session.gateway, session)?;
                session.send(run_id, Body::user(text), tx.now)?;
                session.check_room(tx).await?;
            }
            Self::Reset { keeps_card } => {
                if keeps_card {
                    session.reset_conversation(tx.now)
                } else {
                    session.reset(tx.now)
                }
                // A client waits for the end of every message that it sends.
                let reply =
                    Body::assistant("Session reset.".to_owned(), Vec::new(), StopReason::Stop);
                session
                    .answer_at_once(run_id, Ending { outcome: Outcome::Done, reply: Some(reply) });
            }
        }
        Ok(())
    }
}
