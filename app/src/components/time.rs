//! Moments, as a time of day or as an age.

use headway_model::Millis;
use headway_model::time::age_words;
use leptos::prelude::*;

use crate::live::Clock;

#[component]
pub fn LocalTime(#[prop(into)] at: Signal<Millis>) -> AnyView {
    let clock = expect_context::<Clock>();
    view! { <time>{move || clock.time_of_day(at.get())}</time> }.into_any()
}

#[component]
pub fn Age(#[prop(into)] of: Signal<Millis>) -> AnyView {
    let clock = expect_context::<Clock>();
    let words = Memo::new(move |_| age_words(clock.now() - of.get()));
    view! { <time class="age">{words}</time> }.into_any()
}
