//! The open requests, kept current.

use std::collections::HashSet;

use headway_model::address::Address;
use headway_model::chat::Prompt;
use headway_model::wire::events::{ApprovalChanged, PromptAction, PromptChanged, QuestionChanged};
use headway_model::wire::methods::{ListApprovals, ListQuestions};
use leptos::prelude::*;

use super::{Connection, Query};
use crate::RequestLists;

/// Of one session, or of all. Nothing is read unless a row says that someone `is_asking`.
pub fn watch_requests(
    address: Option<&Address>,
    is_asking: Memo<bool>,
    preloaded: Option<RequestLists>,
) -> Memo<Vec<Prompt>> {
    let (connection, (questions, approvals)) = (expect_context::<Connection>(), preloaded.unzip());
    let params = address.map(ListQuestions::of).unwrap_or_default();
    let questions = Query::new(questions, move || is_asking.get().then(|| params.clone()));
    let params = address.map(ListApprovals::of).unwrap_or_default();
    let approvals = Query::new(approvals, move || is_asking.get().then(|| params.clone()));
    // A list can be older than an answer, and must not offer that prompt again.
    let resolved = RwSignal::new(HashSet::new());
    let note = move |PromptChanged { action, prompt }| {
        match action {
            PromptAction::Resolved => resolved.write().insert(prompt.id),
            // A coding agent's comes back when its machine is heard from again.
            PromptAction::Requested => resolved.write().remove(&prompt.id),
        };
    };
    connection.on(move |QuestionChanged(change)| {
        note(change);
        questions.read_again();
    });
    connection.on(move |ApprovalChanged(change)| {
        note(change);
        approvals.read_again();
    });
    let is_open = move |prompt: &Prompt| is_asking.get() && !resolved.read().contains(&prompt.id);
    Memo::new(move |_| {
        let approvals = approvals.value.get().into_iter().flat_map(|list| list.approvals);
        let questions = questions.value.get().into_iter().flat_map(|list| list.questions);
        approvals.chain(questions).filter(is_open).collect()
    })
}
