//! Every flow, and what the audit has to say about them.

mod detail;
mod facts;
mod findings;
mod gate;
mod items;
mod output;
mod steps;

pub use detail::FlowPage;
use headway_model::flow::{FlowEntry, FlowStatus};
use headway_model::viewer::route::{Route, query_of};
use headway_model::wire::methods::QueryFlows;
use leptos::prelude::*;

use self::findings::Findings;
use crate::components::{Age, Empty, ReadFailure, capitalised, flow_badge};
use crate::live::{Navigation, watch_flows};

const COLUMNS: [&str; 8] =
    ["Goal", "Status", "Tasks", "Controller", "Mode", "Rev", "TaskFlow", "Updated"];
const SHORT_ID_CHARS: usize = 8;

#[component]
pub fn FlowsPage() -> AnyView {
    let navigation = expect_context::<Navigation>();
    let wanted = Memo::new(move |_| QueryFlows::in_address(&navigation.query.read()));
    let (status, cursor) = (Memo::new(move |_| wanted.get().0), Memo::new(move |_| wanted.get().1));
    let show = move |status: &str, cursor: Option<String>| {
        navigation.set_query(query_of([("status", status), ("page", &cursor.unwrap_or_default())]))
    };
    let turn = move |cursor| show(status.get().map_or("", FlowStatus::as_str), cursor);
    let flows = watch_flows(move || QueryFlows {
        status: status.get(),
        cursor: cursor.get(),
        ..QueryFlows::briefly()
    });
    let entries = Memo::new(move |_| flows.value.get().map(|page| page.flows).unwrap_or_default());
    let older =
        Memo::new(move |_| flows.value.read().as_ref().and_then(|page| page.next_cursor.clone()));
    let filter = move |change| show(&event_target_value(&change), None);
    let option = move |&it: &FlowStatus| {
        let is_chosen = move || status.get() == Some(it);
        view! {
            <option value=it.as_str() selected=is_chosen prop:selected=is_chosen>
                {capitalised(it.as_str())}
            </option>
        }
    };
    view! {
        <main id="main" class="page flows">
            <div class="page-head">
                <h1>"Flows"</h1>
                <select aria-label="Status" on:change=filter>
                    <option value="">"Every status"</option>
                    {FlowStatus::ALL.iter().map(option).collect_view()}
                </select>
            </div>
            <ReadFailure title="The flows cannot be shown" query=flows />
            <Show when=move || {
                flows.value.read().is_some() && entries.read().is_empty()
            }>{move || if status.read().is_some() { NoMatch() } else { NoFlows() }}</Show>
            <Show when=move || !entries.read().is_empty()>
                <div class="sheet" tabindex="0" role="region" aria-label="Flows">
                    <table>
                        <thead>
                            <tr>{COLUMNS.map(|name| view! { <th scope="col">{name}</th> })}</tr>
                        </thead>
                        <tbody>
                            <For
                                each=move || entries.get()
                                key=|entry| entry.flow.flow_id.clone()
                                let:first
                            >
                                <FlowRow first entries />
                            </For>
                        </tbody>
                    </table>
                </div>
            </Show>
            <p class="actions group">
                <Show when=move || cursor.read().is_some()>
                    <button class="button" on:click=move |_| turn(None)>
                        "Newest"
                    </button>
                </Show>
                <Show when=move || older.read().is_some()>
                    <button class="button" on:click=move |_| turn(older.get())>
                        "Older"
                    </button>
                </Show>
            </p>
            <Findings />
        </main>
    }
    .into_any()
}

/// `first` is the entry as it was when it appeared; the rest follows `entries`.
#[component]
fn FlowRow(first: FlowEntry, entries: Memo<Vec<FlowEntry>>) -> AnyView {
    let flow = first.flow.clone();
    let entry = Memo::new(move |_| {
        entries
            .read()
            .iter()
            .find(|entry| entry.flow.flow_id == first.flow.flow_id)
            .unwrap_or(&first)
            .clone()
    });
    let step = move || {
        entry.get().flow.current_step.map(|step| {
            view! {
                <span class="hint" dir="auto">
                    {step}
                </span>
            }
        })
    };
    view! {
        <tr>
            <th scope="row">
                <a data-row href=Route::Flow(flow.flow_id.clone()).href() dir="auto">
                    {flow.goal}
                </a>
                {step}
            </th>
            <td>{move || flow_badge(&entry.read().flow)}</td>
            <td>{move || entry.read().task_summary.to_string()}</td>
            <td>{flow.controller_id.unwrap_or("–".to_owned())}</td>
            <td>{capitalised(flow.sync_mode.as_str())}</td>
            <td>{move || entry.read().flow.revision}</td>
            <td>
                <code>{flow.flow_id.chars().take(SHORT_ID_CHARS).collect::<String>()}</code>
            </td>
            <td>
                <Age of=Signal::derive(move || entry.read().flow.updated_at) />
            </td>
        </tr>
    }
    .into_any()
}

#[component]
fn NoMatch() -> AnyView {
    view! {
        <Empty title="No flow has this status">
            <p>"Choose another status above."</p>
        </Empty>
    }
    .into_any()
}

#[component]
fn NoFlows() -> AnyView {
    view! {
        <Empty title="No flows yet">
            <p>
                "A flow is multi-step work that survives restarts. Subagents, pipelines and your own controllers each make one. Try:"
            </p>
            <pre tabindex="0">"examples/weekly-report.mjs"</pre>
        </Empty>
    }
    .into_any()
}
