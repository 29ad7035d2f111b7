//! Work that runs outside the gateway. A client's signs become [`Event`]s, a [`Tracker`] draws the
//! status from them, and a [`JobReport`] carries it to the session.

mod event;
mod job;
mod order;
mod question;
mod report;
mod requests;
#[cfg(test)]
mod tests;
mod tracker;

pub use event::{Call, Dialog, Event, MAIN_AGENT, Sight};
pub use order::*;
pub use question::closing_question;
pub use report::*;
pub use requests::Answers;
pub use tracker::{Receipt, Tracker};

pub use crate::chat::{MAX_DETAIL_BYTES, Request};
