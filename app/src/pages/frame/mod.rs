//! What stands beside every page: the way to the others, and the sessions or their projects.

mod keys;
mod new_session;
mod projects;
mod session_list;

use headway_model::access::Scope;
use headway_model::viewer::order::Group;
use headway_model::viewer::route::Route;
use leptos::prelude::*;
pub use projects::watch_projects;

use crate::components::{Icon, icon};
use crate::live::{Connection, Navigation, Sessions};

#[component]
pub fn Sidebar() -> AnyView {
    let (connection, route) =
        (expect_context::<Connection>(), expect_context::<Navigation>().route);
    let is_in_session = Memo::new(move |_| route.read().address().is_some());
    let sessions = expect_context::<Sessions>();
    let waiting = Memo::new(move |_| waiting_count(sessions));
    let page = move |target: Route, label: &'static str, mark: Icon, scope: Scope| {
        let (href, is_overview) = (target.href(), target == Route::Overview);
        let is_current = Memo::new(move |_| match route.get() {
            Route::Flow(_) => target == Route::Flows,
            Route::Job(_) => target == Route::Schedules,
            route => route == target,
        });
        let badge = move || {
            (is_overview && waiting.get() > 0).then(|| {
                view! {
                    <span class="badge" aria-hidden="true">
                        {waiting}
                    </span>
                }
            })
        };
        view! {
            <Show when=move || connection.may(scope)>
                <a href=href.clone() aria-current=move || is_current.get().then_some("page")>
                    {icon(mark)}
                    <span>{label}</span>
                    {badge}
                </a>
            </Show>
        }
    };
    view! {
        <header class="sidebar">
            <a class="skip-link" href="#main">
                "Skip to content"
            </a>
            <div class="brand">
                <a href="/">{icon(Icon::Logo)}"Headway"</a>
                <Show when=move || connection.may(Scope::Write)>
                    <new_session::NewSession />
                </Show>
            </div>
            <Show when=move || connection.viewer.read().is_demo>
                <p class="demo-mark">
                    <b>"Demo"</b>
                    " All of this is made up."
                </p>
            </Show>
            <nav class="pages" aria-label="Pages">
                {page(Route::Overview, "Overview", Icon::Inbox, Scope::View)}
                {page(Route::Flows, "Flows", Icon::Flows, Scope::Read)}
                {page(Route::Schedules, "Schedules", Icon::Calendar, Scope::Admin)}
                {page(Route::Settings, "Settings", Icon::Settings, Scope::View)}
            </nav>
            <Show when=move || is_in_session.get() fallback=projects::Projects>
                <session_list::SessionList />
            </Show>
            <div class="side-foot">
                <keys::Keys />
            </div>
        </header>
    }
    .into_any()
}

/// A subagent's question shows on its parent too, and counts once.
pub fn waiting_count(sessions: Sessions) -> usize {
    let ordered = sessions.ordered.read();
    let waiting = ordered.iter().take_while(|(group, _)| *group == Group::NeedsYou);
    waiting.filter(|(_, row)| row.read_untracked().spawned_by.is_none()).count()
}
