//! One job: its settings and its runs.

use headway_model::SECOND;
use headway_model::access::Scope;
use headway_model::schedule::{Arrival, DeliveryMode, Job, JobRun, RunStatus, Schedule, Work};
use headway_model::time::duration_words;
use headway_model::viewer::job_words::{
    alert_words, outcome, schedule_words, standing, typed_duration,
};
use headway_model::viewer::route::Route;
use headway_model::wire::events::JobChanged;
use headway_model::wire::methods::{GetCronStatus, GetJob, RemoveJob};
use leptos::prelude::*;

use super::form::job_form;
use super::parts::{admins_only, controls, loading, next_run, trouble, watch_runs, work};
use crate::components::{Dialog, LocalTime, ReadFailure, badge};
use crate::live::browser::focus;
use crate::live::{Connection, Navigation, Notices, Preloaded, Query};

const RUNS_AT_ONCE: i64 = 50;
/// The gateway keeps no more, and refuses a higher limit.
const MAX_RUNS: i64 = 2000;

#[component]
pub fn JobPage(id: String) -> AnyView {
    let connection = expect_context::<Connection>();
    let first = expect_context::<Preloaded>()
        .take(|page| &mut page.jobs)
        .and_then(|list| list.jobs.into_iter().find(|job| job.id == id));
    let limit = RwSignal::new(RUNS_AT_ONCE);
    let (log, runs) = watch_runs(id.clone(), limit.into());
    let own = id.clone();
    let query =
        Query::new(first, move || connection.may(Scope::Admin).then(|| GetJob { id: id.clone() }));
    connection.on(move |changed: JobChanged| {
        if changed.job_id == own {
            query.read_again();
        }
    });
    let exists = Memo::new(move |_| query.value.read().is_some());
    let details = move || {
        exists.get();
        let first = query.value.get_untracked()?;
        Some(view! { <Details first query runs /> })
    };
    let name = move || query.value.get().map_or("Job".to_owned(), |job| job.name);
    let state = move || {
        let (tone, word) = standing(&query.value.get()?, &runs.read());
        Some(badge(tone, word))
    };
    let has_older = move || runs.read().len() as i64 == limit.get() && limit.get() != MAX_RUNS;
    let has_none = move || log.value.read().is_some() && runs.read().is_empty();
    let is_unread = Signal::derive(move || {
        (!exists.get() && query.error.read().is_none())
            || (log.value.read().is_none() && log.error.read().is_none())
    });
    view! {
        <main id="main" class="page schedules">
            <div class="page-head">
                <h1>
                    <a href=Route::Schedules.href()>"Schedules"</a>
                    " / "
                    <bdi class="clip">{name}</bdi>
                </h1>
                {state}
            </div>
            {admins_only()}
            <ReadFailure title="This job cannot be shown" query />
            {details}
            // The log outlives its job.
            <Show when=move || exists.get() || !runs.read().is_empty()>
                <section class="job-runs">
                    <h2>"Runs"</h2>
                    <ReadFailure title="The runs cannot be shown" query=log />
                    <Show when=has_none>
                        <p class="job-blank">"No runs in the last 7 days."</p>
                    </Show>
                    <ol>
                        <For
                            each=move || runs.get()
                            key=|run| (
                                run.run_id.clone(),
                                outcome(run).1,
                                run.summary.clone(),
                                run.error.clone(),
                            )
                            children=run_entry
                        />
                    </ol>
                    <Show when=has_older>
                        <button
                            class="button"
                            disabled=move || !connection.is_ready()
                            on:click=move |_| limit.update(|limit| *limit += RUNS_AT_ONCE)
                        >
                            "Show older runs"
                        </button>
                    </Show>
                </section>
            </Show>
            {loading(is_unread)}
        </main>
    }
    .into_any()
}

#[component]
fn Details(first: Job, query: Query<Job>, runs: Memo<Vec<JobRun>>) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let navigation = expect_context::<Navigation>();
    let job = Memo::new(move |_| query.value.get().unwrap_or_else(|| first.clone()));
    let (is_editing, is_deleting) = (RwSignal::new(false), RwSignal::new(false));
    let is_open = Memo::new(move |_| is_editing.get());
    let close = Callback::new(move |()| {
        is_editing.set(false);
        focus("#edit-job");
    });
    let keep = Callback::new(move |()| _ = is_deleting.try_set(false));
    let delete = Callback::new(move |()| {
        let params = RemoveJob { id: job.read_untracked().id.clone() };
        notices.attempt(async move {
            connection.call(params).await.map(|_| {
                notices.say("Job deleted");
                navigation.go(Route::Schedules);
            })
        });
    });
    let body = move || if is_open.get() { job_form(Some(job), close) } else { settings(job) };
    view! {
        <div class="actions">
            {controls(job, runs)}
            <button
                id="edit-job"
                class="button"
                disabled=move || !connection.is_ready()
                on:click=move |_| is_editing.set(true)
            >
                "Edit"
            </button>
            <button
                class="button"
                disabled=move || !connection.is_ready()
                on:click=move |_| is_deleting.set(true)
            >
                "Delete"
            </button>
        </div>
        {move || trouble(&job.read(), &runs.read(), false)}
        {body}
        <Show when=move || is_deleting.get()>
            <Dialog title="Delete this job?" action="Delete" on_action=delete on_close=keep>
                <p>
                    <bdi>{move || job.read().name.clone()}</bdi>
                    " will not run again. This cannot be undone."
                </p>
            </Dialog>
        </Show>
    }
    .into_any()
}

fn settings(job: Memo<Job>) -> AnyView {
    let first = expect_context::<Preloaded>().take(|page| &mut page.cron_status);
    let status = Query::new(first, || Some(GetCronStatus {}));
    let alerts = move || match status.value.get() {
        Some(status) => alert_words(&job.read(), &status.failure_alert.unwrap_or_default()),
        None => "Not known yet".to_owned(),
    };
    view! {
        <dl class="facts">
            {move || facts(&job.read())} <dt>"Next run"</dt>
            <dd>{move || next_run(&job.read())}</dd> <dt>"Failure alerts"</dt> <dd>
                <bdi>{alerts}</bdi>
            </dd>
        </dl>
    }
    .into_any()
}

fn facts(job: &Job) -> Vec<AnyView> {
    let (kind, text) = work(job);
    let args = match &job.payload.work {
        Work::Pipeline { args, .. } if !args.is_empty() => {
            Some(serde_json::Value::Object(args.clone()).to_string())
        }
        _ => None,
    };
    let schedule = match schedule_words(&job.schedule) {
        Some(words) if matches!(job.schedule, Schedule::Every { .. }) => words,
        Some(words) => format!("{words} · {}", job.schedule),
        None => job.schedule.to_string(),
    };
    let delivery = job.delivery.as_ref().filter(|it| it.mode != DeliveryMode::None).map(|it| {
        let place = it.channel.map_or("webhook", |channel| channel.as_str());
        format!("{place} {}", it.to.as_deref().unwrap_or_default())
    });
    let limit = job.payload.timeout_seconds.map(|it| typed_duration(i64::from(it) * SECOND));
    let is_used_up = job.delete_after_run == Some(true);
    [
        (kind, Some(text)),
        ("Arguments", args),
        ("Folder", job.payload.cwd.clone()),
        ("Time limit", limit),
        ("Session", Some(job.session_target.clone()).filter(|it| it != "isolated")),
        ("Agent", job.agent_id.clone()),
        ("Delivery", delivery.or(Some("None".to_owned()))),
        ("After success", is_used_up.then(|| "The job is deleted".to_owned())),
        ("Id", Some(job.id.clone())),
        ("Schedule", Some(schedule)),
    ]
    .into_iter()
    .filter_map(|(name, value)| {
        let value = value?;
        Some(
            view! {
                <dt>{name}</dt>
                <dd>
                    <bdi>{value}</bdi>
                </dd>
            }
            .into_any(),
        )
    })
    .collect()
}

fn run_entry(run: JobRun) -> AnyView {
    let ((tone, word), at) = (outcome(&run), run.run_at_ms);
    let took = (run.status != RunStatus::Skipped)
        .then(|| format!("took {}", duration_words(run.duration_ms)));
    let arrival = (run.delivery_status == Some(Arrival::Delivered)).then_some("Delivered");
    let flow = run.flow_id.map(|id| view! { <a href=Route::Flow(id).href()>"Open the flow"</a> });
    let text = |class: &'static str, text: Option<String>| {
        text.map(|text| {
            view! {
                <pre class=class dir="auto">
                    {text}
                </pre>
            }
        })
    };
    let undelivered = run.delivery_error.map(|why| format!("The delivery failed: {why}"));
    view! {
        <li>
            <p>
                {badge(tone, word)} <LocalTime at /> <span class="hint">{took}</span>
                <span class="hint">{arrival}</span> {flow}
            </p>
            {text("", run.summary)}
            {text("problem", run.error)}
            {text("problem", undelivered)}
        </li>
    }
    .into_any()
}
