//! What a conversation is made of, and the built-in agent's decisions.

pub mod instructions;
mod message;
pub mod policy;
mod prompt;
pub mod shell;

pub use message::{Body, Message, Part, StopReason, ToolCall};
pub use prompt::{Ask, Decision, Prompt, Resolution};
