//! One session: its activity, and Details on request.

mod details;
mod facts;

use headway_model::address::Address;
use headway_model::session::ProgressState;
use headway_model::viewer::card_slot::ReadStatus;
use leptos::prelude::*;

use self::details::{DetailsButton, DetailsPanel};
use crate::components::card::{LiveCard, StepAnnouncer};
use crate::components::{Empty, History, StateBadge, state_name};
use crate::live::Sessions;

#[component]
pub fn SessionPage(address: Address) -> AnyView {
    let sessions = expect_context::<Sessions>();
    let live = LiveCard::watch(&address);
    let address = StoredValue::new(address);
    let is_open = RwSignal::new(false);
    let is_denied = Memo::new(move |_| live.status.get() == ReadStatus::Denied);
    let exists = Memo::new(move |_| live.row.read().is_some());
    let activity = move || match (is_denied.get(), exists.get()) {
        (true, _) => NoAccess(),
        (false, false) => NoSession(),
        (false, true) => {
            view! { <Reason live /><h2>"History"</h2><History address=address.get_value() live /> }
                .into_any()
        }
    };
    view! {
        <main class="session">
            <div class="session-head">
                <h1 dir="auto">{move || sessions.name_of(&address.read_value())}</h1>
                <DetailsButton live is_open />
            </div>
            <DetailsPanel live is_open />
            <div class="session-activity" tabindex="0" role="group" aria-label="Activity"><div class="column">{activity}</div></div>
            <StepAnnouncer live />
        </main>
    }
    .into_any()
}

/// Why the session waits, failed or stopped.
#[component]
fn Reason(live: LiveCard) -> AnyView {
    let reason = Memo::new(move |_| {
        live.row
            .read()
            .as_ref()
            .and_then(|row| Some((row.progress_state, row.reason()?.to_owned())))
    });
    let banner = |(state, reason): (ProgressState, String)| {
        view! { <p class="reason" data-state=state_name(state)><StateBadge state />" "<bdi>{reason}</bdi></p> }
    };
    (move || reason.get().map(banner)).into_any()
}

#[component]
fn NoAccess() -> AnyView {
    view! {
        <Empty title="This session is not shared with you">
            <p>"Pick another from the "<a href="/">"overview"</a>", or ask an admin to change its sharing."</p>
        </Empty>
    }
    .into_any()
}

#[component]
fn NoSession() -> AnyView {
    view! { <Empty title="Nothing here yet"><p>"This page comes alive as soon as an agent writes to the session."</p></Empty> }.into_any()
}
