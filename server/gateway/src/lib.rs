//! The gateway: services, their store, and the transports that reach them. Nothing here knows
//! Leptos, and only `store` contains SQL.
//!
//! Imports run one way: `serve` → `http`, `cluster` → `mcp`, `rpc`, `agent` → `tools`, `channels` →
//! `schedules` → `pipelines` → `flows`, `chat` → `cards`, `runs` → `sessions` → `access` → `gateway` → `store`.

pub mod access;
mod agent;
mod alarm;
pub mod backup;
mod boards;
mod cards;
mod channels;
mod chat;
mod cluster;
pub mod config;
pub mod doctor;
mod events;
mod flows;
mod gateway;
pub mod health;
mod hosted;
pub mod http;
pub mod mcp;
mod metrics;
mod offline;
mod outbound;
mod outbox;
pub mod pipelines;
mod process;
mod relayed;
pub mod renderers;
pub mod rpc;
mod runs;
mod schedules;
mod serve;
mod sessions;
mod tools;
mod turns;
mod webhook_policy;

pub use gateway::Gateway;
pub use headway_client as client;
pub use headway_system::{clock, state_dir, text_file};
pub use offline::Offline;
pub use process::HOSTED_VARIABLE;
pub use serve::{Options, Server};
