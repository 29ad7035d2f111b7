//! The rules of a client that shows sessions.

pub mod card_slot;
pub mod order;
pub mod route;
pub mod timeline;
