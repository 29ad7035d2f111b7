//! The items of a loop that have begun, a page at a time, with what each step made of them.

use headway_model::wire::methods::{
    GetPipelineItems, ItemResult, LOOP_ITEMS_PAGE, PipelineItem, PipelineItems, PipelineStep,
    PipelineStepState as State, PipelineSteps,
};
use leptos::prelude::*;

use super::steps::look;
use crate::components::{ReadFailure, icon, state_name};
use crate::live::Query;

#[component]
pub fn LoopItems(
    run: RwSignal<Option<PipelineSteps>>,
    step: Memo<Option<PipelineStep>>,
) -> AnyView {
    // `None` follows the loop.
    let from = RwSignal::new(None::<usize>);
    let query = Query::new(None, move || {
        let flow_id = run.read().as_ref()?.flow_id.clone();
        Some(GetPipelineItems { flow_id, step: step.get()?.path, from: from.get() })
    });
    let extent = Memo::new(move |_| {
        query
            .value
            .read()
            .as_ref()
            .map(|it: &PipelineItems| (it.from, it.begun))
            .unwrap_or_default()
    });
    let lines =
        move || query.value.get().map(|page| Vec::from_iter(page.items.into_iter().map(line)));
    let next = move || extent.get().0 + LOOP_ITEMS_PAGE;
    view! {
        <ReadFailure title="The items cannot be shown" query />
        <ol class="run-items" aria-label="Items">
            {lines}
        </ol>
        <Show when=move || { extent.get().1 > LOOP_ITEMS_PAGE }>
            <p class="actions">
                <button
                    class="button"
                    disabled=move || extent.get().0 == 0
                    on:click=move |_| from.set(Some(extent.get().0.saturating_sub(LOOP_ITEMS_PAGE)))
                >
                    "Earlier items"
                </button>
                <button
                    class="button"
                    disabled=move || { next() >= extent.get().1 }
                    on:click=move |_| from.set(Some(next()))
                >
                    "Later items"
                </button>
            </p>
        </Show>
    }
    .into_any()
}

fn line(item: PipelineItem) -> AnyView {
    let (tone, mark, word) = look(item.state);
    let said = |ItemResult { step, state, text }| match state {
        State::Done if text.is_empty() => None,
        State::Done => Some(format!("{step}: {text}")),
        state => Some(format!("{step}: {} {text}", look(state).2)),
    };
    let results = Vec::from_iter(item.results.into_iter().filter_map(said)).join(" · ");
    view! {
        <li data-state=state_name(
            tone,
        )>
            {icon(mark)} <span class="count">{(item.index + 1).to_string()}</span>
            <code dir="auto">{item.value}</code> <span class="run-state">{word}</span>
            <span class="hint" dir="auto">
                {results}
            </span>
        </li>
    }
    .into_any()
}
