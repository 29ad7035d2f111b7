//! Carrying an answer to whoever asked. It applies once, or is refused with what happened instead.

use std::time::Duration;

use headway_model::access::Scope;
use headway_model::chat::{Prompt, Resolution};
use headway_model::session::{ANSWER_TIME, OrderState, Session};
use headway_model::text::check_identifier;
use headway_model::wire::Error;
use headway_store::{CheckedAddress, ClosedRequest, GateKey};
use headway_system::clock;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::access::Caller;
use crate::events::Subject;
use crate::pipelines::Answer;
use crate::sessions::{self, IfMissing};
use crate::{Gateway, pipelines};

/// The agent's machine may report to another gateway, so the store is asked.
const LOOK_AGAIN: Duration = Duration::from_millis(15);

const MAX_ID_BYTES: usize = 1024;

#[derive(Clone)]
enum Sent {
    Applied,
    /// To a coding agent, as the order with this id.
    Ordered(String),
    TooLate,
}

pub async fn resolve(
    gateway: &Gateway,
    caller: &Caller,
    id: String,
    resolution: Resolution,
) -> Result<(), Error> {
    check_identifier("id", &id, MAX_ID_BYTES)?;
    let (askers, is_approval) =
        (super::askers(gateway, caller).await?, resolution.is_for_approval());
    let asker = askers.iter().find(|it| it.own_prompts().any(|it| is_meant(it, &id, &resolution)));
    let sent = match asker {
        Some(asker) => to_session(gateway, caller, asker, id.clone(), resolution).await?,
        None => to_gate(gateway, caller, id.clone(), resolution).await?,
    };
    match (sent, asker) {
        (Sent::Applied, _) => Ok(()),
        (Sent::Ordered(order), Some(asker)) => confirm(gateway, asker, order).await,
        _ => Err(too_late(gateway, caller, &id, is_approval).await?),
    }
}

/// Answering needs less scope than approving, so neither may stand in for the other.
fn is_meant(prompt: &Prompt, id: &str, resolution: &Resolution) -> bool {
    prompt.id == id && prompt.ask.is_approval() == resolution.is_for_approval() && !prompt.is_gate()
}

async fn to_session(
    gateway: &Gateway,
    caller: &Caller,
    asker: &Session,
    id: String,
    resolution: Resolution,
) -> Result<Sent, Error> {
    let (caller, if_missing) = (caller.clone(), IfMissing::Answer(Ok(Sent::TooLate)));
    let sent =
        sessions::edit(gateway, CheckedAddress::of(asker), if_missing, async move |session, tx| {
            let Some(prompt) =
                session.own_prompts().find(|it| is_meant(it, &id, &resolution)).cloned()
            else {
                return Ok(Sent::TooLate);
            };
            check_whole(&prompt, &resolution)?;
            let by = caller.answerer();
            if session.turn().is_some_and(|turn| turn.prompt.as_ref() == Some(&prompt)) {
                session.answer_turn(resolution, &by, tx.now);
                return Ok(Sent::Applied);
            }
            if resolution == Resolution::Skipped && session.dismiss(&id, tx.now) {
                session.note_answer(&prompt, &resolution, &by, tx.now);
                return Ok(Sent::Applied);
            }
            if prompt.can_answer {
                caller.require(Scope::Admin)?;
            }
            let order = Uuid::new_v4().to_string();
            session.order_answer(&order, &prompt, resolution, by, tx.now)?;
            // That is a message, which the transcript shows as waiting.
            Ok(if prompt.can_dismiss { Sent::Applied } else { Sent::Ordered(order) })
        });
    sent.await
}

/// A gate or an input outlives its session.
async fn to_gate(
    gateway: &Gateway,
    caller: &Caller,
    id: String,
    resolution: Resolution,
) -> Result<Sent, Error> {
    let caller = caller.clone();
    let sent = gateway.write(async move |gateway, tx| {
        let controller = pipelines::at_gate(gateway, tx, &GateKey::ApprovalId(id)).await?;
        let prompt = controller.as_ref().and_then(|it| it.checkpoint.gate(0));
        let prompt = prompt.filter(|it| it.ask.is_approval() == resolution.is_for_approval());
        let Some((controller, prompt)) = controller.zip(prompt) else { return Ok(Sent::TooLate) };
        // An input's answer reaches commands.
        caller.require(Scope::Admin)?;
        check_whole(&prompt, &resolution)?;
        let answer = match resolution {
            Resolution::Answered(words) => Answer::Words(words),
            Resolution::Skipped => Answer::Cancel,
            decided => Answer::Decision(decided == Resolution::ALLOWED),
        };
        controller.answer(&caller.answerer(), answer).await.map(|()| Sent::Applied)
    });
    sent.await
}

fn check_whole(prompt: &Prompt, resolution: &Resolution) -> Result<(), Error> {
    match *resolution {
        Resolution::ALLOWED | Resolution::Answered(_) if prompt.is_cut => Err(Error::invalid(
            "this request is too large to be shown whole, so it can only be refused from here",
        )),
        _ => Ok(()),
    }
}

/// Waits until the agent's machine has said how the order went, and else takes it back.
async fn confirm(gateway: &Gateway, asker: &Session, order: String) -> Result<(), Error> {
    let (address, deadline) =
        (CheckedAddress::of(asker), Instant::now() + clock::duration(ANSWER_TIME));
    let state = loop {
        sleep(LOOK_AGAIN).await;
        let session = gateway.store.session(&address).await?;
        match session.and_then(|session| session.order_state(&order).cloned()) {
            Some(OrderState::Waiting | OrderState::Fetched) if Instant::now() < deadline => {}
            Some(OrderState::Waiting) => {
                let if_missing = IfMissing::Answer(Ok(None));
                let withdrawn =
                    sessions::edit(gateway, address, if_missing, async move |session, _| {
                        let state = session.order_state(&order).cloned();
                        session.withdraw_order(&order);
                        Ok(state)
                    });
                break withdrawn.await?;
            }
            state => break state,
        }
    };
    Err(match state {
        Some(OrderState::Done) => return Ok(()),
        Some(OrderState::Failed(why)) => Error::invalid(format!("the answer was not taken: {why}")),
        Some(OrderState::Waiting) => {
            Error::temporary("the agent's machine does not answer, so the request stays as it was")
        }
        Some(OrderState::Fetched) | None => Error::temporary(
            "the answer went to the agent's machine, which has not said whether it was taken",
        ),
    })
}

async fn too_late(
    gateway: &Gateway,
    caller: &Caller,
    id: &str,
    is_approval: bool,
) -> Result<Error, Error> {
    let closed = gateway.store.closed_request(id).await?;
    let fate = closed.and_then(|ClosedRequest { session_key, parent_key, fate }| {
        caller.participates(&Subject { display_key: session_key, parent_key }).then_some(fate)
    });
    let kind = if is_approval { "approval" } else { "question" };
    Ok(Error::invalid(match fate {
        Some(fate) => format!("there is no open {kind} with that id any more. {fate}."),
        None => format!("there is no open {kind} {id:?}"),
    }))
}
