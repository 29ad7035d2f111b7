//! The bar at the top of every page.

use headway_model::access::Scope;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::CreateSession;
use leptos::prelude::*;

use crate::components::{Icon, Menu, MenuItem, icon};
use crate::live::{Connection, Navigation, Notices};

const NEW_SESSION: &str = "New session";

#[component]
pub fn Masthead() -> AnyView {
    let connection = expect_context::<Connection>();
    view! {
        <header class="masthead">
            <a class="skip-link" href="#main">
                "Skip to content"
            </a>
            <a class="brand" href="/">
                {icon(Icon::Logo)}
                "Headway"
            </a>
            <Show when=move || connection.may(Scope::Read)>
                <a class="masthead-link" href=Route::Flows.href()>
                    "Flows"
                </a>
            </Show>
            <Show when=move || connection.may(Scope::Write)>
                <NewSession />
            </Show>
            <a
                class="icon-button"
                href=Route::Settings.href()
                aria-label="Settings"
                title="Settings"
            >
                {icon(Icon::Settings)}
            </a>
        </header>
    }
    .into_any()
}

#[component]
fn NewSession() -> AnyView {
    let (connection, navigation, notices) = (
        expect_context::<Connection>(),
        expect_context::<Navigation>(),
        expect_context::<Notices>(),
    );
    let start = move |agent: String| {
        let params = CreateSession {
            agent_id: Some(agent),
            label: Some("New conversation".to_owned()),
            key: None,
        };
        notices.attempt(async move {
            connection
                .call(params)
                .await
                .map(|created| navigation.go(Route::Session(created.entry.address)))
        });
    };
    let item = move |agent: String| view! { <MenuItem label=agent.clone() on_choose=move || start(agent.clone()) /> };
    match connection.viewer.get_untracked().agents.as_slice() {
        [only] => {
            let only = only.clone();
            view! {
                <button class="button" aria-label=NEW_SESSION on:click=move |_| start(only.clone())>
                    {icon(Icon::Plus)}
                    <span class="wide-only">{NEW_SESSION}</span>
                </button>
            }
            .into_any()
        }
        _ => view! {
            <Menu label=NEW_SESSION beside=Icon::Plus>
                {move || connection.viewer.get().agents.into_iter().map(item).collect_view()}
            </Menu>
        }
        .into_any(),
    }
}
