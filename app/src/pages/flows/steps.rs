//! Every step of a pipeline, in order, each of which opens to show what it said.

use headway_model::Millis;
use headway_model::flow::{Flow, GateAnswer};
use headway_model::session::ProgressState;
use headway_model::time::duration_words;
use headway_model::wire::methods::{
    PipelineStep, PipelineStepKind as Kind, PipelineStepState as State, PipelineSteps,
};
use leptos::prelude::*;

use super::gate::verdict;
use super::output::StepOutput;
use crate::components::{Icon, icon, state_name};
use crate::live::Clock;

/// Deeper steps are set in no further.
const MAX_INDENT: usize = 4;

/// What all the rows share.
#[derive(Clone, Copy)]
struct Table {
    run: RwSignal<Option<PipelineSteps>>,
    answers: Memo<Vec<GateAnswer>>,
    /// The run's start, and its end or else now.
    span: Memo<(Millis, Millis)>,
    /// The path of the latest step that failed or is blocked.
    trouble: Memo<Option<String>>,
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
            Some(run.read().as_ref()?.steps.iter().rfind(|step| is_bad(step))?.path.clone())
        }),
    };
    // A row is made once, so that an open one stays open when a sub-workflow's steps appear.
    let paths = move || {
        Vec::from_iter(run.read().iter().flat_map(|run| &run.steps).map(|it| it.path.clone()))
    };
    view! {
        <section class="run-steps group" aria-label="Steps">
            <div class="run-columns" aria-hidden="true">
                <span>"Step"</span>
                <span>"State"</span>
                <span class="run-attempts">"Attempts"</span>
                <span>"Timeline"</span>
                <span class="run-took">"Took"</span>
            </div>
            <ol>
                <For each=paths key=String::clone children=move |path| row(table, path) />
            </ol>
        </section>
    }
    .into_any()
}

/// "4/8 steps · 30 min"
pub fn tally(flow: &Flow, run: &PipelineSteps, clock: Clock) -> String {
    // As the run's card counts them.
    let own = run.steps.iter().filter(|step| step.depth() == 0 && step.state != State::Skipped);
    let (done, total) = (own.clone().filter(|step| step.state == State::Done).count(), own.count());
    let (start, end) = span_of(flow, clock);
    format!("{done}/{total} steps · {}", duration_words(end - start))
}

fn span_of(flow: &Flow, clock: Clock) -> (Millis, Millis) {
    (flow.created_at, flow.ended_at.unwrap_or_else(|| clock.now()))
}

fn row(table: Table, path: String) -> AnyView {
    let (run, own) = (table.run, path.clone());
    let step =
        Memo::new(move |_| run.read().as_ref()?.steps.iter().find(|it| it.path == own).cloned());
    let depth = step.read_untracked().as_ref().map(PipelineStep::depth).filter(|depth| *depth > 0);
    let is_open = RwSignal::new(false);
    Effect::new(move || {
        if table.trouble.read().as_ref() == Some(&path) {
            is_open.set(true);
        }
    });
    let tone = move || step.read().as_ref().map(|step| state_name(look(step.state).0));
    let summary = move || step.get().map(|step| cells(step, table));
    view! {
        <li data-depth=depth.map(|depth| depth.min(MAX_INDENT).to_string())>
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
    // In a loop, a gate that waits again has the answer to an earlier item.
    let is_answered = matches!(step.state, State::Done | State::Refused);
    let answer =
        table.answers.read().iter().rfind(|it| it.step == step.path && is_answered).map(verdict);
    let outer = step.path.rsplit_once('/').map(|(outer, _)| format!("In {outer}: "));
    let (words, code) = gist(&step, answer);
    let attempts = (step.attempts > 0).then(|| {
        view! {
            <span class="run-attempts">
                {step.attempts.to_string()}
                <span class="visually-hidden">
                    {if step.attempts == 1 { " attempt" } else { " attempts" }}
                </span>
            </span>
        }
    });
    let time = step.started_at.map(|start| timing(start, step.ended_at, table.span));
    view! {
        {icon(mark)}
        <span class="run-name">
            <span class="visually-hidden">{outer}</span>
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
    let words = match (answer, step.kind, &step.items) {
        (Some(answer), ..) => return (answer, None),
        _ if !has_begun && step.condition.is_some() => {
            return ("Only if ".to_owned(), step.condition.clone());
        }
        (_, Kind::Input, _) => {
            return (format!("Asks: {}", step.command.as_deref().unwrap_or_default()), None);
        }
        (_, Kind::Loop, Some(items)) => &format!("{} of {} items of ", items.done, items.total),
        (_, Kind::Loop, None) => "For each item of ",
        (_, Kind::Parallel, _) => "In parallel, until all have ended",
        (_, Kind::Race, _) => "In parallel, until one has ended",
        (_, Kind::Gate, _) => "Gate",
        _ if step.has_gate => "Gate after ",
        (_, Kind::Workflow, _) => "Runs ",
        (_, Kind::Command, _) => "",
    };
    (words.to_owned(), step.command.clone())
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

pub fn look(state: State) -> (ProgressState, Icon, &'static str) {
    match state {
        State::ToCome => (ProgressState::Idle, Icon::Pending, "To come"),
        State::Running => (ProgressState::Working, Icon::Working, "Running"),
        State::Retrying => (ProgressState::Paused, Icon::Clock, "Will retry"),
        State::Paused => (ProgressState::Paused, Icon::Clock, "Pausing"),
        State::NeedsApproval | State::NeedsInput => {
            (ProgressState::NeedsYou, Icon::Attention, "Needs you")
        }
        State::Blocked => (ProgressState::NeedsYou, Icon::Attention, "Blocked"),
        State::Done => (ProgressState::Done, Icon::Done, "Done"),
        State::Skipped => (ProgressState::Idle, Icon::Idle, "Skipped"),
        State::Failed => (ProgressState::Failed, Icon::Failed, "Failed"),
        State::Refused => (ProgressState::Stopped, Icon::Stopped, "Refused"),
        State::Cancelled => (ProgressState::Stopped, Icon::Stopped, "Cancelled"),
        State::NotRun => (ProgressState::Idle, Icon::Idle, "Not run"),
    }
}
