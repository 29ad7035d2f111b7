//! A card's history: a chart of its leading bar, what happened when, and any earlier revision.

use headway_model::Millis;
use headway_model::card::{Card, Revision};
use headway_model::session::ProgressState;
use headway_model::time::duration_words;
use headway_model::viewer::timeline::{Change, Entry, StepChange, Wording, bar_series, timeline};
use leptos::prelude::*;

use super::card::{CardBody, LiveCard};
use super::{Empty, Icon, LocalTime, ReadFailure, Reason, Results, icon, state_name};
use crate::live::Revisions;

/// What a session that is driven from outside shows in place of a transcript.
#[component]
pub fn Activity(live: LiveCard) -> AnyView {
    view! {
        <div class="activity" tabindex="0" role="group" aria-label="Activity">
            <div class="column">
                <Reason row=live.row />
                <Results live />
                <h2>"History"</h2>
                <History live />
            </div>
        </div>
    }
    .into_any()
}

#[component]
pub fn History(live: LiveCard) -> AnyView {
    let Revisions { all: revisions, latest_read: history } =
        Revisions::watch(live.address.get_value(), live.card);
    let entries = Memo::new(move |_| timeline(&revisions.read()));
    let is_empty = move || history.value.read().is_some() && entries.read().is_empty();
    view! {
        <div class="history" data-state=move || state_name(live.state.get())>
            <ReadFailure title="The history cannot be shown" query=history />
            <Show when=is_empty>
                <Empty title="No progress yet">
                    <p>"Each update of this session's card will appear here."</p>
                </Empty>
            </Show>
            <BarChart revisions />
            <ol class="timeline">
                <For
                    each=move || entries.get()
                    key=|entry| (entry.revision, entry.at, entry.changes.len())
                    let:entry
                >
                    <TimelineEntry entry revisions />
                </For>
            </ol>
        </div>
    }
    .into_any()
}

#[component]
fn BarChart(revisions: RwSignal<Vec<Revision>>) -> AnyView {
    let series = Memo::new(move |_| bar_series(&revisions.read()));
    let start = Signal::derive(move || series.read().first().map_or(0, |(at, _)| *at));
    let end = Signal::derive(move || series.read().last().map_or(0, |(at, _)| *at));
    let caption = move || {
        revisions.read().iter().find_map(|revision| Some(revision.card()?.leading_bar()?.caption()))
    };
    let line = Memo::new(move |_| step_line(&series.read()));
    view! {
        <Show when=move || { series.read().len() > 1 }>
            <figure class="chart">
                <figcaption dir="auto">{caption}</figcaption>
                <svg
                    viewBox="0 0 100 100"
                    preserveAspectRatio="none"
                    role="img"
                    aria-label="Chart of the leading bar over time"
                >
                    <path class="chart-grid" d="M0 0h100M0 50h100M0 100h100" />
                    <path class="chart-area" d=move || format!("{}V100H0z", line.read()) />
                    <path class="chart-line" d=line />
                </svg>
                <p class="chart-axis">
                    <LocalTime at=start />
                    <span>{move || duration_words(end.get() - start.get())}</span>
                    <LocalTime at=end />
                </p>
            </figure>
        </Show>
    }
    .into_any()
}

/// Steps and not slopes: nothing is known between two reports.
fn step_line(series: &[(Millis, f64)]) -> String {
    let (Some((start, first)), Some((end, _))) = (series.first(), series.last()) else {
        return String::new();
    };
    let x = |at: Millis| (at - start) as f64 / (end - start).max(1) as f64 * 100.0;
    let y = |fraction: f64| 100.0 - fraction * 100.0;
    let steps: String =
        series.iter().map(|(at, fraction)| format!("H{:.2}V{:.2}", x(*at), y(*fraction))).collect();
    format!("M0 {:.2}{steps}", y(*first))
}

#[component]
fn TimelineEntry(entry: Entry, revisions: RwSignal<Vec<Revision>>) -> AnyView {
    let number = entry.revision;
    let card = move || {
        revisions
            .read_untracked()
            .iter()
            .find(|revision| revision.number() == number)?
            .card()
            .cloned()
    };
    let has_card = card().is_some();
    let open = RwSignal::new(false);
    let earlier_card =
        move || open.get().then(card).flatten().map(|card| view! { <EarlierCard card /> });
    view! {
        <li>
            <LocalTime at=entry.at />
            <ul>{entry.changes.into_iter().map(change_line).collect_view()}</ul>
            {has_card
                .then(|| {
                    view! {
                        <button
                            class="revision"
                            aria-expanded=move || open.get().to_string()
                            on:click=move |_| open.set(!open.get())
                        >
                            {format!("Revision {number}")}
                        </button>
                    }
                })}
            {earlier_card}
        </li>
    }
    .into_any()
}

#[component]
fn EarlierCard(card: Card) -> AnyView {
    view! {
        <div class="earlier-card">
            <CardBody card=Some(card) state=ProgressState::Paused />
        </div>
    }
    .into_any()
}

fn change_line(change: Change) -> AnyView {
    let is_completion = matches!(change, Change::Step(StepChange::Completed { .. }, _));
    let Wording { verb, subject, took } = change.wording();
    view! {
        <li>
            <span class="verb">{is_completion.then(|| icon(Icon::Done))}{verb}</span>
            " "
            <span>
                <bdi>{subject}</bdi>
                " "
                <span class="took">{took}</span>
            </span>
        </li>
    }
    .into_any()
}
