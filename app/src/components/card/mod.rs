//! The progress card.

mod body;

pub use body::{CardBody, QuietWarning};
use headway_model::address::Address;
use headway_model::card::Card;
use headway_model::session::{ProgressState, SessionRow};
use headway_model::viewer::card_slot::ReadStatus;
use leptos::prelude::*;

use super::{BarView, Icon, LocalTime, StateBadge, icon, state_name};
use crate::live::{Cards, Sessions};

/// One session's card and what is known of its work, kept current.
#[derive(Clone, Copy)]
pub struct LiveCard {
    pub card: Memo<Option<Card>>,
    pub status: Memo<ReadStatus>,
    pub row: Memo<Option<SessionRow>>,
    pub state: Memo<ProgressState>,
}

impl LiveCard {
    pub fn watch(address: &Address) -> Self {
        let slot = expect_context::<Cards>().watch(address);
        let row = expect_context::<Sessions>().watch(address);
        let card = Memo::new(move |_| slot.read().card().cloned());
        Self {
            card,
            status: Memo::new(move |_| slot.read().status()),
            row,
            state: Memo::new(move |_| {
                card.read().as_ref().map_or(ProgressState::Idle, |card| {
                    ProgressState::of_shown(card, row.read().as_ref())
                })
            }),
        }
    }

    pub fn read<T>(self, part: impl FnOnce(&Card) -> Option<T>) -> Option<T> {
        self.card.read().as_ref().and_then(part)
    }
}

#[component]
pub fn ProgressCard(live: LiveCard) -> AnyView {
    let open = RwSignal::new(true);
    let bar = Memo::new(move |_| live.read(Card::leading_bar));
    let step = move || live.read(|card| Some(card.current_step()?.step.clone()));
    view! {
        <section class="card" role="region" aria-label="Task progress" data-state=move || state_name(live.state.get())>
            <h2 class="card-head">
                <button class="toggle" aria-controls="card-body" aria-expanded=move || open.get().to_string() on:click=move |_| open.set(!open.get())>
                    {icon(Icon::Chevron)}
                    "Task progress "
                    <span class="count">{move || live.read(Card::count).map(|count| count.to_string())}</span>
                    " "
                    <StateBadge state=live.state />
                </button>
            </h2>
            <Show when=move || !open.get()>
                <div class="card-glance"><BarView bar /><p dir="auto">{step}</p></div>
            </Show>
            <div id="card-body" hidden=move || !open.get()><CardBody card=live.card state=live.state /></div>
            <p class="card-foot">
                <span>"Updated "<LocalTime at=Signal::derive(move || live.read(|card| Some(card.updated_at)).unwrap_or_default()) /></span>
                <QuietWarning row=live.row />
            </p>
        </section>
    }
    .into_any()
}

/// Tells a screen reader when the step changes, whether or not the card is open.
#[component]
pub fn StepAnnouncer(live: LiveCard) -> AnyView {
    let sentence = Memo::new(move |_| {
        live.read(|card| {
            let count = card.count()?;
            let step = card.current_step().map(|step| format!(" Now: {}", step.step));
            Some(format!(
                "{} of {} steps completed.{}",
                count.completed,
                count.total,
                step.unwrap_or_default()
            ))
        })
    });
    // Empty at first: only a change is news.
    let announced = RwSignal::new(None);
    Effect::watch(
        move || sentence.get(),
        move |sentence, _, _| announced.set(sentence.clone()),
        false,
    );
    view! { <p class="unseen" aria-live="polite" aria-atomic="true">{announced}</p> }.into_any()
}
