//! The progress card: one component for every placement.

mod body;
mod controls;
mod live_card;

pub use body::{CardBody, Note, QuietWarning};
use headway_model::card::{Card, EARLIER_JOB};
use headway_model::session::ProgressState;
use headway_model::viewer::card_choice::Opening;
use headway_model::viewer::card_slot::ReadStatus;
use leptos::prelude::*;
pub use live_card::{LiveCard, StepAnnouncer};

use self::controls::{
    ClearButton, DismissButton, OptionsMenu, ReadNotice, RefreshButton, RefreshNotice,
};
use super::{BarView, Icon, LocalTime, StateBadge, icon, state_name};
use crate::live::Choice;

#[derive(Clone, Copy)]
pub enum Placement {
    Details(Choice),
    /// Above the embedded composer, whose gestures toggle it.
    Composer(Choice, Callback<web_sys::MouseEvent>),
    /// A widget, or the card alone on its page.
    ReadOnly,
}

/// `id` tells several cards on one page apart.
#[component]
pub fn ProgressCard(live: LiveCard, placement: Placement, #[prop(into)] id: String) -> AnyView {
    let own_opening = RwSignal::new(Opening::Full);
    let choice = match placement {
        Placement::Details(choice) | Placement::Composer(choice, _) => Some(choice),
        Placement::ReadOnly => None,
    };
    let opening = Memo::new(move |_| choice.map_or_else(|| own_opening.get(), Choice::opening));
    let is_open = Memo::new(move |_| opening.get().is_open());
    let toggle = move |click| match placement {
        Placement::Details(choice) => {
            choice.change(|choice| choice.opening = Opening::when(!choice.opening.is_open()))
        }
        Placement::Composer(_, on_click) => on_click.run(click),
        Placement::ReadOnly => own_opening.set(Opening::when(!is_open.get())),
    };
    let is_in_details = matches!(placement, Placement::Details(_));
    view! {
        <section
            class="card"
            role="region"
            aria-label="Task progress"
            data-state=move || state_name(live.state.get())
        >
            <div class="card-head">
                <h2>
                    <button
                        class="toggle"
                        aria-controls=id.clone()
                        aria-expanded=move || is_open.get().to_string()
                        on:click=toggle
                    >
                        {icon(Icon::Chevron)}
                        <span class="card-title">"Task progress"</span>
                        " "
                        <span class="count">
                            {move || live.read(Card::count).map(|count| count.to_string())}
                        </span>
                        " "
                        <StateBadge state=live.session_state />
                    </button>
                </h2>
                {choice.map(|choice| view! { <DismissButton choice /> })}
            </div>
            <div
                id=id
                class="card-panel"
                class:partial=move || matches!(opening.get(), Opening::Partial(_))
                hidden=move || !is_open.get()
                tabindex="0"
                role="group"
                aria-label="Note and steps"
            >
                <CardBody card=live.card state=live.state />
            </div>
            <div class="card-foot">
                <Show when=move || !is_open.get()>
                    <Glance live />
                </Show>
                <span class="card-time">
                    <span class="wide-only">"Updated "</span>
                    <LocalTime at=live.updated_at() />
                </span>
                {choice.map(|_| view! { <RefreshButton live /> })}
                <Show when=move || is_in_details && is_open.get()>
                    <OptionsMenu live />
                </Show>
                {matches!(placement, Placement::Composer(..))
                    .then(|| view! { <ClearButton live /> })}
            </div>
            <div class="card-notices">
                <EarlierMark live />
                <QuietWarning row=live.row />
                {choice.map(|_| view! { <RefreshNotice live /> })}
                <Show when=move || live.status.get() == ReadStatus::Failed>
                    <ReadNotice live />
                </Show>
            </div>
        </section>
    }
    .into_any()
}

#[component]
pub fn EarlierMark(live: LiveCard) -> AnyView {
    let mark = Memo::new(move |_| {
        let summary = live.row.get()?.card?;
        let is_left = live.session_state.get().is_active()
            && ![ProgressState::Idle, live.session_state.get()].contains(&summary.state);
        let is_shown = live.read(|card| Some(card.revision)) == Some(summary.revision);
        match (is_shown, summary.is_earlier, is_left) {
            (true, true, _) => Some(EARLIER_JOB.to_owned()),
            // The run that is active has not written it, so this may not be what it does.
            (true, _, true) => Some(format!("This card: {}", summary.state.label())),
            _ => None,
        }
    });
    (move || {
        mark.get().map(|words| {
            view! {
                <span class="quiet">{words}</span>
                " "
            }
        })
    })
    .into_any()
}

/// A read-only card, or why there is none.
#[component]
pub fn CardOrAbsence(live: LiveCard, #[prop(into)] id: String) -> AnyView {
    let absence = move || {
        view! {
            <Show when=move || live.row.read().is_some()>
                <StateBadge state=live.session_state />
            </Show>
            <NoCard live />
        }
    };
    view! {
        <Show when=move || live.card.read().is_some() fallback=absence>
            <ProgressCard live placement=Placement::ReadOnly id=id.clone() />
        </Show>
    }
    .into_any()
}

#[component]
pub fn NoCard(live: LiveCard) -> AnyView {
    let words = move || {
        match live.status.get() {
        ReadStatus::Loading => view! { <p class="hint">"Loading…"</p> }.into_any(),
        ReadStatus::Current => view! { <p class="hint">"No progress card yet. It appears here when the agent writes one."</p> }.into_any(),
        ReadStatus::Failed => view! { <ReadNotice live /> }.into_any(),
        ReadStatus::Denied => view! {
            <p class="hint">
                "You cannot see this session. Pick another, or ask an admin to change its sharing."
            </p>
        }.into_any(),
    }
    };
    view! { <div class="card no-card">{words}</div> }.into_any()
}

/// A collapsed card's leading bar, or else its current step.
#[component]
fn Glance(live: LiveCard) -> AnyView {
    let bar = Memo::new(move |_| live.read(Card::leading_bar));
    let step = move || live.read(|card| Some(card.current_step()?.step.clone()));
    view! {
        <div class="card-glance">
            <BarView bar />
            <Show when=move || bar.read().is_none()>
                <p dir="auto">{step}</p>
            </Show>
        </div>
    }
    .into_any()
}
