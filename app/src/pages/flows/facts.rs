//! What stands beside a flow's steps: its arguments, and the facts of its run.

use headway_model::Millis;
use headway_model::address::Address;
use headway_model::flow::{Flow, FlowStatus, Wait};
use headway_model::viewer::route::Route;
use headway_model::wire::methods::PipelineSteps;
use leptos::prelude::*;

use crate::components::LocalTime;
use crate::live::Clock;

pub fn arguments(run: &PipelineSteps) -> AnyView {
    if run.args.is_empty() {
        return ().into_any();
    }
    let lines: Vec<_> = run.args.iter().map(|it| fact(&it.name, Some(it.value.clone()))).collect();
    view! {
        <section class="group" aria-label="Arguments">
            <h2>"Arguments"</h2>
            <dl class="facts run-arguments">{lines}</dl>
        </section>
    }
    .into_any()
}

/// With a `run`, it leaves out what the steps say better.
pub fn facts(flow: Flow, run: Option<&PipelineSteps>) -> AnyView {
    let (clock, is_bare) = (expect_context::<Clock>(), run.is_none());
    let (start, owner) =
        if flow.is_pipeline() { ("Started", "Session") } else { ("Created", "Owner") };
    let shows_blocker = is_bare || flow.status == FlowStatus::Blocked;
    let wait = awaited(&flow, clock);
    let wake = flow.wake.map(|wake| wake.name.unwrap_or(wake.reason.to_string()));
    let lines = vec![
        fact("Step", flow.current_step.filter(|_| is_bare)),
        fact("Waits for", wait),
        fact("Blocker", flow.blocked_summary.or(flow.blocked_task_id).filter(|_| shows_blocker)),
        fact("Woken by", wake.filter(|_| is_bare)),
        time(start, Some(flow.created_at)),
        time("Cancel requested", flow.cancel_requested_at),
        time("Ended", flow.ended_at),
        fact("By", run.map(|run| run.initiator.clone())),
        fact("File", run.map(|run| run.file.clone())),
        line(owner, Some(session_link(&flow.owner_key, flow.owner_key.clone()))),
        fact("Controller", flow.controller_id.filter(|_| is_bare)),
        fact("Revision", is_bare.then_some(flow.revision.to_string())),
        fact("Id", Some(flow.flow_id)),
    ];
    view! {
        <section class="group" aria-label="Run">
            <h2>"Run"</h2>
            <dl class="facts">{lines}</dl>
        </section>
    }
    .into_any()
}

fn fact(name: &str, value: Option<String>) -> AnyView {
    line(name, value.map(|value| view! { <bdi>{value}</bdi> }.into_any()))
}

fn time(name: &str, at: Option<Millis>) -> AnyView {
    line(name, at.map(|at| view! { <LocalTime at /> }.into_any()))
}

fn line(name: &str, value: Option<AnyView>) -> AnyView {
    let Some(value) = value else { return ().into_any() };
    let name = name.to_owned();
    view! {
        <dt>{name}</dt>
        <dd>{value}</dd>
    }
    .into_any()
}

fn awaited(flow: &Flow, clock: Clock) -> Option<String> {
    if flow.gate().is_some() {
        return Some(format!(
            "A person's {}",
            if flow.waits_for_input() { "answer" } else { "approval" }
        ));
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

/// Plain text if `key` is no session's.
pub fn session_link(key: &str, text: String) -> AnyView {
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
