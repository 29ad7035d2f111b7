//! The keys. None of them answers a request.

use leptos::ev;
use leptos::prelude::*;
use web_sys::{Element, KeyboardEvent};

use crate::components::Dialog;
use crate::live::browser::{all, closest, find, focus, on_window};

const KEYS: [(&str, &str); 6] = [
    ("j", "Next row"),
    ("k", "Previous row"),
    ("Enter", "Open the row"),
    ("e", "Archive the row, or bring it back"),
    ("/", "Search the overview"),
    ("?", "List the keys"),
];

/// The button that lists them, too.
#[component]
pub fn Keys() -> AnyView {
    let is_listed = RwSignal::new(false);
    on_window(ev::keydown, move |key: KeyboardEvent| {
        let is_typing =
            closest::<Element>(&key, "input, textarea, select, dialog, [role=menu]").is_some();
        if is_typing || key.ctrl_key() || key.meta_key() || key.alt_key() || key.default_prevented()
        {
            return;
        }
        match key.key().as_str() {
            "j" => step(1),
            "k" => step(-1),
            "e" if !key.repeat() => archive(&key),
            "/" => focus("#main [type=search]"),
            "?" => is_listed.set(true),
            _ => return,
        }
        key.prevent_default();
    });
    let line = |(key, effect)| {
        view! {
            <dt>
                <kbd>{key}</kbd>
            </dt>
            <dd>{effect}</dd>
        }
    };
    view! {
        <button class="keys-button" on:click=move |_| is_listed.set(true)>
            "Keys "
            <kbd aria-hidden="true">"?"</kbd>
        </button>
        <Show when=move || is_listed.get()>
            <Dialog
                title="Keys"
                action="Close"
                dismissal=""
                on_action=|| ()
                on_close=move || is_listed.set(false)
            >
                <dl class="facts">{KEYS.map(line)}</dl>
            </Dialog>
        </Show>
    }
    .into_any()
}

/// Through the page's rows, or where it has none through the sessions beside it.
fn step(by: isize) {
    let mut links = all("#main .line, #main [data-row]");
    if links.is_empty() {
        links = all("[aria-label=Sessions] li a");
    }
    let is_here = |link: &web_sys::HtmlElement| {
        link.closest("li, tr")
            .ok()
            .flatten()
            .is_some_and(|row| row.matches(":focus-within").unwrap_or(false))
    };
    let next = links.iter().position(is_here).map_or(Some(0), |here| here.checked_add_signed(by));
    _ = next.and_then(|next| links.get(next)).map(|link| link.focus());
}

fn archive(key: &KeyboardEvent) {
    _ = closest::<Element>(key, ".row").and_then(|row| find(&row, ".archive")).map(|it| it.click());
}
