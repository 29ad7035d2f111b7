//! Scheduled jobs, with their next and last run.

use headway_model::access::Scope;
use headway_model::schedule::{Job, JobStatus};
use headway_model::session::ProgressState;
use headway_model::wire::events::JobChanged;
use headway_model::wire::methods::ListJobs;
use leptos::prelude::*;

use crate::components::{LocalTime, badge};
use crate::live::{Connection, Query};

const COLUMNS: [&str; 5] = ["Name", "Status", "Schedule", "Next run", "Last run"];

#[component]
pub fn Schedules() -> AnyView {
    let connection = expect_context::<Connection>();
    let list = Query::new(None, move || {
        connection.may(Scope::Admin).then_some(ListJobs { include_disabled: Some(true) })
    });
    connection.on(move |_: JobChanged| list.read_again());
    let jobs = Memo::new(move |_| list.value.get().map(|list| list.jobs).unwrap_or_default());
    view! {
        <Show when=move || !jobs.read().is_empty()>
            <section class="group">
                <h2>"Schedules "<span class="count">{move || jobs.read().len()}</span></h2>
                <div class="sheet" tabindex="0" role="region" aria-label="Schedules">
                    <table>
                        <thead>
                            <tr>{COLUMNS.map(|name| view! { <th scope="col">{name}</th> })}</tr>
                        </thead>
                        <tbody>{move || jobs.get().into_iter().map(row).collect_view()}</tbody>
                    </table>
                </div>
            </section>
        </Show>
    }
    .into_any()
}

fn row(job: Job) -> AnyView {
    let tone = match job.current_status() {
        JobStatus::Running => ProgressState::Working,
        JobStatus::Error => ProgressState::Failed,
        JobStatus::Disabled if job.state.auto_disabled.is_some() => ProgressState::Failed,
        JobStatus::Disabled => ProgressState::Stopped,
        // A run that went well may still wait at a gate or have failed to deliver, so it gets no tick.
        JobStatus::Ok | JobStatus::Skipped | JobStatus::Idle => ProgressState::Idle,
    };
    let time =
        |at: Option<i64>| at.map_or("–".into_any(), |at| view! { <LocalTime at /> }.into_any());
    view! {
        <tr>
            <th scope="row">
                <bdi>{job.name.clone()}</bdi>
                {job
                    .state
                    .last_error
                    .clone()
                    .map(|error| {
                        view! {
                            <span class="hint" dir="auto">
                                {error}
                            </span>
                        }
                    })}
            </th>
            <td>{badge(tone, job.current_status().as_str())}</td>
            <td>
                <code>{job.schedule.to_string()}</code>
            </td>
            <td>{time(job.state.next_run_at_ms)}</td>
            <td>{time(job.state.last_run_at_ms)}</td>
        </tr>
    }
    .into_any()
}
