//! Every session, with those that need their user first.

use std::collections::HashSet;

use headway_model::SECOND;
use headway_model::viewer::order::Group;
use headway_model::wire::methods::ListSessions;
use leptos::prelude::*;

use crate::components::{Disclosure, Empty, SessionLine};
use crate::live::{Clock, Connection, Query, Row, Sessions};

/// Cards change, so an open search is made again this often.
const SEARCH_AGAIN: i64 = 3 * SECOND;

#[component]
pub fn Overview() -> AnyView {
    let sessions = expect_context::<Sessions>();
    let (search, agent) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let shown = matching(search, agent);
    let rows_of = move |wanted: Group| {
        Memo::new(move |_| {
            shown
                .read()
                .iter()
                .filter(|(group, _)| *group == wanted)
                .map(|(_, row)| row.clone())
                .collect()
        })
    };
    let has_sessions = Memo::new(move |_| !sessions.ordered.read().is_empty());
    view! {
        <main id="main" class="page overview">
            <div class="page-head">
                <h1>"Overview"</h1>
                <Show when=move || has_sessions.get()>
                    <Filters search agent />
                </Show>
            </div>
            <Show when=move || !sessions.is_known.get()>
                <Empty title="The sessions cannot be read">
                    <p>"The gateway's database is not answering. This page keeps trying."</p>
                </Empty>
            </Show>
            <Show when=move || sessions.is_known.get() && !has_sessions.get()>
                <NoSessions />
            </Show>
            <Show when=move || has_sessions.get() && shown.read().is_empty()>
                <Empty title="No session matches">
                    <p>
                        "The search looks in names, projects, replies, steps and notes. Try fewer words."
                    </p>
                </Empty>
            </Show>
            {[Group::NeedsYou, Group::Failed, Group::Working, Group::Recent]
                .map(|group| view! { <GroupSection group rows=rows_of(group) /> })}
            <Earlier rows=rows_of(Group::Earlier) search />
            <Show when=move || sessions.has_more.get()>
                <p class="hint group">"Older sessions are not listed; a search finds them."</p>
            </Show>
        </main>
    }
    .into_any()
}

/// The rows that the filters let through. The gateway searches, since rows hold only a summary of each card.
fn matching(search: RwSignal<String>, agent: RwSignal<String>) -> Memo<Vec<(Group, Row)>> {
    let (sessions, clock) = (expect_context::<Sessions>(), expect_context::<Clock>());
    let round = Memo::new(move |_| clock.now() / SEARCH_AGAIN);
    let found = Query::new(None, move || {
        let search = Some(search.get()).filter(|text| !text.trim().is_empty())?;
        round.get();
        Some(ListSessions { search: Some(search), ..ListSessions::most() })
    });
    Effect::new(move || _ = found.value.get().map(|list| sessions.add_missing(list.sessions)));
    let found = Memo::new(move |_| {
        Some(
            found
                .value
                .read()
                .as_ref()?
                .sessions
                .iter()
                .map(|row| row.address.clone())
                .collect::<HashSet<_>>(),
        )
    });
    Memo::new(move |_| {
        let (agent, found) = (agent.read(), found.read());
        let passes = |(_, row): &&(Group, Row)| {
            let address = &row.read_untracked().address;
            (agent.is_empty() || address.agent_id() == *agent)
                && found.as_ref().is_none_or(|found| found.contains(address))
        };
        sessions.ordered.read().iter().filter(passes).cloned().collect()
    })
}

#[component]
fn Filters(search: RwSignal<String>, agent: RwSignal<String>) -> AnyView {
    let agents = expect_context::<Connection>().viewer.get_untracked().agents;
    let by_agent = (agents.len() > 1).then(|| {
        view! {
            <select
                aria-label="Agent"
                on:change=move |change| agent.set(event_target_value(&change))
            >
                <option value="">"All agents"</option>
                {agents
                    .into_iter()
                    .map(|id| view! { <option value=id.clone()>{id.clone()}</option> })
                    .collect_view()}
            </select>
        }
    });
    view! {
        <input
            type="search"
            aria-label="Search sessions"
            placeholder="Search sessions"
            maxlength="120"
            bind:value=search
        />
        {by_agent}
    }
    .into_any()
}

#[component]
fn GroupSection(group: Group, rows: Memo<Vec<Row>>) -> AnyView {
    view! {
        <Show when=move || !rows.read().is_empty()>
            <section class="group">
                <h2>{group.label()}" "<span class="count">{move || rows.read().len()}</span></h2>
                <Lines rows />
            </section>
        </Show>
    }
    .into_any()
}

#[component]
fn Earlier(rows: Memo<Vec<Row>>, search: RwSignal<String>) -> AnyView {
    let open = RwSignal::new(false);
    let is_searching = Memo::new(move |_| !search.read().is_empty());
    Effect::watch(
        move || is_searching.get(),
        move |is_searching, _, _| open.set(*is_searching),
        false,
    );
    view! {
        <Show when=move || !rows.read().is_empty()>
            <div class="group">
                <Disclosure id="earlier" title=Group::Earlier.label() open>
                    <Show when=move || open.get()>
                        <Lines rows />
                    </Show>
                </Disclosure>
            </div>
        </Show>
    }
    .into_any()
}

#[component]
fn Lines(rows: Memo<Vec<Row>>) -> AnyView {
    view! {
        <ul class="lines">
            <For each=move || rows.get() key=|row| row.read_untracked().address.clone() let:row>
                <SessionLine row />
            </For>
        </ul>
    }
    .into_any()
}

#[component]
fn NoSessions() -> AnyView {
    view! {
        <Empty title="No sessions yet">
            <p>"Connect your coding agents, and each of their conversations appears here."</p>
            <pre tabindex="0">"headway connect"</pre>
            <p>"Or write a card from any script:"</p>
            <pre tabindex="0">"headway card set --session demo --doing \"Try Headway\""</pre>
        </Empty>
    }
    .into_any()
}
