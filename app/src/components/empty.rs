//! A place with nothing in it, which says why and what to do next.

use leptos::prelude::*;

#[component]
pub fn Empty(title: &'static str, children: Children) -> AnyView {
    view! { <div class="empty"><h2>{title}</h2>{children()}</div> }.into_any()
}
