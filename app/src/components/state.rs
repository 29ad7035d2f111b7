//! A state as an icon and a word, never as colour alone.

use headway_model::session::{ProgressState, SessionRow};
use headway_model::viewer::route::Route;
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

/// Why a session waits, failed or stopped. An open prompt speaks for itself.
#[component]
pub fn Reason(row: Memo<Option<SessionRow>>) -> AnyView {
    let reason = Memo::new(move |_| {
        let row = row.get().filter(|row| row.asks.is_none())?;
        Some((row.progress_state, row.reason()?.to_owned(), row.run.and_then(|run| run.flow_id)))
    });
    let banner = |(state, reason, flow_id): (ProgressState, String, Option<String>)| {
        let link = flow_id.map(|id| {
            view! {
                " "
                <a href=Route::Flow(id).href()>"Open the flow"</a>
            }
        });
        view! {
            <p class="reason" data-state=state_name(state)>
                <StateBadge state />
                " "
                <bdi>{reason}</bdi>
                {link}
            </p>
        }
    };
    (move || reason.get().map(banner)).into_any()
}
