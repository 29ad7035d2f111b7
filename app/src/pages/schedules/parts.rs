//! What the list and a job's page share.

use headway_model::access::Scope;
use headway_model::schedule::{Job, JobRun, Work};
use headway_model::session::ProgressState;
use headway_model::time::duration_words;
use headway_model::viewer::job_words::{last_started, outcome};
use headway_model::viewer::route::Route;
use headway_model::wire::events::JobChanged;
use headway_model::wire::methods::{JobFields, JobRuns, ListJobRuns, RunJob, UpdateJob};
use leptos::ev::MouseEvent;
use leptos::prelude::*;

use crate::components::{Empty, LocalTime, state_name};
use crate::live::{Clock, Connection, Notices, Query};

/// A job's runs, newest first, read again only when that job changes.
pub fn watch_runs(id: String, limit: Signal<i64>) -> (Query<JobRuns>, Memo<Vec<JobRun>>) {
    let (connection, own) = (expect_context::<Connection>(), id.clone());
    let log = Query::new(None, move || {
        let params = ListJobRuns { id: id.clone(), limit: Some(limit.get()), run_id: None };
        connection.may(Scope::Admin).then_some(params)
    });
    connection.on(move |changed: JobChanged| {
        if changed.job_id == own {
            log.read_again();
        }
    });
    (log, Memo::new(move |_| log.value.get().map(|log| log.entries).unwrap_or_default()))
}

/// "Run now", and "Pause" or "Resume".
pub fn controls(job: Memo<Job>, runs: Memo<Vec<JobRun>>) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    // A quick job has ended before the second half of a double click, so the gateway would run it again.
    let is_first = |click: &MouseEvent| click.detail() < 2;
    // Only marked as disabled meanwhile, so that the button keeps the focus.
    let is_running = move || {
        job.read().state.running.is_some() || last_started(&runs.read()).is_some_and(is_at_gate)
    };
    let run = move |click: MouseEvent| {
        if is_first(&click) && !is_running() {
            let params = RunJob { id: job.read_untracked().id.clone(), mode: None };
            notices.attempt(async move {
                connection.call(params).await.map(|started| {
                    if !started.enqueued {
                        notices.say("The job did not start: its last run has not ended.");
                    }
                })
            });
        }
    };
    let switch = move |click: MouseEvent| {
        if is_first(&click) {
            let Job { id, enabled, .. } = job.get_untracked();
            let patch = JobFields { enabled: Some(!enabled), ..JobFields::default() };
            notices.attempt(connection.call(UpdateJob { id, patch }));
        }
    };
    let verb = move || if job.read().enabled { "Pause" } else { "Resume" };
    view! {
        <button
            class="button"
            aria-label=move || format!("Run now: {}", job.read().name)
            aria-disabled=move || is_running().then_some("true")
            disabled=move || !connection.is_ready()
            on:click=run
        >
            "Run now"
        </button>
        <button
            class="button"
            aria-label=move || format!("{}: {}", verb(), job.read().name)
            disabled=move || !connection.is_ready()
            on:click=switch
        >
            {verb}
        </button>
    }
    .into_any()
}

/// Why the job fails or waits, if it does.
pub fn trouble(job: &Job, runs: &[JobRun], is_in_list: bool) -> Option<AnyView> {
    let last = last_started(runs);
    let gate = last.filter(|run| is_at_gate(run));
    let (cause, note) = match (gate, &job.state.last_error) {
        (Some(run), _) => {
            (run.summary.clone()?, "No other run starts until you answer.".to_owned())
        }
        (None, Some(error)) => (error.clone(), failures_words(job)),
        (None, None) => (
            job.state.last_delivery_error.clone().or_else(|| last?.delivery_error.clone())?,
            "The job ran, but its result was not delivered.".to_owned(),
        ),
    };
    let tone = if gate.is_some() { ProgressState::NeedsYou } else { ProgressState::Failed };
    let link = match gate.and_then(|run| run.flow_id.clone()) {
        Some(id) => Some((Route::Flow(id), "Open the flow")),
        None => is_in_list.then(|| (Route::Job(job.id.clone()), "Show output")),
    };
    let link = link.map(|(route, words)| view! { <a href=route.href()>{words}</a> });
    let banner = view! {
        <div class="job-trouble" data-state=state_name(tone)>
            <div>
                <code dir="auto">{cause}</code>
                <p>{note}</p>
            </div>
            {link}
        </div>
    };
    Some(banner.into_any())
}

pub fn next_run(job: &Job) -> AnyView {
    let Some(at) = job.state.next_run_at_ms else {
        return view! { <p class="hint">"Not scheduled"</p> }.into_any();
    };
    let clock = expect_context::<Clock>();
    let wait = move || match at - clock.now() {
        ..=0 => "Due now".to_owned(),
        wait => format!("In {}", duration_words(wait)),
    };
    view! {
        <p>{wait}</p>
        <p class="hint">
            <LocalTime at />
        </p>
    }
    .into_any()
}

/// The kind of work, and its text.
pub fn work(job: &Job) -> (&'static str, String) {
    match &job.payload.work {
        Work::Command { command } => ("Command", command.clone()),
        Work::AgentTurn { message } => ("Message", message.clone()),
        Work::Pipeline { file, .. } => ("Pipeline", file.clone()),
    }
}

pub fn admins_only() -> AnyView {
    let connection = expect_context::<Connection>();
    view! {
        <Show when=move || !connection.may(Scope::Admin)>
            <Empty title="Schedules are for admins">
                <p>
                    "A job can run any command. Sign in with an admin token to see and change jobs."
                </p>
            </Empty>
        </Show>
    }
    .into_any()
}

pub fn loading(is_unread: Signal<bool>) -> AnyView {
    let connection = expect_context::<Connection>();
    view! {
        <Show when=move || is_unread.get() && connection.may(Scope::Admin)>
            <p class="job-blank" role="status">
                "Loading…"
            </p>
        </Show>
    }
    .into_any()
}

fn is_at_gate(run: &JobRun) -> bool {
    outcome(run).0 == ProgressState::NeedsYou
}

fn failures_words(job: &Job) -> String {
    match job.state.consecutive_errors.unwrap_or(0) {
        count if job.state.auto_disabled.is_some() => {
            format!("Paused after {count} failures in a row. Fix the cause, then resume it.")
        }
        0 | 1 => "The last run failed.".to_owned(),
        count => format!("Failed {count} times in a row."),
    }
}
