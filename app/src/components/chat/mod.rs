//! A conversation: its transcript, and the composer with whatever the run asks.

mod composer;
mod message;
mod prompts;
mod terminal_request;
mod transcript;

pub use composer::Composer;
pub use prompts::Prompts;
pub use transcript::TranscriptView;
