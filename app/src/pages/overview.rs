//! Every session, with those that need their user first.

use headway_model::viewer::order::Group;
use leptos::prelude::*;

use crate::components::{Disclosure, Empty, SessionTile};
use crate::live::{Row, Sessions};

#[component]
pub fn Overview() -> AnyView {
    let sessions = expect_context::<Sessions>();
    let rows_of = move |wanted: Group| {
        Memo::new(move |_| {
            sessions
                .ordered
                .read()
                .iter()
                .filter(|(group, _)| *group == wanted)
                .map(|(_, row)| row.clone())
                .collect()
        })
    };
    let groups = [Group::NeedsYou, Group::Failed, Group::Working, Group::Recent];
    view! {
        <main class="page overview">
            <h1>"Overview"</h1>
            <Show when=move || !sessions.is_known.get()>
                <Empty title="The sessions cannot be read"><p>"The gateway's database is not answering. This page keeps trying."</p></Empty>
            </Show>
            <Show when=move || sessions.is_known.get() && sessions.ordered.read().is_empty()><NoSessions /></Show>
            {groups.map(|group| view! { <GroupSection group rows=rows_of(group) /> })}
            <Earlier rows=rows_of(Group::Earlier) />
        </main>
    }
    .into_any()
}

#[component]
fn GroupSection(group: Group, rows: Memo<Vec<Row>>) -> AnyView {
    view! {
        <Show when=move || !rows.read().is_empty()>
            <section class="group">
                <h2>{group.label()}" "<span class="count">{move || rows.read().len()}</span></h2>
                <Tiles rows />
            </section>
        </Show>
    }
    .into_any()
}

#[component]
fn Earlier(rows: Memo<Vec<Row>>) -> AnyView {
    let open = RwSignal::new(false);
    view! {
        <Show when=move || !rows.read().is_empty()>
            <div class="group">
                <Disclosure id="earlier" title=Group::Earlier.label() open><Show when=move || open.get()><Tiles rows /></Show></Disclosure>
            </div>
        </Show>
    }
    .into_any()
}

#[component]
fn Tiles(rows: Memo<Vec<Row>>) -> AnyView {
    view! {
        <ul class="tiles">
            <For each=move || rows.get() key=|row| row.read_untracked().address.clone() let:row><SessionTile row /></For>
        </ul>
    }
    .into_any()
}

#[component]
fn NoSessions() -> AnyView {
    view! {
        <Empty title="No sessions yet">
            <p>"Give an agent the progress card tool, and each of its conversations appears here. For Claude Code:"</p>
            <pre tabindex="0">"claude mcp add --scope user headway -- headway mcp"</pre>
            <p>"Or write a card from any script:"</p>
            <pre tabindex="0">"headway card set --session demo --doing \"Try Headway\""</pre>
        </Empty>
    }
    .into_any()
}
