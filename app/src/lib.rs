//! The web UI: Leptos pages, components and browser hooks. Nothing here knows SQL or tokio.
//!
//! The server renders a page from a [`Snapshot`]; the browser hydrates the same snapshot, then
//! keeps it current over the WebSocket protocol. Imports run `pages` → `components` → `live`.
#![recursion_limit = "256"]

mod components;
mod live;
mod pages;
mod snapshot;

pub use components::headline;
use leptos::prelude::*;
pub use snapshot::{ChatData, FIRST_MESSAGES, PageData, RequestLists, Snapshot, Viewer};

/// The page's title and the HTML inside `#root`.
pub fn render(snapshot: Snapshot) -> (String, String) {
    Owner::new().with(|| {
        live::provide(snapshot, None);
        (untrack(pages::title), pages::Root().to_html())
    })
}

/// Sign-in is a plain form, so it works before, and without, the WASM bundle.
pub fn render_sign_in(refusal: Option<String>) -> String {
    Owner::new().with(|| view! { <pages::SignIn refusal /> }.to_html())
}

pub fn render_embed_refusal(refusal: Option<String>) -> String {
    Owner::new().with(|| view! { <pages::EmbedRefusal refusal /> }.to_html())
}

/// Brings the server's HTML to life. An embed passes its token; other pages have their cookie.
#[cfg(feature = "hydrate")]
pub fn hydrate(token: Option<String>) {
    use wasm_bindgen::JsCast;
    let element = |id| document().get_element_by_id(id).expect("the server renders this element");
    let snapshot = element("snapshot").text_content().unwrap_or_default();
    // By way of a `Value`, as the socket's answers come, so that the bundle has each reader once.
    let snapshot = serde_json::from_str::<serde_json::Value>(&snapshot)
        .and_then(|snapshot| serde::Deserialize::deserialize(&snapshot))
        .expect("the server that serves this bundle wrote the snapshot");
    let app = move || {
        live::provide(snapshot, token);
        pages::Root()
    };
    leptos::mount::hydrate_from(element("root").unchecked_into(), app).forget();
}
