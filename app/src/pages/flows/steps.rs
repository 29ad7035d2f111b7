//! Every step of a pipeline, in order, each of which opens to show what it said.

use headway_model::Millis;
use headway_model::flow::{Flow, GateAnswer};
use headway_model::session::ProgressState;
use headway_model::time::duration_words;
use headway_model::wire::methods::{PipelineStep, PipelineStepState as State, PipelineSteps};
use leptos::prelude::*;

use super::gate::verdict;
use super::output::StepOutput;
use crate::components::{Icon, icon, state_name};
use crate::live::Clock;

/// What all the rows share.
#[derive(Clone, Copy)]
struct Table {
    run: RwSignal<Option<PipelineSteps>>,
    answers: Memo<Vec<GateAnswer>>,
    /// The run's start, and its end or else now.
    span: Memo<(Millis, Millis)>,
    /// The position of the latest step that failed or is blocked.
    trouble: Memo<Option<usize>>,
}

#[component]
pub fn Steps(flow: Memo<Option<Flow>>, run: RwSignal<Option<PipelineSteps>>) -> AnyView {
    let clock = expect_context::<Clock>();
    let table = Table {
        run,
        answers: Memo::new(move |_| {
            flow.read().as_ref().map(Flow::gate_answers).unwrap_or_default()
        }),
        span: Memo::new(move |_| {
            flow.read().as_ref().map(|flow| span_of(flow, clock)).unwrap_or_default()
        }),
        trouble: Memo::new(move |_| {
            let is_bad = |step: &PipelineStep| matches!(step.state, State::Failed | State::Blocked);
            run.read().as_ref().and_then(|run| run.steps.iter().rposition(is_bad))
        }),
    };
    // A run's steps never change places, so the rows are made once, and an open one stays open.
    let count = Memo::new(move |_| run.read().as_ref().map_or(0, |run| run.steps.len()));
    let rows = move || (0..count.get()).map(|position| row(table, position)).collect_view();
    view! {
        <section class="run-steps group" aria-label="Steps">
            <div class="run-columns" aria-hidden="true">
                <span>"Step"</span>
                <span>"State"</span>
                <span class="run-attempts">"Attempts"</span>
                <span>"Timeline"</span>
                <span class="run-took">"Took"</span>
            </div>
            <ol>{rows}</ol>
        </section>
    }
    .into_any()
}

/// "4/8 steps · 30 min"
pub fn tally(flow: &Flow, run: &PipelineSteps, clock: Clock) -> String {
    // As the run's card counts them.
    let count = |state| run.steps.iter().filter(|step| step.state == state).count();
    let (done, total) = (count(State::Done), run.steps.len() - count(State::Skipped));
    let (start, end) = span_of(flow, clock);
    format!("{done}/{total} steps · {}", duration_words(end - start))
}

fn span_of(flow: &Flow, clock: Clock) -> (Millis, Millis) {
    (flow.created_at, flow.ended_at.unwrap_or_else(|| clock.now()))
}

fn row(table: Table, position: usize) -> AnyView {
    let run = table.run;
    let step =
        Memo::new(move |_| run.read().as_ref().and_then(|run| run.steps.get(position).cloned()));
    let is_open = RwSignal::new(false);
    Effect::new(move || {
        if table.trouble.get() == Some(position) {
            is_open.set(true);
        }
    });
    let tone = move || step.read().as_ref().map(|step| state_name(look(step.state).0));
    let summary = move || step.get().map(|step| cells(step, table));
    view! {
        <li>
            <details
                open=move || is_open.get()
                on:toggle=move |event| {
                    is_open.set(event_target::<web_sys::Element>(&event).has_attribute("open"))
                }
            >
                <summary data-state=tone>{summary}{icon(Icon::Chevron)}</summary>
                <Show when=move || is_open.get()>
                    <StepOutput run step />
                </Show>
            </details>
        </li>
    }
    .into_any()
}

fn cells(step: PipelineStep, table: Table) -> AnyView {
    let (_, mark, word) = look(step.state);
    let answer = table.answers.read().iter().find(|answer| answer.step == step.id).map(verdict);
    let (words, code) = gist(&step, answer);
    let attempts = (step.attempts > 0).then(|| {
        view! {
            <span class="run-attempts">
                {step.attempts.to_string()}
                <span class="unseen">
                    {if step.attempts == 1 { " attempt" } else { " attempts" }}
                </span>
            </span>
        }
    });
    let time = step.started_at.map(|start| timing(start, step.ended_at, table.span));
    view! {
        {icon(mark)}
        <span class="run-name">
            <b>{step.id}</b>
            " "
            <span class="hint">{words}<code>{code}</code></span>
        </span>
        <span class="run-state">{word}</span>
        {attempts}
        {time}
    }
    .into_any()
}

/// Words, and the code that follows them.
fn gist(step: &PipelineStep, answer: Option<String>) -> (String, Option<String>) {
    let has_begun = step.started_at.is_some();
    let (words, code) = match answer {
        Some(answer) => return (answer, None),
        None if !has_begun && step.condition.is_some() => ("Only if ", &step.condition),
        None if step.command.is_none() => ("Gate", &step.command),
        None if step.has_gate => ("Gate after ", &step.command),
        None => ("", &step.command),
    };
    (words.to_owned(), code.clone())
}

/// Where in the run the step lies, and how long it took.
fn timing(start: Millis, end: Option<Millis>, span: Memo<(Millis, Millis)>) -> AnyView {
    let bar = move || {
        let (first, last) = span.get();
        let place = |at: Millis| (100 * (at - first) / (last - first).max(1)).clamp(0, 100);
        format!("M{} 1H{}", place(start), place(end.unwrap_or(last)))
    };
    let took = move || duration_words(end.unwrap_or_else(|| span.get().1) - start);
    view! {
        <svg class="run-bar" viewBox="0 0 100 2" preserveAspectRatio="none" aria-hidden="true">
            <path d="M0 1H100" />
            <path d=bar />
        </svg>
        <span class="run-took">{took}</span>
    }
    .into_any()
}

fn look(state: State) -> (ProgressState, Icon, &'static str) {
    match state {
        State::ToCome => (ProgressState::Idle, Icon::Pending, "To come"),
        State::Running => (ProgressState::Working, Icon::Working, "Running"),
        State::Retrying => (ProgressState::Paused, Icon::Clock, "Will retry"),
        State::NeedsApproval => (ProgressState::NeedsYou, Icon::Attention, "Needs you"),
        State::Blocked => (ProgressState::NeedsYou, Icon::Attention, "Blocked"),
        State::Done => (ProgressState::Done, Icon::Done, "Done"),
        State::Skipped => (ProgressState::Idle, Icon::Idle, "Skipped"),
        State::Failed => (ProgressState::Failed, Icon::Failed, "Failed"),
        State::Refused => (ProgressState::Stopped, Icon::Stopped, "Refused"),
        State::Cancelled => (ProgressState::Stopped, Icon::Stopped, "Cancelled"),
        State::NotRun => (ProgressState::Idle, Icon::Idle, "Not run"),
    }
}
