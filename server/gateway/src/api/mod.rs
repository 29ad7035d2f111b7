//! The transports. Each only decodes a request and hands it to `rpc`, the one dispatcher.

pub mod http;
mod mcp;
pub mod rpc;
mod websocket;
