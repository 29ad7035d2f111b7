//! Open questions and approvals. Each belongs to a turn, a coding agent's job or a pipeline's run,
//! and ends with it.

mod resolve;

use headway_model::access::Scope;
use headway_model::chat::{Decision, Prompt, Resolution};
use headway_model::outside::MAX_AGENT_MESSAGE_BYTES;
use headway_model::session::Session;
use headway_model::text::{check_length, is_blank};
use headway_model::wire::Error;
use headway_model::wire::methods::*;

pub use self::resolve::resolve;
use crate::Gateway;
use crate::access::Caller;
use crate::events::Subject;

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
    let approvals = open.into_iter().filter(|it| it.ask.is_approval()).collect();
    Ok(ApprovalList { approvals })
}

pub async fn answer(
    gateway: &Gateway,
    caller: &Caller,
    params: AnswerQuestion,
) -> Result<Resolved, Error> {
    let answer = params.answer.unwrap_or_default();
    check_length("answer", &answer, MAX_ANSWER_BYTES)?;
    let answer = if is_blank(&answer) { Resolution::Skipped } else { Resolution::Answered(answer) };
    resolve(gateway, caller, params.id, answer).await.map(|()| Resolved { ok: true })
}

pub async fn decide(
    gateway: &Gateway,
    caller: &Caller,
    params: ResolveApproval,
) -> Result<Resolved, Error> {
    let message = params.message.filter(|message| !is_blank(message));
    check_length("message", message.as_deref().unwrap_or_default(), MAX_AGENT_MESSAGE_BYTES)?;
    let resolution = match (params.decision, message) {
        (Decision::Deny, Some(message)) => Resolution::DeniedWith(message),
        (decision, _) => Resolution::Decided(decision),
    };
    resolve(gateway, caller, params.id, resolution).await.map(|()| Resolved { ok: true })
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
    // A gate's detail is a step's output, which only an admin may read.
    let is_admin = caller.scope() == Some(Scope::Admin);
    for gate in prompts.iter_mut().filter(|it| it.is_gate() && is_admin) {
        let checkpoint = gateway.store.checkpoint_of(&gate.run_id).await?;
        match checkpoint.and_then(|it| it.gate(gate.created_at)).filter(|it| it.id == gate.id) {
            Some(whole) => *gate = whole,
            None => gate.can_answer = false,
        }
    }
    prompts.sort_by_key(|prompt| prompt.created_at);
    Ok(prompts)
}

async fn askers(gateway: &Gateway, caller: &Caller) -> Result<Vec<Session>, Error> {
    let mut sessions = gateway.store.sessions_that_ask().await?;
    sessions.retain(|session| caller.participates(&Subject::of(session)));
    Ok(sessions)
}
