//! A labelled bar. It stays the same element as its value changes, so that the change can glide.

use headway_model::card::Bar;
use leptos::prelude::*;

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
