//! Keeps a transcript at its end while it grows, until the user goes elsewhere.

use leptos::html::Div;
use leptos::prelude::*;

use super::browser::on_resize;

/// Zoom makes scroll positions fractional.
const END_TOLERANCE: i32 = 2;

#[derive(Clone, Copy)]
pub struct Following {
    pub scroller: NodeRef<Div>,
    pub content: NodeRef<Div>,
    pub is_following: RwSignal<bool>,
    top: StoredValue<i32>,
    /// The distance from the end to keep across the next growth, which is above what the user reads.
    kept_from_end: StoredValue<Option<i32>>,
}

pub struct Scroll {
    pub up: f64,
    pub is_at_end: bool,
    pub is_near_start: bool,
}

impl Following {
    pub fn start() -> Self {
        let following = Self {
            scroller: NodeRef::new(),
            content: NodeRef::new(),
            is_following: RwSignal::new(true),
            top: StoredValue::new(0),
            kept_from_end: StoredValue::new(None),
        };
        on_resize([following.scroller, following.content], move || {
            let kept = following.kept_from_end.write_value().take();
            following
                .scroll_to_end_less(kept.or(following.is_following.get_untracked().then_some(0)));
        });
        following
    }

    pub fn resume(self) {
        self.is_following.set(true);
        self.scroll_to_end_less(Some(0));
    }

    pub fn pause(self) {
        self.is_following.set(false);
    }

    pub fn hold_place(self) {
        self.kept_from_end
            .set_value(self.scroller.get_untracked().map(|scroller| from_end(&scroller)));
    }

    /// For the scroller's `scroll` event. Our own scrolling shows as no movement.
    pub fn scrolled(self) -> Option<Scroll> {
        let scroller = self.scroller.get_untracked()?;
        let top = scroller.scroll_top();
        let (up, is_at_end) = (
            std::mem::replace(&mut *self.top.write_value(), top) - top,
            from_end(&scroller) <= END_TOLERANCE,
        );
        // A pane that grows pulls the end upwards by itself, which is neither leaving nor returning.
        if (up > 0 && !is_at_end) || (up < 0 && is_at_end) {
            self.is_following.set(is_at_end);
        }
        Some(Scroll { up: up.into(), is_at_end, is_near_start: top < scroller.client_height() / 2 })
    }

    fn scroll_to_end_less(self, distance: Option<i32>) {
        if let (Some(scroller), Some(distance)) = (self.scroller.get_untracked(), distance) {
            scroller.set_scroll_top(scroller.scroll_height() - scroller.client_height() - distance);
            self.top.set_value(scroller.scroll_top());
        }
    }
}

fn from_end(scroller: &web_sys::Element) -> i32 {
    scroller.scroll_height() - scroller.client_height() - scroller.scroll_top()
}
