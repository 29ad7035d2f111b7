//! The list of sessions beside a session's page.

use headway_model::viewer::route::Route;
use leptos::prelude::*;

use super::StateBadge;
use super::session_line::UnseenMark;
use crate::live::{Navigation, Row, Sessions};

/// The overview lists the rest.
const MAX_ROWS: usize = 100;

#[component]
pub fn Sidebar() -> AnyView {
    let ordered = expect_context::<Sessions>().ordered;
    let rows = move || {
        ordered.read().iter().take(MAX_ROWS).map(|(_, row)| row.clone()).collect::<Vec<_>>()
    };
    view! {
        <nav class="sidebar" aria-label="Sessions">
            <ul>
                <For each=rows key=|row| row.read_untracked().address.clone() let:row>
                    <SidebarRow row />
                </For>
            </ul>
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
