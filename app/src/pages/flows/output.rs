//! What an opened step shows: its command, its attempts with their errors, and its output.

use headway_model::session::ProgressState;
use headway_model::time::duration_words;
use headway_model::wire::methods::{
    GetPipelineOutput, PipelineAttempt, PipelineOutput, PipelineStep, PipelineStepKind as Kind,
    PipelineStepState as State, PipelineSteps,
};
use leptos::prelude::*;

use super::items::LoopItems;
use crate::components::{LocalTime, ReadFailure, badge};
use crate::live::Query;

/// It is read when it appears, and again when `step` changes.
#[component]
pub fn StepOutput(
    run: RwSignal<Option<PipelineSteps>>,
    step: Memo<Option<PipelineStep>>,
) -> AnyView {
    let query = Query::new(None, move || {
        let step = step.get()?.path;
        let flow_id = run.read_untracked().as_ref()?.flow_id.clone();
        Some(GetPipelineOutput { flow_id, step })
    });
    let is_loop = step.read_untracked().as_ref().is_some_and(|step| step.kind == Kind::Loop);
    let shown = move || Some(contents(query.value.get()?, step.get()?));
    view! {
        <div class="run-output">
            <ReadFailure title="The output cannot be shown" query />
            {is_loop.then(|| view! { <LoopItems run step /> })}
            {shown}
        </div>
    }
    .into_any()
}

fn contents(said: PipelineOutput, step: PipelineStep) -> AnyView {
    let note = match step.state {
        _ if said.is_cut => Some("The output is too long to show whole, so this is a part of it."),
        _ if said.output.is_some() => None,
        State::ToCome => Some("It has not run yet."),
        State::Skipped | State::NotRun => Some("It did not run."),
        _ if step.kind == Kind::Gate => Some("It is a gate, and runs nothing."),
        State::Running if step.kind != Kind::Loop => Some("Its output shows when it ends."),
        State::Done | State::NeedsApproval => Some("It printed nothing."),
        _ => None,
    };
    let left_out = said.attempts.first().map(|first| first.number - 1).filter(|count| *count > 0);
    let parts = [
        step.condition.map(|condition| hint(format!("Only if {condition}"))),
        said.command
            .filter(|_| step.kind == Kind::Command)
            .map(|command| block(format!("$ {command}"))),
        said.error.map(block),
        left_out.map(|count| hint(format!("Earlier attempts that are not shown: {count}"))),
    ];
    let parts = parts.into_iter().flatten().chain(said.attempts.into_iter().map(attempt));
    let parts = parts.chain(note.map(|note| hint(note.to_owned()))).chain(said.output.map(block));
    parts.collect::<Vec<_>>().into_any()
}

fn attempt(attempt: PipelineAttempt) -> AnyView {
    let PipelineAttempt { number, label, status, started_at, ended_at, error } = attempt;
    // That of a step in a loop says which item it was for.
    let name = if label.contains('[') { label } else { format!("Attempt {number}") };
    let tone = match status.as_str() {
        "queued" | "running" => ProgressState::Working,
        "succeeded" => ProgressState::Done,
        "blocked" => ProgressState::NeedsYou,
        "cancelled" => ProgressState::Stopped,
        _ => ProgressState::Failed,
    };
    let took = ended_at.map(|end| format!(" · {}", duration_words(end - started_at)));
    view! {
        <p class="run-attempt">
            <b>{name}</b>
            {badge(tone, &status)}
            <span class="hint">
                <LocalTime at=started_at />
                {took}
            </span>
        </p>
        {error.map(block)}
    }
    .into_any()
}

fn hint(text: String) -> AnyView {
    view! { <p class="hint">{text}</p> }.into_any()
}

fn block(text: String) -> AnyView {
    view! { <pre tabindex="0">{text}</pre> }.into_any()
}
