//! The wall clock, which the model never reads itself.

use std::time::{Duration, SystemTime};

use headway_model::Millis;

pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as Millis)
}

/// Zero for a negative span.
pub fn duration(span: Millis) -> Duration {
    Duration::from_millis(span.max(0).unsigned_abs())
}
