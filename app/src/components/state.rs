//! A state as an icon and a word, never as colour alone.

use headway_model::session::ProgressState;
use leptos::prelude::*;

use super::{Icon, icon};

#[component]
pub fn StateBadge(#[prop(into)] state: Signal<ProgressState>) -> AnyView {
    let state = Memo::new(move |_| state.get());
    view! {
        <span class="state" data-state=move || state_name(state.get())>
            {move || icon(state_icon(state.get()))}
            <span>{move || state.get().label()}</span>
        </span>
    }
    .into_any()
}

/// The state as style sheets know it.
pub fn state_name(state: ProgressState) -> String {
    state.label().to_ascii_lowercase().replace(' ', "-")
}

pub fn state_icon(state: ProgressState) -> Icon {
    match state {
        ProgressState::NeedsYou => Icon::Attention,
        ProgressState::Failed => Icon::Failed,
        ProgressState::Working => Icon::Working,
        ProgressState::Stopped => Icon::Stopped,
        ProgressState::Paused => Icon::Paused,
        ProgressState::Done => Icon::Done,
        ProgressState::Idle => Icon::Idle,
    }
}
