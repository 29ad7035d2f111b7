//! The facts under "Session details".

use headway_model::session::{RunState, SessionRow};
use headway_model::time::duration_words;
use leptos::prelude::*;

use crate::live::Clock;

#[component]
pub fn SessionFacts(row: Memo<Option<SessionRow>>) -> AnyView {
    let clock = expect_context::<Clock>();
    let fact = move |name: &'static str, value: fn(&SessionRow, Clock) -> Option<String>| {
        let value = Memo::new(move |_| value(row.read().as_ref()?, clock));
        view! { <Show when=move || value.read().is_some()><dt>{name}</dt><dd>{value}</dd></Show> }
            .into_any()
    };
    view! {
        <dl class="facts">
            {fact("Key", |row, _| Some(row.address.key().to_owned()))}
            {fact("Agent", |row, _| Some(row.address.agent_id().to_owned()))}
            {fact("Source", |row, _| Some(row.source.label().to_owned()))}
            {fact("Folder", |row, _| row.folder.clone())}
            {fact("Run started", |row, clock| Some(clock.time_of_day(row.started_at?)))}
            {fact("Running for", |row, clock| Some(duration_words(clock.now() - row.started_at.filter(|_| row.has_active_run)?)))}
            {fact("Run ended", run_end)}
        </dl>
    }
    .into_any()
}

fn run_end(row: &SessionRow, clock: Clock) -> Option<String> {
    let run = row.run.as_ref()?;
    let ended_at = run.ended_at?;
    let how = match run.state {
        RunState::Lost => "when it had stopped reporting".to_owned(),
        _ => format!("after {}", duration_words(ended_at - run.started_at)),
    };
    Some(format!("{}, {how}", clock.time_of_day(ended_at)))
}
