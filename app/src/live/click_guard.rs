//! Keeps a click that was meant for one request from answering another. Whenever any request
//! comes, goes or moves, the controls of all ignore input for a moment.

use std::time::Duration;

use leptos::prelude::*;

const HOLD_TIME: Duration = Duration::from_millis(600);

#[derive(Clone, Copy)]
pub struct ClickGuard {
    holds: RwSignal<u32>,
    /// False on the server, and so until the page is live.
    has_begun: RwSignal<bool>,
}

impl ClickGuard {
    pub fn start() -> Self {
        Self { holds: RwSignal::new(0), has_begun: RwSignal::new(false) }
    }

    /// For a component with such controls: holds when it comes, and when it goes.
    pub fn watch() -> Self {
        let guard = expect_context::<Self>();
        Effect::new(move || {
            guard.hold();
            on_cleanup(move || guard.hold());
        });
        guard
    }

    pub fn hold(self) {
        self.holds.try_update(|holds| *holds += 1);
        self.has_begun.try_set(true);
        set_timeout(move || _ = self.holds.try_update(|holds| *holds -= 1), HOLD_TIME);
    }

    pub fn is_open(self) -> bool {
        self.has_begun.get() && self.holds.get() == 0
    }
}
