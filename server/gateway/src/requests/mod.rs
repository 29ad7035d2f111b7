//! Open questions and approvals. Each belongs to a turn or a coding agent's job, and ends with it.

use headway_model::chat::{Prompt, Resolution};
use headway_model::session::Session;
use headway_model::text::{check_length, is_blank};
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::CheckedAddress;

use crate::Gateway;
use crate::access::Caller;
use crate::events::Subject;
use crate::sessions::{self, IfMissing};

const MAX_ANSWER_BYTES: usize = 16 << 10;

pub async fn list_questions(
    gateway: &Gateway,
    caller: &Caller,
    params: ListQuestions,
) -> Result<QuestionList, Error> {
    let open = list(gateway, caller, params.session_key, params.agent_id).await?;
    Ok(QuestionList {
        questions: open.into_iter().filter(|prompt| !prompt.ask.is_approval()).collect(),
    })
}

pub async fn list_approvals(
    gateway: &Gateway,
    caller: &Caller,
    params: ListApprovals,
) -> Result<ApprovalList, Error> {
    let open = list(gateway, caller, params.session_key, params.agent_id).await?;
    Ok(ApprovalList {
        approvals: open.into_iter().filter(|prompt| prompt.ask.is_approval()).collect(),
    })
}

pub async fn answer(
    gateway: &Gateway,
    caller: &Caller,
    params: AnswerQuestion,
) -> Result<Resolved, Error> {
    let answer = params.answer.unwrap_or_default();
    check_length("answer", &answer, MAX_ANSWER_BYTES)?;
    resolve(
        gateway,
        caller,
        params.id,
        if is_blank(&answer) { Resolution::Skipped } else { Resolution::Answered(answer) },
    )
    .await
}

pub async fn decide(
    gateway: &Gateway,
    caller: &Caller,
    params: ResolveApproval,
) -> Result<Resolved, Error> {
    resolve(gateway, caller, params.id, Resolution::Decided(params.decision)).await
}

async fn list(
    gateway: &Gateway,
    caller: &Caller,
    key: Option<String>,
    agent_id: Option<String>,
) -> Result<Vec<Prompt>, Error> {
    let mut prompts: Vec<Prompt> = match key {
        Some(key) => {
            let address = caller.address(gateway, &key, agent_id.as_deref()).await?;
            gateway
                .store
                .session(&address)
                .await?
                .iter()
                .flat_map(|session| session.prompts())
                .cloned()
                .collect()
        }
        None => {
            askers(gateway, caller).await?.iter().flat_map(Session::own_prompts).cloned().collect()
        }
    };
    prompts.sort_by_key(|prompt| prompt.created_at);
    Ok(prompts)
}

async fn resolve(
    gateway: &Gateway,
    caller: &Caller,
    id: String,
    resolution: Resolution,
) -> Result<Resolved, Error> {
    // Answering needs less scope than approving, so neither may stand in for the other.
    let is_approval = matches!(resolution, Resolution::Decided(_));
    let gone = Error::invalid(format!(
        "there is no open {} {id:?}",
        if is_approval { "approval" } else { "question" }
    ));
    let asked = move |session: &Session| {
        let is_meant =
            |prompt: &&Prompt| prompt.id == id && prompt.ask.is_approval() == is_approval;
        session.own_prompts().find(is_meant).cloned()
    };
    let asker = askers(gateway, caller)
        .await?
        .into_iter()
        .find(|it| asked(it).is_some())
        .ok_or_else(|| gone.clone())?;
    let if_missing = IfMissing::Answer(Err(gone.clone()));
    sessions::edit(gateway, CheckedAddress::of(&asker), if_missing, async move |session, tx| {
        match asked(session).ok_or(gone)? {
            Prompt { can_answer: true, .. } => session.resolve_prompt(resolution, tx.now),
            Prompt { id, .. }
                if resolution == Resolution::Skipped && session.dismiss(&id, tx.now) => {}
            _ => Err(Error::invalid("this can be answered only in its agent's terminal"))?,
        }
        Ok(Resolved { ok: true })
    })
    .await
}

async fn askers(gateway: &Gateway, caller: &Caller) -> Result<Vec<Session>, Error> {
    let mut sessions = gateway.store.sessions_that_ask().await?;
    sessions.retain(|session| caller.participates(&Subject::of(session)));
    Ok(sessions)
}
