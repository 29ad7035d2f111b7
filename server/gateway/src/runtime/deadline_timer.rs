//! Lets a background task sleep until the earliest deadline that anyone has told it about.

use std::sync::atomic::{AtomicI64, Ordering};

use headway_model::Millis;
use headway_system::clock;
use tokio::sync::Notify;

#[derive(Default)]
pub struct DeadlineTimer {
    due: AtomicI64,
    moved: Notify,
}

impl DeadlineTimer {
    pub fn fire_by(&self, deadline: Millis) {
        if deadline < self.due.fetch_min(deadline, Ordering::SeqCst) {
            self.moved.notify_one();
        }
    }

    /// Waits for the deadline and forgets it; the caller then reads the next one from the store.
    /// The next wait ends after `backstop`, whatever the timer is told.
    pub async fn fired(&self, backstop: Millis) {
        loop {
            let remaining = self.due.load(Ordering::SeqCst) - clock::now();
            if remaining <= 0 {
                return self.due.store(clock::now() + backstop, Ordering::SeqCst);
            }
            _ = tokio::time::timeout(clock::duration(remaining), self.moved.notified()).await;
        }
    }
}
