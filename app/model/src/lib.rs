//! Wire types, method declarations and rules. Nothing here knows IO, a clock or Leptos:
//! time is always an argument.

pub mod access;
pub mod address;
pub mod alert;
pub mod board;
pub mod card;
pub mod channel;
pub mod chat;
pub mod flow;
pub mod html_tag;
pub mod outside;
mod released;
pub mod schedule;
pub mod session;
pub mod text;
pub mod time;
pub mod usage;
pub mod viewer;
mod vocabulary;
pub mod wire;

pub use time::{DAY, HOUR, MINUTE, Millis, SECOND};

#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(18790),
        failure_persistence: None,
        ..Default::default()
    }
}
