//! Work that runs outside the gateway. A client's signs become [`Event`]s, a [`Tracker`] draws the
//! status from them, and a [`JobReport`] carries it to the session.

mod event;
mod job;
mod question;
mod report;
#[cfg(test)]
mod tests;
mod tracker;

pub use event::{Call, Dialog, Event, MAIN_AGENT, Request, Sight};
pub use question::closing_question;
pub use report::*;
pub use tracker::{Receipt, Tracker};
