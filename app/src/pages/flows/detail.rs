//! One flow: what it waits for, its tasks in order, and its state.

use headway_model::access::Scope;
use headway_model::address::Address;
use headway_model::flow::{Flow, FlowEntry, Task, Wait};
use headway_model::time::duration_words;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::{CancelFlow, QueryFlows};
use leptos::prelude::*;

use super::gate::{self, Gate};
use crate::components::{Dialog, Empty, LocalTime, ReadFailure, flow_badge, task_badge};
use crate::live::{Clock, Connection, Notices, watch_flows};

#[component]
pub fn FlowPage(id: String) -> AnyView {
    let query =
        watch_flows(move || QueryFlows { lookup: Some(id.clone()), ..QueryFlows::default() });
    let entry = Memo::new(move |_| query.value.get()?.flows.pop());
    let flow = Memo::new(move |_| entry.get().map(|entry| entry.flow));
    let is_missing = move || query.value.read().is_some() && entry.read().is_none();
    view! {
        <main id="main" class="page flow">
            <div class="page-head">
                <h1>
                    <a href=Route::Flows.href()>"Flows"</a>
                    {move || {
                        flow.get()
                            .map(|flow| {
                                view! {
                                    " / "
                                    <bdi>{flow.goal}</bdi>
                                }
                            })
                    }}
                </h1>
                {move || flow.read().as_ref().map(flow_badge)}
                <Cancel flow />
            </div>
            <ReadFailure title="The flow cannot be shown" query />
            <Show when=is_missing>
                <Empty title="There is no such flow">
                    <p>
                        "Ended flows are deleted after seven days, and a token sees only its own sessions' flows."
                    </p>
                </Empty>
            </Show>
            <Gate flow />
            {move || flow.get().map(|flow| view! { <Facts flow /> })}
            {move || entry.get().map(|entry| view! { <Timeline entry /> })}
            {move || flow.read().as_ref().map(gate::answers)}
            {move || {
                flow.get()
                    .filter(|flow| !flow.is_pipeline())
                    .and_then(|flow| flow.state_json)
                    .map(state)
            }}
        </main>
    }
    .into_any()
}

#[component]
fn Cancel(flow: Memo<Option<Flow>>) -> AnyView {
    let (connection, notices, is_asking) =
        (expect_context::<Connection>(), expect_context::<Notices>(), RwSignal::new(false));
    let applies = move || {
        connection.may(Scope::Write) && flow.read().as_ref().is_some_and(|flow| !flow.is_terminal())
    };
    let cancel = move || {
        let Some(flow) = flow.get_untracked() else { return };
        let call = connection.call(CancelFlow { flow_id: flow.flow_id, session_key: None });
        notices.attempt(async move {
            call.await.map(|answer| answer.reason.map(|reason| notices.say(reason)))
        });
    };
    view! {
        <Show when=applies>
            <button class="button" on:click=move |_| is_asking.set(true)>
                "Cancel"
            </button>
        </Show>
        <Show when=move || is_asking.get()>
            <Dialog
                title="Cancel this flow?"
                action="Cancel the flow"
                dismissal="Keep it"
                on_action=cancel
                on_close=move || is_asking.set(false)
            >
                <p>"Its active tasks are told to stop. A cancelled flow cannot be resumed."</p>
            </Dialog>
        </Show>
    }
    .into_any()
}

#[component]
fn Facts(flow: Flow) -> AnyView {
    let clock = expect_context::<Clock>();
    let fact = |name: &'static str, value: Option<String>| {
        value.map(|value| {
            view! {
                <dt>{name}</dt>
                <dd dir="auto">{value}</dd>
            }
        })
    };
    let time = |name: &'static str, at: Option<i64>| {
        at.map(|at| {
            view! {
                <dt>{name}</dt>
                <dd>
                    <LocalTime at />
                </dd>
            }
        })
    };
    let wait = StoredValue::new(flow.clone());
    view! {
        <dl class="facts group">
            {fact("Step", flow.current_step)}
            {move || fact("Waits for", awaited(&wait.read_value(), clock))}
            {fact("Blocker", flow.blocked_summary.or(flow.blocked_task_id))}
            {fact("Woken by", flow.wake.map(|wake| wake.name.unwrap_or(wake.reason.to_string())))}
            <dt>"Owner"</dt><dd>{session_link(&flow.owner_key, flow.owner_key.clone())}</dd>
            {fact("Controller", flow.controller_id)} {time("Created", Some(flow.created_at))}
            {time("Cancel requested", flow.cancel_requested_at)} {time("Ended", flow.ended_at)}
            {fact("Revision", Some(flow.revision.to_string()))} {fact("Id", Some(flow.flow_id))}
        </dl>
    }
    .into_any()
}

fn awaited(flow: &Flow, clock: Clock) -> Option<String> {
    if flow.gate().is_some() {
        return Some("A person's approval".to_owned());
    }
    let Some(wait) = flow.armed_wait() else {
        return flow.wait_json.as_ref().filter(|wait| !wait.is_null()).map(ToString::to_string);
    };
    let until =
        wait.deadline().map(|at| format!(", until {}", clock.time_of_day(at))).unwrap_or_default();
    Some(match wait {
        Wait::Timer { .. } => format!("A timer{until}"),
        Wait::Event { name, .. } => format!("The signal \"{name}\"{until}"),
        Wait::Tasks { task_ids, .. } => format!("{} of its tasks to end{until}", task_ids.len()),
    })
}

#[component]
fn Timeline(entry: FlowEntry) -> AnyView {
    let lines = match entry.tasks.is_empty() {
        true => view! { <p class="hint">"It has started no task."</p> }.into_any(),
        false => {
            let left_out = entry.tasks_cursor.map(|_| {
                let count = entry.task_summary.total - entry.tasks.len() as i64;
                view! { <p class="hint">{format!("{count} earlier tasks do not fit on this page.")}</p> }
            });
            let tasks = entry.tasks.into_iter().rev().map(task_line).collect_view();
            view! {
                {left_out}
                <ol class="entries">{tasks}</ol>
            }
            .into_any()
        }
    };
    view! {
        <section class="group" aria-label="Tasks">
            <h2>"Tasks "<span class="count">{entry.task_summary.to_string()}</span></h2>
            {lines}
        </section>
    }
    .into_any()
}

fn task_line(task: Task) -> AnyView {
    let (clock, started_at, ended_at) =
        (expect_context::<Clock>(), task.started_at.unwrap_or(task.created_at), task.ended_at);
    view! {
        <li>
            {task_badge(&task)}
            <div>
                {session_link(
                    task.child_session_key.as_deref().unwrap_or_default(),
                    task.title().to_owned(),
                )}
                {task
                    .summary()
                    .map(|summary| {
                        view! {
                            <p class="hint" dir="auto">
                                {summary.to_owned()}
                            </p>
                        }
                    })}
            </div> <span class="hint">
                <LocalTime at=started_at />
                " · "
                {move || duration_words(ended_at.unwrap_or_else(|| clock.now()) - started_at)}
            </span>
        </li>
    }
    .into_any()
}

fn state(state: serde_json::Value) -> AnyView {
    view! {
        <section class="group" aria-label="State">
            <h2>"State"</h2>
            <pre class="sheet" tabindex="0">
                {format!("{state:#}")}
            </pre>
        </section>
    }
    .into_any()
}

/// Plain text if `key` is no session's.
fn session_link(key: &str, text: String) -> AnyView {
    match Address::parse(key, None, None) {
        Ok(address) => view! {
            <a href=Route::Session(address).href() dir="auto">
                {text}
            </a>
        }
        .into_any(),
        Err(_) => view! { <bdi>{text}</bdi> }.into_any(),
    }
}
