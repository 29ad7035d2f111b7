//! A conversation: its transcript, and the composer with whatever the run asks.

mod composer;
mod message;
mod prompts;
mod transcript;

pub use composer::Composer;
pub use prompts::Prompts;
pub use transcript::TranscriptView;
