//! The rules of a client that shows sessions.

pub mod card_choice;
pub mod card_slot;
pub mod filter;
pub mod gestures;
pub mod job_form;
pub mod job_words;
pub mod order;
pub mod refresh;
pub mod route;
pub mod timeline;
pub mod transcript;
