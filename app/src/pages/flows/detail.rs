//! One flow: what it waits for, its steps or tasks in order, and its facts.

use headway_model::access::Scope;
use headway_model::flow::{Flow, FlowEntry, Task};
use headway_model::time::duration_words;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::{CancelFlow, GetPipelineSteps, QueryFlows};
use leptos::prelude::*;

use super::facts::{arguments, facts, session_link};
use super::gate::{self, Gate};
use super::steps::{Steps, tally};
use crate::components::{Dialog, Empty, LocalTime, ReadFailure, flow_badge, task_badge};
use crate::live::{Clock, Connection, Notices, Query, watch_flows};

#[component]
pub fn FlowPage(id: String) -> AnyView {
    let (connection, clock) = (expect_context::<Connection>(), expect_context::<Clock>());
    // The steps replace the tasks, of which a loop has thousands.
    let is_brief = RwSignal::new(false);
    let query = watch_flows(move || QueryFlows {
        lookup: Some(id.clone()),
        brief: is_brief.get_untracked().then_some(true),
        ..QueryFlows::default()
    });
    let entry = Memo::new(move |_| query.value.get()?.flows.pop());
    let flow = Memo::new(move |_| entry.get().map(|entry| entry.flow));
    let is_missing = move || query.value.read().is_some() && entry.read().is_none();
    let is_pipeline = Memo::new(move |_| flow.read().as_ref().is_some_and(Flow::is_pipeline));
    let wants_steps = move || is_pipeline.get() && connection.may(Scope::Admin);
    // It follows `entry`, since an attempt can end with no change to the flow.
    let steps = Query::new(None, move || {
        let flow_id = entry.read().as_ref()?.flow.flow_id.clone();
        wants_steps().then_some(GetPipelineSteps { flow_id })
    });
    let run = steps.value;
    let has_steps = Memo::new(move |_| run.read().is_some());
    Effect::new(move || is_brief.set(has_steps.get()));
    // What the steps would push aside waits for them. If they cannot be read, the tasks stand in.
    let is_settled =
        Memo::new(move |_| has_steps.get() || !wants_steps() || steps.error.read().is_some());
    let progress = move || {
        let (flow, run) = (flow.read(), run.read());
        let words = tally(flow.as_ref()?, run.as_ref()?, clock);
        Some(view! { <span class="hint count">{words}</span> })
    };
    let work = move || match (has_steps.get(), is_settled.get()) {
        (true, _) => view! { <Steps flow run /> }.into_any(),
        (_, true) => entry.get().map(|entry| view! { <Timeline entry /> }).into_any(),
        _ => view! { <p class="hint group">"Reading the steps…"</p> }.into_any(),
    };
    let warnings = move || {
        let warnings = run.read().as_ref().map(|run| run.warnings.clone()).unwrap_or_default();
        warnings
            .into_iter()
            .map(|text| {
                view! {
                    <p class="hint group" role="note">
                        {text}
                    </p>
                }
            })
            .collect_view()
    };
    let side = move || {
        let (flow, run) = (flow.get().filter(|_| is_settled.get())?, run.read());
        let (arguments, answers) = (run.as_ref().map(arguments), gate::answers(&flow));
        let facts = facts(flow, run.as_ref());
        Some(view! { <div class="flow-side">{arguments}{facts}{answers}</div> })
    };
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
                {progress}
                {move || is_pipeline.get().then(|| view! { <span class="tag">"Pipeline"</span> })}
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
            <div class="flow-body">
                <div class="flow-work">
                    <Gate flow run />
                    {warnings}
                    {work}
                    {move || {
                        flow.get()
                            .filter(|flow| !flow.is_pipeline())
                            .and_then(|flow| flow.state_json)
                            .map(state)
                    }}
                </div>
                {side}
            </div>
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
            <button
                class="button"
                disabled=move || !connection.is_ready()
                on:click=move |_| is_asking.set(true)
            >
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
