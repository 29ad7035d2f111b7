//! What the gateway sends by itself: the HTTP client, where it may go, and the durable queue.

pub mod address_policy;
pub mod http_client;
pub mod outbox;
pub mod web_push;
