//! Starts a conversation with one of the gateway's own agents.

use headway_model::viewer::route::Route;
use headway_model::wire::methods::CreateSession;
use leptos::prelude::*;

use crate::components::{Icon, IconButton, Menu, MenuItem};
use crate::live::{Connection, Navigation, Notices};

const NEW_SESSION: &str = "New session";

#[component]
pub fn NewSession() -> AnyView {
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
            view! { <IconButton icon=Icon::Plus label=NEW_SESSION on_press=move || start(only.clone()) /> }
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
