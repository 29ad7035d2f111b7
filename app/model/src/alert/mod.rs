//! Alerts: which events are worth one, what it says, and how many are too many.

mod occasion;
mod pace;
mod rule;
#[cfg(test)]
mod tests;
mod wording;

pub use occasion::Occasion;
pub use pace::{GATHER_TIME, Pace, Verdict};
pub use rule::{AlertChannel, AlertKind, Rule};
pub use wording::{Choice, Notice};
