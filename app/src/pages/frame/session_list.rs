//! The list of sessions beside a session's page.

use headway_model::viewer::order::Group;
use headway_model::viewer::route::Route;
use leptos::prelude::*;

use crate::components::{StateBadge, UnseenMark};
use crate::live::{Navigation, Row, Sessions};

/// The overview lists the rest.
const MAX_ROWS: usize = 100;

#[component]
pub fn SessionList() -> AnyView {
    let ordered = expect_context::<Sessions>().ordered;
    let section = move |group: Group| {
        let rows = Memo::new(move |_| {
            let ordered = ordered.read();
            let own = ordered.iter().take(MAX_ROWS).filter(|(other, _)| *other == group);
            Vec::from_iter(own.map(|(_, row)| row.clone()))
        });
        view! {
            <Show when=move || !rows.read().is_empty()>
                <p class="side-heading" aria-hidden="true">
                    {group.label()}
                </p>
                <ul>
                    <For
                        each=move || rows.get()
                        key=|row| row.read_untracked().address.clone()
                        let:row
                    >
                        <SidebarRow row />
                    </For>
                </ul>
            </Show>
        }
    };
    view! {
        <nav class="side-list" aria-label="Sessions">
            {Group::ALL
                .into_iter()
                .filter(|group| *group != Group::Archived)
                .map(section)
                .collect_view()}
            <Show when=move || { ordered.read().len() > MAX_ROWS }>
                <a class="sidebar-more" href="/">
                    "All sessions"
                </a>
            </Show>
        </nav>
    }
    .into_any()
}

#[component]
fn SidebarRow(row: Row) -> AnyView {
    let row = RwSignal::from(row);
    let route = expect_context::<Navigation>().route;
    let address = row.read_untracked().address.clone();
    let href = Route::Session(address.clone()).href();
    view! {
        <li>
            <a
                href=href
                aria-current=move || (route.read().address() == Some(&address)).then_some("page")
            >
                <span class="sidebar-name" dir="auto">
                    {move || row.read().display_name.clone()}
                </span>
                " "
                <UnseenMark row />
                " "
                <StateBadge state=Signal::derive(move || row.read().progress_state) />
                " "
                <span class="count">
                    {move || row.read().count().map(|count| count.to_string())}
                </span>
            </a>
        </li>
    }
    .into_any()
}
