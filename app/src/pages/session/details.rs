//! Details: closed until asked for, with sections that open and close apart.

use headway_model::session::ProgressState;
use leptos::prelude::*;
use web_sys::KeyboardEvent;

use super::facts::SessionFacts;
use crate::components::card::{LiveCard, NoCard, Placement, ProgressCard};
use crate::components::{Disclosure, History, Icon, StateBadge, icon};
use crate::live::browser::focus;
use crate::live::{Panes, Preferences};

#[component]
pub fn DetailsButton(live: LiveCard, is_open: RwSignal<bool>) -> AnyView {
    let state = Signal::derive(move || {
        live.row.read().as_ref().map_or(ProgressState::Idle, |row| row.progress_state)
    });
    view! {
        <button
            class="button details-button"
            aria-controls="details"
            aria-expanded=move || is_open.get().to_string()
            on:click=move |_| is_open.set(!is_open.get())
        >
            "Details "
            <Show when=move || live.row.read().is_some()>
                <StateBadge state />
            </Show>
            " "
            <span class="count">
                {move || {
                    live.row
                        .read()
                        .as_ref()
                        .and_then(|row| row.count())
                        .map(|count| count.to_string())
                }}
            </span>
            {icon(Icon::Chevron)}
        </button>
    }
    .into_any()
}

#[component]
pub fn DetailsPanel(
    live: LiveCard,
    is_open: RwSignal<bool>,
    shows_history: RwSignal<bool>,
) -> AnyView {
    let on_key = move |key: KeyboardEvent| {
        if key.key() == "Escape" && !key.default_prevented() {
            is_open.set(false);
            focus(".details-button");
        }
    };
    view! {
        <div id="details" class="details" hidden=move || !is_open.get() on:keydown=on_key>
            <Disclosure id="session-details" title="Session details" open=RwSignal::new(true)>
                <SessionFacts live />
            </Disclosure>
            // Until then the page of outside work has the card itself.
            <Show when=move || is_open.get() || !live.is_outside()>
                <SessionCard live />
            </Show>
            <Disclosure id="card-history" title="History" open=shows_history>
                <Show when=move || shows_history.get()>
                    <History live />
                </Show>
            </Disclosure>
        </div>
    }
    .into_any()
}

/// The card with its controls, or why there is none.
#[component]
pub fn SessionCard(live: LiveCard) -> AnyView {
    let (preferences, pane) =
        (Preferences::signal(), expect_context::<Panes>().of(&live.address.read_value()));
    let choice = pane.choice(live.card, move || !preferences.read().collapses_cards);
    let absence = move || match live.card.read().is_some() {
        false => view! { <NoCard live /> }.into_any(),
        true if preferences.read().hides_cards => {
            view! { <p class="hint">"Progress cards are switched off in Settings."</p> }.into_any()
        }
        true => {
            view! { <p class="hint">"You dismissed this card. It comes back when you reload."</p> }
                .into_any()
        }
    };
    view! {
        <Show
            when=move || choice.is_shown() && !preferences.read().hides_cards
            fallback=move || absence
        >
            <ProgressCard live placement=Placement::Details(choice) id="card" />
        </Show>
    }
    .into_any()
}
