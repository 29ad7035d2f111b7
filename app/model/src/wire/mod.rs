//! The gateway protocol: frames, methods and events.

mod error;
pub mod events;
pub mod frame;
pub mod handshake;
pub mod json;
pub mod methods;

pub use error::{Cause, Code, Error};
