//! What a card says: its note and its steps.

use headway_model::card::{Bar, Card, Step, StepStatus};
use headway_model::session::{ProgressState, SessionRow};
use leptos::prelude::*;

use crate::components::bar::{MAX_SEGMENTS, segments};
use crate::components::state::state_icon;
use crate::components::{BarView, Icon, icon};
use crate::live::Clock;

#[component]
pub fn CardBody(
    #[prop(into)] card: Signal<Option<Card>>,
    #[prop(into)] state: Signal<ProgressState>,
) -> AnyView {
    let note = Memo::new(move |_| card.read().as_ref()?.markdown.clone());
    let step_count = Memo::new(move |_| card.read().as_ref().map_or(0, |card| card.steps.len()));
    let count = Memo::new(move |_| {
        card.read()
            .as_ref()
            .filter(|it| it.leading_bar().is_none())?
            .count()
            .filter(|it| it.total <= MAX_SEGMENTS)
    });
    let step =
        move |index: usize| Memo::new(move |_| card.read().as_ref()?.steps.get(index).cloned());
    view! {
        <div class="card-body">
            {move || count.get().map(segments)} <Show when=move || note.read().is_some()>
                <Note note />
            </Show> <Show when=move || { step_count.get() > 0 }>
                <ol class="steps">
                    <For each=move || 0..step_count.get() key=|index| *index let:index>
                        <StepItem step=step(index) state />
                    </For>
                </ol>
            </Show>
        </div>
    }
    .into_any()
}

#[component]
pub fn Note(note: Memo<Option<String>>) -> AnyView {
    let bar = Memo::new(move |_| Some(Bar::leading(note.read().as_deref()?)?.0));
    let rest = Memo::new(move |_| {
        let note = note.get().unwrap_or_default();
        Bar::leading(&note).map_or(note.as_str(), |(_, rest)| rest).to_owned()
    });
    view! {
        <div class="note">
            <BarView bar />
            " "
            <div class="prose" inner_html=move || headway_markdown::to_html(&rest.read()) />
        </div>
    }
    .into_any()
}

#[component]
fn StepItem(step: Memo<Option<Step>>, state: Signal<ProgressState>) -> AnyView {
    // The step in progress takes the state of the card's work, so it never spins with no run behind it.
    let look =
        Memo::new(move |_| match (step.read().as_ref().map(|step| step.status), state.get()) {
            (Some(StepStatus::Completed), _) => ("completed", Icon::Done, "Completed"),
            (Some(StepStatus::InProgress), ProgressState::Working) => {
                ("active", Icon::Working, "In progress")
            }
            (Some(StepStatus::InProgress), state) => ("held", state_icon(state), state.label()),
            _ => ("pending", Icon::Pending, "To do"),
        });
    view! {
        <li class="step" data-step=move || look.get().0>
            {move || icon(look.get().1)}
            <span class="step-text" dir="auto">
                {move || step.get().map(|step| step.step)}
            </span>
            " "
            <span class="step-status" class:visually-hidden=move || look.get().0 != "held">
                {move || look.get().2}
            </span>
        </li>
    }
    .into_any()
}

#[component]
pub fn QuietWarning(#[prop(into)] row: Signal<Option<SessionRow>>) -> AnyView {
    let clock = expect_context::<Clock>();
    // Only a row that can go quiet follows the clock.
    let warning = Memo::new(move |_| {
        row.read()
            .as_ref()
            .and_then(|row| row.quiet_warning(row.quiet_at.map_or(0, |_| clock.now())))
    });
    (move || {
        warning.get().map(|warning| {
            view! {
                <span class="quiet">{icon(Icon::Clock)}{warning}</span>
                " "
            }
        })
    })
    .into_any()
}
