//! Renaming, resetting and deleting a session.

use headway_model::access::Scope;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::{DeleteSession, PatchSession, ResetSession};
use leptos::prelude::*;

use crate::components::card::LiveCard;
use crate::components::{Dialog, Menu, MenuItem};
use crate::live::browser::storage;
use crate::live::{Connection, Navigation, Notices};

const RESET_EFFECT: &str = "Its run stops, its card is cleared, and the agent starts afresh. \
    Earlier messages stay readable.";
const DELETE_EFFECT: &str =
    "Its card, history, messages and dashboard are removed for everyone. This cannot be undone.";

#[derive(Clone, Copy)]
enum Action {
    Rename,
    Reset,
    Delete,
}

#[component]
pub fn SessionMenu(live: LiveCard) -> AnyView {
    let connection = expect_context::<Connection>();
    let chosen = RwSignal::new(None);
    let item = move |label: &'static str, action| {
        view! { <MenuItem label on_choose=move || chosen.set(Some(action)) /> }
    };
    let is_deletable = move || connection.may(Scope::Admin) && !live.address.read_value().is_main();
    view! {
        <Show when=move || connection.may(Scope::Write) && live.row.read().is_some()>
            <Menu label="Session options">
                {item("Rename", Action::Rename)} <Show when=move || connection.may(Scope::Admin)>
                    <hr />
                    {item("Reset", Action::Reset)}
                </Show> <Show when=is_deletable>{item("Delete", Action::Delete)}</Show>
            </Menu>
        </Show>
        {move || {
            chosen
                .get()
                .map(|action| confirmation(action, live, Callback::new(move |()| chosen.set(None))))
        }}
    }
    .into_any()
}

fn confirmation(action: Action, live: LiveCard, on_close: Callback<()>) -> AnyView {
    let (connection, notices, navigation) = (
        expect_context::<Connection>(),
        expect_context::<Notices>(),
        expect_context::<Navigation>(),
    );
    let label = live.row.get_untracked().and_then(|row| row.label).unwrap_or_default();
    let draft_name = format!("name.{}", live.address.read_value().display_key());
    let name = storage::draft(&draft_name, label);
    let on_close = move || {
        if matches!(action, Action::Rename) {
            storage::forget_draft(&draft_name);
        }
        on_close.run(())
    };
    let on_action = move || {
        let (key, agent_id) =
            live.address.with_value(|address| (address.key().to_owned(), address.agent_param()));
        match action {
            Action::Rename => notices.attempt(connection.call(PatchSession {
                key,
                agent_id,
                label: name.get_untracked(),
            })),
            Action::Reset => notices.attempt(connection.call(ResetSession {
                key,
                agent_id,
                reason: None,
                expected_session_id: None,
            })),
            Action::Delete => notices.attempt(async move {
                connection
                    .call(DeleteSession { key, agent_id })
                    .await
                    .map(|_| navigation.go(Route::Overview))
            }),
        }
    };
    let (title, action, content) = match action {
        Action::Rename => (
            "Rename this session",
            "Save",
            view! { <input aria-label="Name" maxlength="80" bind:value=name /> }.into_any(),
        ),
        Action::Reset => ("Reset this session?", "Reset", RESET_EFFECT.into_any()),
        Action::Delete => ("Delete this session?", "Delete", DELETE_EFFECT.into_any()),
    };
    view! {
        <Dialog title action on_action on_close>
            <p class="field">{content}</p>
        </Dialog>
    }
    .into_any()
}
