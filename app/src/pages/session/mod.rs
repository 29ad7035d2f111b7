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
use self::details::{DetailsButton, DetailsPanel, SessionCard};
use crate::components::card::{LiveCard, StepAnnouncer};
use crate::components::chat::{Composer, Prompts, TranscriptView};
use crate::components::{Activity, Icon, NoAccess, Place, RequestView, icon};
use crate::live::browser::focus;
use crate::live::{Connection, Conversation, Following, Seen, Sessions};

#[component]
pub fn SessionPage(address: Address) -> AnyView {
    let sessions = expect_context::<Sessions>();
    let live = LiveCard::watch(&address);
    expect_context::<Seen>().mark_while_shown(live.row);
    let (is_open, shows_history) = (RwSignal::new(false), RwSignal::new(false));
    let open_history = move |_| {
        is_open.set(true);
        shows_history.set(true);
        request_animation_frame(|| focus("[aria-controls=card-history]"));
    };
    let kind = Memo::new(move |_| (live.status.get() == ReadStatus::Denied, live.is_outside()));
    let content = move || match kind.get() {
        (true, _) => view! {
            <div class="column">
                <NoAccess />
            </div>
        }
        .into_any(),
        (false, true) => view! { <OutsideWork live is_details_open=is_open /> }.into_any(),
        (false, false) => view! { <Chat live /> }.into_any(),
    };
    view! {
        <main id="main" class="session">
            <div class="session-head">
                <a class="icon-button back" href="/" aria-label="Back">
                    {icon(Icon::Back)}
                </a>
                <div class="session-name">
                    <h1 dir="auto">{move || sessions.name_of(&live.address.read_value())}</h1>
                    <Place row=live.row />
                </div>
                <button
                    class="button quiet history-button"
                    aria-label="History"
                    hidden=move || is_open.get()
                    on:click=open_history
                >
                    {icon(Icon::History)}
                    <span class="wide-only">"History"</span>
                </button>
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
            <DetailsPanel live is_open shows_history />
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

/// It leads with what the work needs, then its card, then what it said or printed.
#[component]
fn OutsideWork(live: LiveCard, is_details_open: RwSignal<bool>) -> AnyView {
    let has_conversation =
        Memo::new(move |_| live.row.read().as_ref().is_some_and(SessionRow::has_conversation));
    let card = move || {
        view! {
            <div class="rail" hidden=move || live.card.read().is_none()>
                <Show when=move || !is_details_open.get() && live.card.read().is_some()>
                    <SessionCard live />
                </Show>
            </div>
        }
    };
    if !expect_context::<Connection>().may(Scope::Read) {
        return view! { <div class="work">{card()}<Activity live /></div> }.into_any();
    }
    let (conversation, following) =
        (Conversation::watch(&live.address.read_value(), live.row), Following::start());
    let Conversation { question, other_requests, .. } = conversation;
    let requests = move || other_requests.get().into_iter().chain(question.get());
    let identity = move || live.row.get_untracked().map(|row| row.identity).unwrap_or_default();
    view! {
        <div class="work">
            <div class="work-requests">
                <For each=requests key=|it| (it.id.clone(), it.can_answer) let:prompt>
                    <RequestView prompt identity=identity() />
                </For>
            </div>
            {card()}
            <Show when=move || has_conversation.get() fallback=move || view! { <Activity live /> }>
                <TranscriptView live conversation following />
            </Show>
            <Show when=move || live.can_message()>
                <div class="chat-foot">
                    <Composer live following />
                </div>
            </Show>
        </div>
    }
    .into_any()
}
