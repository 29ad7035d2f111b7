//! A button that opens a list of actions.

use leptos::html::Div;
use leptos::prelude::*;
use leptos::{ev, html};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, KeyboardEvent};

use super::{Icon, icon};
use crate::live::browser::{closest, find, on_window};

const ITEM: &str = "[role=menuitem]";

#[derive(Clone, Copy)]
struct CloseMenu(Callback<()>);

/// The button shows `label` as an icon's name, or as words beside `beside`.
#[component]
pub fn Menu(
    label: &'static str,
    #[prop(optional)] beside: Option<Icon>,
    children: ChildrenFn,
) -> AnyView {
    let is_open = RwSignal::new(false);
    let (whole, button, list) =
        (NodeRef::<Div>::new(), NodeRef::<html::Button>::new(), NodeRef::<Div>::new());
    let close = move || {
        is_open.set(false);
        _ = button.get_untracked().map(|button| button.focus());
    };
    let close_if_outside = move |event: &web_sys::Event| {
        if is_open.get_untracked()
            && closest::<Element>(event, ".menu") != whole.get_untracked().map(Into::into)
        {
            is_open.set(false);
        }
    };
    on_window(ev::pointerdown, move |press| close_if_outside(&press));
    on_window(ev::focusin, move |focus| close_if_outside(&focus));
    Effect::new(move || {
        _ = list.get().and_then(|list| find(&list, ITEM)).map(|first| first.focus())
    });
    let items = move || {
        provide_context(CloseMenu(Callback::new(move |()| close())));
        children()
    };
    let on_key = move |key: KeyboardEvent| {
        match key.key().as_str() {
            "Escape" => close(),
            name @ ("ArrowDown" | "ArrowUp" | "Home" | "End") => {
                _ = list.get_untracked().and_then(|list| move_focus(&list, name))
            }
            _ => return,
        }
        key.prevent_default();
    };
    view! {
        <div class="menu" node_ref=whole>
            <button
                class=if beside.is_some() { "button" } else { "icon-button" }
                node_ref=button
                aria-label=label
                title=label
                aria-haspopup="menu"
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| is_open.set(!is_open.get())
            >
                {icon(beside.unwrap_or(Icon::More))}
                {beside.map(|_| view! { <span class="wide-only">{label}</span> })}
            </button>
            <Show when=move || is_open.get()>
                <div role="menu" aria-label=label node_ref=list on:keydown=on_key>
                    {items.clone()}
                </div>
            </Show>
        </div>
    }
    .into_any()
}

#[component]
pub fn MenuItem(#[prop(into)] label: String, #[prop(into)] on_choose: Callback<()>) -> AnyView {
    let CloseMenu(close) = expect_context();
    view! {
        <button
            role="menuitem"
            tabindex="-1"
            on:click=move |_| {
                close.run(());
                on_choose.run(())
            }
        >
            {label}
        </button>
    }
    .into_any()
}

fn move_focus(list: &Element, key: &str) -> Option<()> {
    let items = list.query_selector_all(ITEM).ok()?;
    let count = items.length().max(1);
    let focused = (0..count)
        .find(|index| items.get(*index) == document().active_element().map(Into::into))
        .unwrap_or(0);
    let next = match key {
        "Home" => 0,
        "End" => count - 1,
        "ArrowUp" => (focused + count - 1) % count,
        _ => (focused + 1) % count,
    };
    items.get(next)?.dyn_into::<HtmlElement>().ok()?.focus().ok()
}
