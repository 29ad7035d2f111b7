//! The pages, and the frame around them.

mod dashboard;
mod embed;
mod flows;
mod frame;
mod overview;
mod schedules;
mod session;
mod settings;
mod sign_in;

use headway_model::viewer::route::Route;
use leptos::prelude::*;
pub use sign_in::{EmbedRefusal, SignIn};

use crate::components::{ConnectionNotice, Empty, Hovercard, Toasts};
use crate::live::{Connection, Navigation, Sessions, Status};

#[component]
pub fn Root() -> AnyView {
    let route = expect_context::<Navigation>().route;
    let status = expect_context::<Connection>().status;
    Effect::new(|| document().set_title(&title()));
    let is_embedded = route.read_untracked().is_embed();
    let refusal = Memo::new(move |_| match status.get() {
        Status::Refused(reason) => Some(reason.to_owned()),
        _ => None,
    });
    let refused = move || match is_embedded {
        true => view! { <EmbedRefusal refusal=refusal.get() /> }.into_any(),
        false => view! { <SignIn refusal=refusal.get() /> }.into_any(),
    };
    let page = move || match route.get() {
        Route::Overview => overview::Overview(),
        Route::Session(address) => view! { <session::SessionPage address /> }.into_any(),
        Route::Dashboard(address) => view! { <dashboard::Dashboard address /> }.into_any(),
        Route::EmbeddedChat(address) => view! { <embed::EmbeddedChat address /> }.into_any(),
        Route::EmbeddedCard(address) => view! { <embed::EmbeddedCard address /> }.into_any(),
        Route::Flows => flows::FlowsPage(),
        Route::Flow(id) => view! { <flows::FlowPage id /> }.into_any(),
        Route::Schedules => schedules::SchedulesPage(),
        Route::Job(id) => view! { <schedules::JobPage id /> }.into_any(),
        Route::Settings => settings::Settings(),
        Route::NotFound => NotFound(),
    };
    view! {
        <Show when=move || refusal.read().is_none() fallback=refused>
            <div class:frame=!is_embedded class:stale=move || status.get() == Status::Reconnecting>
                {(!is_embedded).then(frame::Sidebar)}
                {page}
                <ConnectionNotice />
                <Toasts />
                <Hovercard />
            </div>
        </Show>
    }
    .into_any()
}

/// Counts what needs the user, so that a tab in the background can ask for attention.
pub fn title() -> String {
    if matches!(expect_context::<Connection>().status.get(), Status::Refused(_)) {
        return "Headway".to_owned();
    }
    let (sessions, route) =
        (expect_context::<Sessions>(), expect_context::<Navigation>().route.get());
    let waiting = frame::waiting_count(sessions);
    let page = match (&route, route.address()) {
        (_, Some(address)) => sessions.name_of(address),
        (Route::Overview, _) => "Overview".to_owned(),
        (Route::Flows | Route::Flow(_), _) => "Flows".to_owned(),
        (Route::Schedules | Route::Job(_), _) => "Schedules".to_owned(),
        (Route::Settings, _) => "Settings".to_owned(),
        _ => "Not found".to_owned(),
    };
    if waiting == 0 {
        format!("{page} · Headway")
    } else {
        format!("({waiting}) {page} · Headway")
    }
}

#[component]
fn NotFound() -> AnyView {
    view! {
        <main id="main" class="page">
            <h1 class="visually-hidden">"Not found"</h1>
            <Empty title="There is no such page">
                <p>
                    <a href="/">"Go to the overview"</a>
                </p>
            </Empty>
        </main>
    }
    .into_any()
}
