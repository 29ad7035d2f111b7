//! A labelled bar. It stays the same element as its value changes, so that the change can glide.

use headway_model::card::{Bar, StepCount};
use leptos::prelude::*;

pub const MAX_SEGMENTS: usize = 12;

#[component]
pub fn BarView(#[prop(into)] bar: Signal<Option<Bar>>) -> AnyView {
    let caption = move || bar.read().as_ref().map(Bar::caption);
    let amount = move || bar.read().as_ref().and_then(|bar| bar.amount);
    view! {
        <Show when=move || bar.read().is_some()>
            <span class="bar">
                <span class="bar-label" dir="auto" aria-hidden="true">
                    {caption}
                </span>
                " "
                <progress
                    aria-label=caption
                    max=move || amount().map(|amount| amount.max)
                    value=move || amount().map(|amount| amount.value)
                />
            </span>
        </Show>
    }
    .into_any()
}

/// One mark for each step, while there are few enough to tell apart.
pub fn segments(StepCount { completed, total }: StepCount) -> AnyView {
    if total > MAX_SEGMENTS {
        return view! { <progress aria-hidden="true" max=total value=completed /> }.into_any();
    }
    let segment =
        |place: usize| view! { <i class:past=place < completed class:now=place == completed /> };
    view! { <span class="segments">{(0..total).map(segment).collect_view()}</span> }.into_any()
}
