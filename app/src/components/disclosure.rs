//! A heading that opens and closes the section under it.

use leptos::prelude::*;

use super::{Icon, icon};

#[component]
pub fn Disclosure(
    id: &'static str,
    title: &'static str,
    open: RwSignal<bool>,
    children: Children,
) -> AnyView {
    view! {
        <section>
            <h2>
                <button
                    class="toggle"
                    aria-controls=id
                    aria-expanded=move || open.get().to_string()
                    on:click=move |_| open.set(!open.get())
                >
                    {icon(Icon::Chevron)}
                    {title}
                </button>
            </h2>
            <div id=id hidden=move || !open.get()>
                {children()}
            </div>
        </section>
    }
    .into_any()
}
