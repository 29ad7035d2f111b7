//! Preferences that are kept in this browser only.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::live::{Notices, Preferences, Theme, ask_to_notify};

#[component]
pub fn Appearance() -> AnyView {
    let (preferences, notices) = (Preferences::signal(), expect_context::<Notices>());
    let theme = move |theme: Theme| {
        view! {
            <label class="choice">
                <input
                    type="radio"
                    name="theme"
                    prop:checked=move || preferences.read().theme == theme
                    on:change=move |_| preferences.write().theme = theme
                />
                {theme.label()}
            </label>
        }
    };
    let set_notifies = move |is_wanted: bool| {
        preferences.write().notifies = is_wanted;
        spawn_local(async move {
            if is_wanted && !ask_to_notify().await {
                preferences.write().notifies = false;
                notices.say("This browser does not allow notifications from Headway. Allow them in its site settings.");
            }
        });
    };
    view! {
        <section>
            <h2>"Appearance"</h2>
            <div class="panel">
                <div role="radiogroup" aria-labelledby="theme">
                    <h3 id="theme">"Theme"</h3>
                    <div class="actions">
                        {[Theme::System, Theme::Light, Theme::Dark].map(theme)}
                    </div>
                </div>
                <div>
                    <h3>"Chat"</h3>
                    <Checkbox
                        label="Show task progress cards"
                        is_on=Signal::derive(move || !preferences.read().hides_cards)
                        set=move |is_on: bool| preferences.write().hides_cards = !is_on
                    />
                    <Checkbox
                        label="Collapse task progress by default on desktop"
                        is_on=Signal::derive(move || preferences.read().collapses_cards)
                        set=move |is_on| preferences.write().collapses_cards = is_on
                    />
                    <p class="hint">
                        "These apply to this browser only. Agents, saved progress, widgets and hovercards are not affected."
                    </p>
                </div>
                <div>
                    <h3>"Notifications"</h3>
                    <Checkbox
                        label="Notify me when a session needs me, fails or finishes"
                        is_on=Signal::derive(move || preferences.read().notifies)
                        set=set_notifies
                    />
                </div>
            </div>
        </section>
    }
    .into_any()
}

#[component]
fn Checkbox(label: &'static str, is_on: Signal<bool>, set: impl Fn(bool) + 'static) -> AnyView {
    view! {
        <label class="choice">
            <input
                type="checkbox"
                checked=is_on.get_untracked()
                prop:checked=is_on
                on:change=move |change| set(event_target_checked(&change))
            />
            {label}
        </label>
    }
    .into_any()
}
