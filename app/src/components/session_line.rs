//! A session as one link that is read at a glance.

use headway_model::card::EARLIER_JOB;
use headway_model::session::{ProgressState, SessionRow};
use headway_model::viewer::route::Route;
use leptos::prelude::*;

use super::bar::segments;
use super::card::QuietWarning;
use super::{Age, BarView, Place, StateBadge, state_name};
use crate::live::{Connection, Row, Seen};

#[component]
pub fn SessionLine(row: Row) -> AnyView {
    let row = RwSignal::from(row);
    let address = row.read_untracked().address.clone();
    let has_several_agents =
        expect_context::<Connection>().viewer.read_untracked().agents.len() > 1;
    let agent = has_several_agents.then(|| address.agent_id().to_owned());
    let state = Memo::new(move |_| row.read().progress_state);
    let count = Memo::new(move |_| row.read().count());
    let bar = Memo::new(move |_| row.read().current_card()?.bar.clone());
    let changes = move || row.read().changes.filter(|it| it.files > 0 && !state.get().is_active());
    let steps =
        Memo::new(move |_| count.get().filter(|_| bar.read().is_none() && changes().is_none()));
    let headline = Memo::new(move |_| headline(&row.read()));
    let more = Memo::new(move |_| {
        row.read()
            .activity
            .clone()
            .filter(|it| state.get() == ProgressState::Working && !headline.read().contains(it))
    });
    view! {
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
            <Place row=Signal::derive(move || Some(row.get())) />
            " "
            <StateBadge state />
            " "
            <bdi class="line-now">{headline}</bdi>
            " "
            <span class="line-more">
                <QuietWarning row=Signal::derive(move || Some(row.get())) />
                <bdi>{more}</bdi>
            </span>
            " "
            <span class="line-bar">
                {move || {
                    changes()
                        .map(|changes| {
                            view! { <span class="line-changes">{changes.to_string()}</span> }
                        })
                }} <BarView bar /> {move || steps.get().map(segments)}
            </span>
            " "
            <span class="count">{move || count.get().map(|count| count.to_string())}</span>
            " "
            <Age of=Signal::derive(move || row.read().updated_at) />
        </a>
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

/// The most useful sentence about a session: why it stopped, else its step, else what it does or
/// said, else its note.
pub fn headline(row: &SessionRow) -> String {
    let is_active = row.progress_state.is_active();
    let step = || {
        let card = row.card.as_ref()?;
        let step = card.step.as_ref()?;
        Some(match (card.is_earlier, is_active && !card.state.is_active()) {
            (true, _) => format!("{EARLIER_JOB}: {step}"),
            // The run that is active has not written this card, so this may not be what it does.
            (false, true) => format!("{}: {step}", card.state.label()),
            (false, false) => step.clone(),
        })
    };
    let note = || {
        let card = row.current_card()?;
        let completed = (card.total > 0).then(|| "All steps completed".to_owned());
        card.excerpt.as_deref().map(headway_markdown::to_plain_text).or(completed)
    };
    let said = || {
        // A table or a block of code reads badly in a line.
        let reply = row.last_reply.as_deref()?;
        let ends = ["\n|", "\n```"].into_iter().filter_map(|block| reply.find(block));
        Some(headway_markdown::to_plain_text(&reply[..ends.min().unwrap_or(reply.len())]))
    };
    let own_step = || step().filter(|_| row.current_card().is_some());
    let sentence = match (row.reason(), is_active) {
        (Some(reason), _) => Some(reason.to_owned()),
        (None, true) => own_step().or_else(|| row.activity.clone()).or_else(note).or_else(step),
        (None, false) => {
            said().or_else(own_step).or_else(note).or_else(|| row.activity.clone()).or_else(step)
        }
    };
    let is_followed = row.identity != Default::default() || row.card.is_some();
    let sentence = sentence.or_else(|| (!is_followed).then(|| "No progress card".to_owned()));
    let behind = row.background.join(", ");
    let behind = (!behind.is_empty()).then(|| format!("In the background: {behind}"));
    sentence.into_iter().chain(behind).collect::<Vec<_>>().join(" · ")
}
