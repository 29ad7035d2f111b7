//! Lets a background task sleep until the earliest deadline that anyone has told it about.

use std::sync::atomic::{AtomicI64, Ordering};

use headway_model::Millis;
use headway_system::clock::Clock;
use tokio::sync::Notify;

pub struct DeadlineTimer {
    clock: Clock,
    due: AtomicI64,
    moved: Notify,
}

impl DeadlineTimer {
    /// It fires at once the first time.
    pub fn new(clock: Clock) -> Self {
        Self { clock, due: AtomicI64::new(0), moved: Notify::new() }
    }

    pub fn fire_by(&self, deadline: Millis) {
        if deadline < self.due.fetch_min(deadline, Ordering::SeqCst) {
            self.moved.notify_one();
        }
    }

    /// Waits for the deadline and forgets it; the caller then reads the next one from the store.
    /// The next wait ends after `backstop`, whatever the timer is told.
    pub async fn fired(&self, backstop: Millis) {
        loop {
            let (due, now) = (self.due.load(Ordering::SeqCst), self.clock.now());
            // A deadline beyond the backstop was set before the clock went back.
            if due <= now || due > now + backstop {
                return self.due.store(now + backstop, Ordering::SeqCst);
            }
            tokio::select! {
                () = self.clock.sleep_until(due) => {}
                () = self.moved.notified() => {}
            }
        }
    }
}
