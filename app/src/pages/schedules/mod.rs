//! Scheduled jobs: how each stands, and when it runs next.

mod form;
mod job;
mod parts;

use headway_model::access::Scope;
use headway_model::schedule::{Job, JobRun, Schedule};
use headway_model::time::duration_words;
use headway_model::viewer::job_words::{last_started, outcome, schedule_words, standing};
use headway_model::viewer::route::Route;
use headway_model::wire::events::JobChanged;
use headway_model::wire::methods::ListJobs;
pub use job::JobPage;
use leptos::prelude::*;

use self::form::job_form;
use self::parts::{admins_only, controls, loading, next_run, trouble, watch_runs, work};
use crate::components::{Age, Empty, Icon, ReadFailure, badge, icon, state_name};
use crate::live::browser::focus;
use crate::live::{Connection, Preloaded, Query};

/// Each row that is shown reads its runs, so a long list comes in parts.
const ROWS_AT_ONCE: usize = 30;
const RUNS_IN_STRIP: i64 = 20;

#[component]
pub fn SchedulesPage() -> AnyView {
    let connection = expect_context::<Connection>();
    let first = expect_context::<Preloaded>().take(|page| &mut page.jobs);
    let list = Query::new(first, move || {
        connection.may(Scope::Admin).then_some(ListJobs { include_disabled: Some(true) })
    });
    connection.on(move |_: JobChanged| list.read_again());
    let (room, is_adding) = (RwSignal::new(ROWS_AT_ONCE), RwSignal::new(false));
    let total = Memo::new(move |_| list.value.read().as_ref().map(|list| list.jobs.len()));
    let shown = Memo::new(move |_| {
        let mut jobs = list.value.get().map(|list| list.jobs).unwrap_or_default();
        // In the gateway's order, by next run, rows would move under the pointer all day.
        jobs.sort_by_cached_key(|job| {
            let is_well = job.state.last_error.is_none() && job.state.last_delivery_error.is_none();
            (is_well, job.name.to_lowercase(), job.created_at_ms)
        });
        jobs.truncate(room.get());
        jobs
    });
    let hidden = Memo::new(move |_| total.get().unwrap_or(0).saturating_sub(room.get()));
    let close = Callback::new(move |()| {
        is_adding.set(false);
        focus("#new-job");
    });
    let is_open = Memo::new(move |_| is_adding.get());
    view! {
        <main id="main" class="page schedules">
            <div class="page-head">
                <h1>"Schedules"</h1>
                <Show when=move || connection.may(Scope::Admin)>
                    <button
                        id="new-job"
                        class="button primary"
                        disabled=move || !connection.is_ready()
                        on:click=move |_| is_adding.set(true)
                    >
                        {icon(Icon::Plus)}
                        "New job"
                    </button>
                </Show>
            </div>
            {move || is_open.get().then(|| job_form(None, close))}
            {admins_only()}
            {loading(Signal::derive(move || total.get().is_none() && list.error.read().is_none()))}
            <ReadFailure title="The jobs cannot be shown" query=list />
            <Show when=move || total.get() == Some(0) && !is_adding.get()>
                <Empty title="No jobs yet">
                    <p>
                        "A job runs a command, a pipeline or an agent at set times. Choose New job, or try:"
                    </p>
                    <pre tabindex="0">
                        "headway cron add --name Disk --every 1h --command 'df -h'"
                    </pre>
                </Empty>
            </Show>
            <Show when=move || !shown.read().is_empty()>
                <div class="job-list">
                    <div class="job-columns hint" aria-hidden="true">
                        <span>"Job"</span>
                        <span>"Schedule"</span>
                        <span>"Last runs"</span>
                        <span>"Next run"</span>
                    </div>
                    <ul aria-label="Jobs">
                        <For each=move || shown.get() key=|job| job.id.clone() let:first>
                            <JobRow first shown />
                        </For>
                    </ul>
                </div>
            </Show>
            <Show when=move || hidden.get() != 0>
                <p class="actions">
                    <button
                        class="button"
                        disabled=move || !connection.is_ready()
                        on:click=move |_| room.update(|room| *room += ROWS_AT_ONCE)
                    >
                        "Show more"
                        <span class="count">{move || hidden.get()}</span>
                    </button>
                </p>
            </Show>
        </main>
    }
    .into_any()
}

/// `first` is the job as it was when it appeared; the rest follows `shown`.
#[component]
fn JobRow(first: Job, shown: Memo<Vec<Job>>) -> AnyView {
    let href = Route::Job(first.id.clone()).href();
    let (_, runs) = watch_runs(first.id.clone(), Signal::stored(RUNS_IN_STRIP));
    let job = Memo::new(move |_| {
        shown.read().iter().find(|job| job.id == first.id).unwrap_or(&first).clone()
    });
    let state = move || {
        let (tone, word) = standing(&job.read(), &runs.read());
        badge(tone, word)
    };
    view! {
        <li class="job-row">
            <div class="job-name">
                <p>
                    <a class="clip" data-row href=href dir="auto">
                        {move || job.read().name.clone()}
                    </a>
                    {state}
                </p>
                <p class="hint">
                    <span class="tag">{move || work(&job.read()).0}</span>
                    <code class="clip" dir="auto">
                        {move || work(&job.read()).1}
                    </code>
                </p>
            </div>
            <div>{move || timing(&job.read().schedule)}</div>
            <div>{move || history(&runs.read(), job.read().state.last_run_at_ms)}</div>
            <div>{move || next_run(&job.read())}</div>
            <div class="actions">{controls(job, runs)}</div>
            {move || trouble(&job.read(), &runs.read(), true)}
        </li>
    }
    .into_any()
}

fn timing(schedule: &Schedule) -> AnyView {
    let words = schedule_words(schedule);
    let written = (words.is_none() || !matches!(schedule, Schedule::Every { .. }))
        .then(|| schedule.to_string());
    view! {
        <p>{words}</p>
        <p class="hint">
            <code>{written}</code>
        </p>
    }
    .into_any()
}

/// `last_at` stands in until the runs are read, and after the log has dropped them.
fn history(runs: &[JobRun], last_at: Option<i64>) -> AnyView {
    let Some(last) = last_started(runs).or(runs.first()) else {
        return match last_at {
            Some(at) => view! { <p class="hint">"Last run "<Age of=at /></p> }.into_any(),
            None => view! { <p class="hint">"No runs yet"</p> }.into_any(),
        };
    };
    let tones = Vec::from_iter(runs.iter().rev().map(|run| state_name(outcome(run).0)));
    let failed = tones.iter().filter(|tone| *tone == "failed").count();
    let label = format!("{failed} of the last {} failed", tones.len());
    let bars = tones.into_iter().map(|tone| view! { <i data-state=tone></i> }).collect_view();
    let ((tone, word), at) = (outcome(last), last.run_at_ms);
    let took = format!(" · {}", duration_words(last.duration_ms));
    view! {
        <p class="job-strip" role="img" aria-label=label>
            {bars}
        </p>
        <p class="hint">
            <span class="job-result" data-state=state_name(tone)>
                {word}
            </span>
            " "
            <Age of=at />
            {took}
        </p>
    }
    .into_any()
}
