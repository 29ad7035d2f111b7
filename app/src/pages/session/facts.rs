//! The facts under "Session details".

use headway_model::flow::FlowEntry;
use headway_model::session::{RunState, SessionRow};
use headway_model::time::duration_words;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::{ListAgents, QueryFlows};
use leptos::prelude::*;

use crate::components::card::LiveCard;
use crate::components::{StateBadge, flow_badge};
use crate::live::{Clock, Query, Row, Sessions, watch_flows};

const LATEST_FLOWS: i64 = 8;

#[component]
pub fn SessionFacts(live: LiveCard) -> AnyView {
    let (row, clock, sessions) =
        (live.row, expect_context::<Clock>(), expect_context::<Sessions>());
    let agents = Query::new(None, || Some(ListAgents {}));
    let agent = Memo::new(move |_| {
        let id = live.address.read_value().agent_id().to_owned();
        agents.value.get()?.agents.into_iter().find(|agent| agent.id == id && !live.is_outside())
    });
    let relatives = move |name: &'static str, is_related: fn(&SessionRow, &SessionRow) -> bool| {
        let related = Memo::new(move |_| {
            let is_related = |other: &&Row| {
                row.read().as_ref().is_some_and(|row| is_related(row, &other.read_untracked()))
            };
            sessions
                .ordered
                .read()
                .iter()
                .map(|(_, other)| other)
                .filter(is_related)
                .cloned()
                .collect::<Vec<_>>()
        });
        view! {
            <Show when=move || !related.read().is_empty()>
                <dt>{name}</dt>
                <dd>
                    <For
                        each=move || related.get()
                        key=|row| row.read_untracked().address.clone()
                        children=relative
                    />
                </dd>
            </Show>
        }
    };
    let entry = |name: &'static str, value: Memo<Option<String>>| {
        view! {
            <Show when=move || value.read().is_some()>
                <dt>{name}</dt>
                <dd>{value}</dd>
            </Show>
        }
        .into_any()
    };
    let fact = move |name, value: fn(&SessionRow, Clock) -> Option<String>| {
        entry(name, Memo::new(move |_| value(row.read().as_ref()?, clock)))
    };
    view! {
        <dl class="facts">
            {fact("Key", |row, _| Some(row.address.key().to_owned()))}
            {fact("Agent", |row, _| Some(row.address.agent_id().to_owned()))}
            {entry(
                "Model",
                Memo::new(move |_| Some(agent.get()?.model.unwrap_or("None configured".to_owned()))),
            )} {fact("Source", |row, _| Some(row.source.label().to_owned()))}
            {fact("Client", |row, _| row.identity.client_name.clone())}
            {fact("Host", |row, _| row.identity.host.clone())}
            {entry(
                "Folder",
                Memo::new(move |_| row.get()?.folder.or_else(|| agent.get()?.workspace)),
            )} {fact("Run started", |row, clock| Some(clock.time_of_day(row.started_at?)))}
            {fact(
                "Running for",
                |row, clock| Some(
                    duration_words(clock.now() - row.started_at.filter(|_| row.has_active_run)?),
                ),
            )} {fact("Run ended", run_end)}
            {fact("Tokens", |row, _| Some(row.run.as_ref()?.spending?.usage.to_string()))}
            {fact("Cost", |row, _| row.run.as_ref()?.spending?.cost_words())}
            {relatives("Parent", |row, other| row.spawned_by == Some(other.address.display_key()))}
            {relatives(
                "Subagents",
                |row, other| {
                    other
                        .spawned_by
                        .as_ref()
                        .is_some_and(|parent| *parent == row.address.display_key())
                },
            )} <Flows owner=live.address.read_value().display_key() />
        </dl>
    }
    .into_any()
}

#[component]
fn Flows(owner: String) -> AnyView {
    let flows = watch_flows(move || QueryFlows {
        session_key: Some(owner.clone()),
        limit: Some(LATEST_FLOWS),
        ..QueryFlows::default()
    });
    let entries = Memo::new(move |_| flows.value.get().map(|page| page.flows).unwrap_or_default());
    let line = |FlowEntry { flow, .. }| {
        view! {
            <p>
                <a href=Route::Flow(flow.flow_id.clone()).href()>{flow.goal.clone()}</a>
                " "
                {flow_badge(&flow)}
            </p>
        }
    };
    view! {
        <Show when=move || !entries.read().is_empty()>
            <dt>"Flows"</dt>
            <dd>{move || entries.get().into_iter().map(line).collect_view()}</dd>
        </Show>
    }
    .into_any()
}

fn relative(row: Row) -> AnyView {
    let row = RwSignal::from(row);
    let href = Route::Session(row.read_untracked().address.clone()).href();
    view! {
        <p>
            <a href=href>{move || row.read().display_name.clone()}</a>
            " "
            <StateBadge state=Signal::derive(move || row.read().progress_state) />
        </p>
    }
    .into_any()
}

fn run_end(row: &SessionRow, clock: Clock) -> Option<String> {
    let run = row.run.as_ref()?;
    let ended_at = run.ended_at?;
    let how = match run.state {
        RunState::Lost => "when it had stopped reporting".to_owned(),
        _ => format!("after {}", duration_words(ended_at - run.started_at)),
    };
    Some(format!("{}, {how}", clock.time_of_day(ended_at)))
}
