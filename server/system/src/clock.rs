//! Time, which the model never reads itself.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use headway_model::Millis;
use tokio::sync::watch;

static LATEST_READING: AtomicI64 = AtomicI64::new(0);

/// The time that leases, timers, retries, schedules and time limits go by. Patience with a network
/// or a database does not: they answer in real time, whatever a test makes of the clock.
#[derive(Clone)]
pub struct Clock(Option<ManualClock>);

/// A clock that stands still until it is moved.
#[derive(Clone)]
pub struct ManualClock(watch::Sender<Millis>);

impl Clock {
    pub const SYSTEM: Self = Self(None);

    pub fn now(&self) -> Millis {
        self.0.as_ref().map_or_else(now, |manual| *manual.0.borrow())
    }

    /// The furthest that the machine's clock has been read since this was last asked.
    pub fn take_latest_reading(&self) -> Option<Millis> {
        self.0.is_none().then(|| LATEST_READING.swap(0, Ordering::Relaxed))
    }

    /// Counts from an arbitrary start, and does not jump when the machine's clock is set.
    pub fn monotonic(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        if self.0.is_some() { duration(self.now()) } else { START.elapsed() }
    }

    pub async fn sleep_until(&self, deadline: Millis) {
        match &self.0 {
            Some(manual) => _ = manual.0.subscribe().wait_for(|now| *now >= deadline).await,
            None => tokio::time::sleep(duration(deadline.saturating_sub(now()))).await,
        }
    }

    pub async fn sleep(&self, span: Duration) {
        match self.0 {
            Some(_) => self.sleep_until(self.now() + span.as_millis() as Millis).await,
            None => tokio::time::sleep(span).await,
        }
    }

    /// `None` if `work` takes longer than `limit`.
    pub async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            value = work => Some(value),
            () = self.sleep(limit) => None,
        }
    }
}

impl ManualClock {
    pub fn at(now: Millis) -> Self {
        Self(watch::Sender::new(now))
    }

    pub fn advance(&self, span: Millis) {
        self.0.send_modify(|now| *now += span);
    }

    pub fn clock(&self) -> Clock {
        Clock(Some(self.clone()))
    }
}

/// The machine's own time, for a client. A gateway asks its `Clock`.
pub fn now() -> Millis {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as Millis);
    LATEST_READING.fetch_max(now, Ordering::Relaxed);
    now
}

/// Zero for a negative span.
pub fn duration(span: Millis) -> Duration {
    Duration::from_millis(span.max(0).unsigned_abs())
}
