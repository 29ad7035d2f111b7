//! Alerts. A session's commit schedules them, `dispatch` puts those that are due in the outbox, and
//! `delivery` hears how that went.

pub mod delivery;
mod dispatch;
pub mod rules;

pub use dispatch::run;
