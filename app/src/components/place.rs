//! Who does a session's work, and where.

use headway_model::session::SessionRow;
use leptos::prelude::*;

#[component]
pub fn Place(#[prop(into)] row: Signal<Option<SessionRow>>) -> AnyView {
    let words = Memo::new(move |_| {
        let row = row.read();
        let SessionRow { identity, display_name, .. } = row.as_ref()?;
        // A name that was made of these says them already.
        let is_said = identity.plain_name().as_ref() == Some(display_name);
        let names = [&identity.client_name, &identity.project].into_iter().filter(|_| !is_said);
        let words: Vec<_> = names.chain([&identity.branch]).flatten().map(String::as_str).collect();
        (!words.is_empty()).then(|| (words.join(" · "), identity.host.clone()))
    });
    let place = |(words, host): (String, Option<String>)| {
        view! {
            <bdi class="place" title=host.map(|host| format!("On {host}"))>
                {words}
            </bdi>
        }
    };
    (move || words.get().map(place)).into_any()
}
