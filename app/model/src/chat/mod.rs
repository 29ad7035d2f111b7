//! What a conversation is made of, and the built-in agent's decisions.

mod answer;
pub mod form;
pub mod instructions;
mod message;
pub mod policy;
mod prompt;
pub mod shell;

pub use answer::{Answerer, Decision, Resolution, Via};
pub use message::{Body, Message, Part, StopReason, ToolCall};
pub use prompt::{Ask, MAX_DETAIL_BYTES, Prompt, Request};
