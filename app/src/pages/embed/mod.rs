//! The pages that other sites frame: a compact chat with the card above its composer, or the card alone.

mod dock;

use headway_model::address::Address;
use headway_model::viewer::card_slot::ReadStatus;
use headway_model::viewer::gestures::{Input, ReadingInput};
use leptos::prelude::*;

use self::dock::Dock;
use crate::components::card::{CardOrAbsence, LiveCard, StepAnnouncer};
use crate::components::chat::{Composer, Prompts, TranscriptView};
use crate::components::{Activity, NoAccess, Reason};
use crate::live::{Conversation, Following, Scroll, Seen, Sessions};

#[component]
pub fn EmbeddedCard(address: Address) -> AnyView {
    let (live, sessions) = (LiveCard::watch(&address), expect_context::<Sessions>());
    view! {
        <main class="embedded-card">
            <h1 dir="auto">{move || sessions.name_of(&address)}</h1>
            <Reason row=live.row />
            <CardOrAbsence live id="card" />
            <StepAnnouncer live />
        </main>
    }
    .into_any()
}

#[component]
pub fn EmbeddedChat(address: Address) -> AnyView {
    let (live, sessions) = (LiveCard::watch(&address), expect_context::<Sessions>());
    expect_context::<Seen>().mark_while_shown(live.row);
    let is_denied = Memo::new(move |_| live.status.get() == ReadStatus::Denied);
    view! {
        <main class="embed chat">
            <h1 class="visually-hidden">{move || sessions.name_of(&address)}</h1>
            <Show
                when=move || !is_denied.get()
                fallback=|| {
                    view! {
                        <div class="column">
                            <NoAccess />
                        </div>
                    }
                }
            >
                <Chat live />
            </Show>
            <StepAnnouncer live />
        </main>
    }
    .into_any()
}

#[component]
fn Chat(live: LiveCard) -> AnyView {
    let (conversation, following) =
        (Conversation::watch(&live.address.read_value(), live.row), Following::start());
    let dock = Dock::start(live, following);
    let is_outside = Memo::new(move |_| live.is_outside());
    let on_scroll = move |Scroll { up, is_at_end, .. }| {
        dock.feed(Input::Reading(ReadingInput::Scrolled { up, is_at_end }))
    };
    view! {
        <Show when=move || !is_outside.get() fallback=move || view! { <Activity live /> }>
            <TranscriptView live conversation following on_scroll />
        </Show>
        <Prompts conversation is_covering=dock.is_covered>
            {dock.view()}
            <Show when=move || !is_outside.get() || live.can_message()>
                <Composer live following />
            </Show>
        </Prompts>
    }
    .into_any()
}
