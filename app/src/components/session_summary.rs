//! A session as one link that is read at a glance.

use headway_model::session::SessionRow;
use headway_model::viewer::route::Route;
use leptos::prelude::*;

use super::card::QuietWarning;
use super::{Age, BarView, StateBadge, state_name};
use crate::live::{Connection, Row};
use crate::markdown;

#[component]
pub fn SessionTile(row: Row) -> AnyView {
    let row = RwSignal::from(row);
    let address = row.read_untracked().address.clone();
    let has_several_agents =
        expect_context::<Connection>().viewer.read_untracked().agents.len() > 1;
    let agent = has_several_agents.then(|| address.agent_id().to_owned());
    let state = Memo::new(move |_| row.read().progress_state);
    let count = move || row.read().count();
    let bar = Memo::new(move |_| row.read().card.as_ref()?.bar.clone());
    let is_behind_run = move || {
        state.get().is_active()
            && row
                .read()
                .card
                .as_ref()
                .is_some_and(|card| card.step.is_some() && !card.state.is_active())
    };
    view! {
        <li>
            <a class="tile" href=Route::Session(address).href() data-state=move || state_name(state.get())>
                <span class="tile-head">
                    <span class="tile-name" dir="auto">{move || row.read().display_name.clone()}</span>
                    " "
                    <StateBadge state />
                </span>
                " "
                <span class="tile-line" dir="auto">
                    {move || is_behind_run().then_some("Paused: ")}
                    {move || headline(&row.read())}
                </span>
                " "
                <BarView bar />
                <Show when=move || bar.read().is_none() && count().is_some()>
                    <progress aria-hidden="true" max=move || count().map(|count| count.total) value=move || count().map(|count| count.completed) />
                </Show>
                <span class="tile-foot">
                    <span class="count">{move || count().map(|count| count.to_string())}</span>
                    " "
                    {agent.map(|agent| view! { <span>{agent}</span>" " })}
                    <QuietWarning row=Signal::derive(move || Some(row.get())) />
                    <Age of=Signal::derive(move || row.read().updated_at) />
                </span>
            </a>
        </li>
    }
    .into_any()
}

/// The most useful sentence about a session: why it stopped, else its step, else its note.
pub fn headline(row: &SessionRow) -> String {
    let from_card = || match &row.card {
        Some(card) => match (&card.step, &card.excerpt) {
            (Some(step), _) => step.clone(),
            (None, Some(excerpt)) => markdown::to_plain_text(excerpt),
            (None, None) if card.total > 0 => "All steps completed".to_owned(),
            (None, None) => String::new(),
        },
        None => "No progress card".to_owned(),
    };
    row.reason().map_or_else(from_card, str::to_owned)
}
