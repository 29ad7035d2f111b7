//! One small hook or call per browser capability. Hooks are inert on the server; calls are made
//! only from effects and event handlers, which never run there.

pub mod socket;
pub mod storage;

use std::time::Duration;

use futures::channel::oneshot;
use leptos::ev::EventDescriptor;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{Element, Event, FocusOptions, HtmlElement, ResizeObserver};

/// Listens on `window` for as long as the current owner lives.
pub fn on_window<E>(event: E, handler: impl Fn(E::EventType) + Clone + 'static)
where
    E: EventDescriptor + Clone + 'static,
    E::EventType: JsCast,
{
    Effect::new(move || {
        let listener = window_event_listener(event.clone(), handler.clone());
        on_cleanup(move || listener.remove());
    });
}

/// Calls `handler` before the next paint whenever one of `elements` changes size.
pub fn on_resize<const COUNT: usize>(
    elements: [NodeRef<leptos::html::Div>; COUNT],
    handler: impl Fn() + Clone + 'static,
) {
    struct Watch(
        ResizeObserver,
        #[expect(dead_code, reason = "called by the browser until dropped")] Closure<dyn Fn()>,
    );
    impl Drop for Watch {
        fn drop(&mut self) {
            self.0.disconnect();
        }
    }
    Effect::new(move |_: Option<Option<Watch>>| {
        let callback = Closure::<dyn Fn()>::new(handler.clone());
        let observer = ResizeObserver::new(callback.as_ref().unchecked_ref()).ok()?;
        elements
            .iter()
            .filter_map(|element| element.get())
            .for_each(|element| observer.observe(&element));
        Some(Watch(observer, callback))
    });
}

pub async fn sleep(span: Duration) {
    let (wake, woken) = oneshot::channel();
    set_timeout(move || _ = wake.send(()), span);
    _ = woken.await;
}

/// Unique enough for an idempotency key. `crypto.randomUUID` is missing on plain HTTP.
pub fn random_id() -> String {
    let half = || (js_sys::Math::random() * f64::from(u32::MAX)) as u32;
    format!("{:08x}{:08x}", half(), half())
}

/// The event's target, or the nearest element around it, that matches `selector`.
pub fn closest<T: JsCast>(event: &Event, selector: &str) -> Option<T> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()??.dyn_into().ok()
}

pub fn find(within: &Element, selector: &str) -> Option<HtmlElement> {
    within.query_selector(selector).ok()??.dyn_into().ok()
}

pub fn all(selector: &str) -> Vec<HtmlElement> {
    let Ok(found) = document().query_selector_all(selector) else { return Vec::new() };
    (0..found.length()).filter_map(|place| found.get(place)?.dyn_into().ok()).collect()
}

pub fn focus(selector: &str) {
    _ = document().body().and_then(|body| find(&body, selector)).map(|element| element.focus());
}

/// A row that changes its place is taken out of the page, which drops the focus. This gives it
/// back after the redraw: to the same element, or else to the link that now leads to the same place.
pub fn keep_focus_on_row() {
    let Some(focused) = all("li :focus").pop() else { return };
    let area = focused.closest("main, .sidebar").ok().flatten();
    request_animation_frame(move || {
        let twin = || {
            let href = focused.get_attribute("href")?;
            all("li > a").into_iter().find(|link| {
                link.get_attribute("href").as_ref() == Some(&href)
                    && area.as_ref().is_some_and(|area| area.contains(Some(link)))
            })
        };
        let heir = if focused.is_connected() { Some(focused.clone()) } else { twin() };
        if let Some(heir) = heir.filter(|_| all(":focus").is_empty()) {
            let options = FocusOptions::new();
            options.set_prevent_scroll(true);
            _ = heir.focus_with_options(&options);
        }
    });
}

/// Sets a custom property through the CSSOM, since the content policy forbids style attributes.
pub fn set_pixels(element: &HtmlElement, property: &str, pixels: f64) {
    _ = element.style().set_property(property, &format!("{pixels}px"));
}

/// Width and height.
pub fn viewport() -> (f64, f64) {
    let pixels = |size: Result<wasm_bindgen::JsValue, _>| {
        size.ok().and_then(|size| size.as_f64()).unwrap_or_default()
    };
    (pixels(window().inner_width()), pixels(window().inner_height()))
}
