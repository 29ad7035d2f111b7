//! What an operator does with a gateway: run it, examine it, back it up, move it, and use its store without it.

pub mod backup;
mod clock_steps;
pub mod doctor;
pub mod migrate;
mod offline;
mod serve;

pub use offline::Offline;
pub use serve::{Options, Server};
