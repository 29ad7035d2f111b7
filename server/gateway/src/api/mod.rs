//! The transports. Each only decodes a request and hands it to `rpc`, the one dispatcher.

pub mod http;
mod mcp;
pub(crate) mod reload;
pub mod rpc;
mod websocket;
