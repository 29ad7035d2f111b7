//! Details: closed until asked for, with two sections that open and close apart.

use headway_model::session::ProgressState;
use leptos::prelude::*;

use super::facts::SessionFacts;
use crate::components::card::{LiveCard, ProgressCard};
use crate::components::{Disclosure, Icon, StateBadge, icon};

#[component]
pub fn DetailsButton(live: LiveCard, is_open: RwSignal<bool>) -> AnyView {
    let state = Signal::derive(move || {
        live.row.read().as_ref().map_or(ProgressState::Idle, |row| row.progress_state)
    });
    view! {
        <button class="button details-button" aria-controls="details" aria-expanded=move || is_open.get().to_string() on:click=move |_| is_open.set(!is_open.get())>
            "Details "
            <Show when=move || live.row.read().is_some()><StateBadge state /></Show>
            " "
            <span class="count">{move || live.row.read().as_ref().and_then(|row| row.count()).map(|count| count.to_string())}</span>
            {icon(Icon::Chevron)}
        </button>
    }
    .into_any()
}

#[component]
pub fn DetailsPanel(live: LiveCard, is_open: RwSignal<bool>) -> AnyView {
    let has_card = Memo::new(move |_| live.card.read().is_some());
    view! {
        <div id="details" class="details" hidden=move || !is_open.get()>
            <Disclosure id="session-details" title="Session details" open=RwSignal::new(true)><SessionFacts row=live.row /></Disclosure>
            <Show when=move || has_card.get() fallback=|| view! { <p class="hint">"No progress card."</p> }>
                <ProgressCard live />
            </Show>
        </div>
    }
    .into_any()
}
