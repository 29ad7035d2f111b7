//! The pages, and the frame around them.

mod overview;
mod session;
mod sign_in;

use headway_model::viewer::order::Group;
use headway_model::viewer::route::Route;
use leptos::prelude::*;
pub use sign_in::SignIn;

use crate::components::{Brand, ConnectionNotice, Empty, Sidebar};
use crate::live::{Connection, Navigation, Sessions, Status};

#[component]
pub fn Root() -> AnyView {
    let route = expect_context::<Navigation>().route;
    let status = expect_context::<Connection>().status;
    Effect::new(|| document().set_title(&title()));
    let is_refused = Memo::new(move |_| status.get() == Status::Refused);
    let page = move || match route.get() {
        Route::Overview => overview::Overview(),
        Route::Session(address) => view! { <session::SessionPage address /> }.into_any(),
        Route::NotFound => NotFound(),
    };
    let signed_out = || view! { <SignIn refusal=Some("This browser's token is no longer accepted.".to_owned()) /> };
    view! {
        <Show when=move || !is_refused.get() fallback=signed_out>
            <div class="frame" class:stale=move || status.get() == Status::Reconnecting>
                <header class="masthead"><Brand /><ConnectionNotice /></header>
                <Show when=move || route.read().address().is_some()><Sidebar /></Show>
                {page}
            </div>
        </Show>
    }
    .into_any()
}

/// Counts what needs the user, so that a tab in the background can ask for attention.
pub fn title() -> String {
    let sessions = expect_context::<Sessions>();
    let waiting =
        sessions.ordered.read().iter().take_while(|(group, _)| *group == Group::NeedsYou).count();
    let page = match expect_context::<Navigation>().route.get() {
        Route::Overview => "Overview".to_owned(),
        Route::Session(address) => sessions.name_of(&address),
        Route::NotFound => "Not found".to_owned(),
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
        <main class="page">
            <h1 class="unseen">"Not found"</h1>
            <Empty title="There is no such page"><p><a href="/">"Go to the overview"</a></p></Empty>
        </main>
    }
    .into_any()
}
