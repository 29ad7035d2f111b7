//! A session as one link that is read at a glance.

use headway_model::session::SessionRow;
use headway_model::viewer::route::Route;
use leptos::prelude::*;

use super::card::QuietWarning;
use super::{Age, BarView, StateBadge, state_name};
use crate::live::{Connection, Row, Seen};

#[component]
pub fn SessionLine(row: Row) -> AnyView {
    let row = RwSignal::from(row);
    let address = row.read_untracked().address.clone();
    let has_several_agents =
        expect_context::<Connection>().viewer.read_untracked().agents.len() > 1;
    let agent = has_several_agents.then(|| address.agent_id().to_owned());
    let state = Memo::new(move |_| row.read().progress_state);
    let count = move || row.read().count();
    let bar = Memo::new(move |_| row.read().card.as_ref()?.bar.clone());
    let has_only_steps = Memo::new(move |_| bar.read().is_none() && count().is_some());
    view! {
        <li>
            <a
                class="line"
                href=Route::Session(address).href()
                data-state=move || state_name(state.get())
            >
                <span class="line-name">
                    <bdi>{move || row.read().display_name.clone()}</bdi>
                    " "
                    {agent
                        .map(|agent| {
                            view! {
                                <span class="hint">{agent}</span>
                                " "
                            }
                        })}
                    <UnseenMark row />
                </span>
                " "
                <StateBadge state />
                " "
                <span class="line-now">
                    <QuietWarning row=Signal::derive(move || Some(row.get())) />
                    <bdi>{move || headline(&row.read())}</bdi>
                </span>
                " "
                <span class="line-bar">
                    <BarView bar />
                    <Show when=move || has_only_steps.get()>
                        <progress
                            aria-hidden="true"
                            max=move || count().map(|count| count.total)
                            value=move || count().map(|count| count.completed)
                        />
                    </Show>
                </span>
                " "
                <span class="count">{move || count().map(|count| count.to_string())}</span>
                " "
                <Age of=Signal::derive(move || row.read().updated_at) />
            </a>
        </li>
    }
    .into_any()
}

#[component]
pub fn UnseenMark(row: RwSignal<SessionRow>) -> AnyView {
    let seen = expect_context::<Seen>();
    let is_unseen = Memo::new(move |_| seen.is_unseen(&row.read()));
    (move || {
        is_unseen.get().then(|| {
            view! {
                <span class="unseen-mark" title="Changed since you last looked">
                    "Unseen"
                </span>
            }
        })
    })
    .into_any()
}

/// The most useful sentence about a session: why it stopped, else its step, else its note.
pub fn headline(row: &SessionRow) -> String {
    let from_card = || match &row.card {
        Some(card) => match (&card.step, &card.excerpt) {
            // The run that is active has not written this card, so this may not be what it does.
            (Some(step), _) if row.progress_state.is_active() && !card.state.is_active() => {
                format!("{}: {step}", card.state.label())
            }
            (Some(step), _) => step.clone(),
            (None, Some(excerpt)) => headway_markdown::to_plain_text(excerpt),
            (None, None) if card.total > 0 => "All steps completed".to_owned(),
            (None, None) => String::new(),
        },
        None => "No progress card".to_owned(),
    };
    row.reason().map_or_else(from_card, str::to_owned)
}
