//! One session: its conversation, or its activity if it has none; and Details on request.

mod actions;
mod details;
mod facts;

use headway_model::access::Scope;
use headway_model::address::Address;
use headway_model::session::SessionRow;
use headway_model::viewer::card_slot::ReadStatus;
use headway_model::viewer::route::Route;
use leptos::prelude::*;

use self::actions::SessionMenu;
use self::details::{DetailsButton, DetailsPanel};
use crate::components::card::{LiveCard, StepAnnouncer};
use crate::components::chat::{Composer, Prompts, TranscriptView};
use crate::components::{Activity, Icon, NoAccess, Place, icon};
use crate::live::{Connection, Conversation, Following, Seen, Sessions};

#[component]
pub fn SessionPage(address: Address) -> AnyView {
    let sessions = expect_context::<Sessions>();
    let live = LiveCard::watch(&address);
    expect_context::<Seen>().mark_while_shown(live.row);
    let is_open = RwSignal::new(false);
    let kind = Memo::new(move |_| (live.status.get() == ReadStatus::Denied, live.is_outside()));
    let content = move || match kind.get() {
        (true, _) => view! {
            <div class="column">
                <NoAccess />
            </div>
        }
        .into_any(),
        (false, true) => view! { <OutsideWork live /> }.into_any(),
        (false, false) => view! { <Chat live /> }.into_any(),
    };
    view! {
        <main id="main" class="session">
            <div class="session-head">
                <div class="session-name">
                    <h1 dir="auto">{move || sessions.name_of(&live.address.read_value())}</h1>
                    <Place row=live.row />
                </div>
                <a
                    class="icon-button"
                    href=Route::Dashboard(address).href()
                    aria-label="Dashboard"
                    title="Dashboard"
                >
                    {icon(Icon::Grid)}
                </a>
                <SessionMenu live />
                <DetailsButton live is_open />
            </div>
            <DetailsPanel live is_open />
            <div class="chat">{content}</div>
            <StepAnnouncer live />
        </main>
    }
    .into_any()
}

#[component]
fn Chat(live: LiveCard) -> AnyView {
    let (conversation, following) =
        (Conversation::watch(&live.address.read_value(), live.row), Following::start());
    view! {
        <TranscriptView live conversation following />
        <Prompts conversation>
            <Composer live following />
        </Prompts>
    }
    .into_any()
}

#[component]
fn OutsideWork(live: LiveCard) -> AnyView {
    let has_conversation =
        Memo::new(move |_| live.row.read().as_ref().is_some_and(SessionRow::has_conversation));
    let may_read = expect_context::<Connection>().may(Scope::Read);
    let work = move || {
        if !may_read {
            return view! { <Activity live /> }.into_any();
        }
        let (conversation, following) =
            (Conversation::watch(&live.address.read_value(), live.row), Following::start());
        view! {
            <Show when=move || has_conversation.get() fallback=move || view! { <Activity live /> }>
                <TranscriptView live conversation following />
            </Show>
            <Prompts conversation>
                <Show when=move || live.can_message()>
                    <Composer live following />
                </Show>
            </Prompts>
        }
        .into_any()
    };
    work.into_any()
}
