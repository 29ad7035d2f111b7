use std::time::Duration;

use headway_model::Millis;
pub use headway_model::{DAY, HOUR, MINUTE, SECOND};
pub use headway_system::clock::ManualClock;

/// 2030-01-01 at midnight, UTC. Whatever read the machine's clock instead would be years off.
pub const START: Millis = 1_893_456_000_000;

pub fn manual_clock() -> ManualClock {
    ManualClock::at(START)
}

/// Moves the clock on by `step` again and again until `work` ends. For a wait that counts from a
/// moment which the test cannot see.
pub async fn while_time_passes<T>(
    clock: &ManualClock,
    step: Millis,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(Duration::from_millis(10), &mut work).await {
            Ok(value) => return value,
            Err(_) => clock.advance(step),
        }
    }
}
