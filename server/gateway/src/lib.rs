//! The gateway: its services, and the ways in to them. Nothing here knows Leptos or SQL.
//!
//! The folders are declared from the top layer down, and each imports only those below it.
//! `tests/gateway/layers.rs` reads the order from this file.

// The paths of earlier releases.
mod released;

// Ways in.
pub mod ops;

pub mod api;

pub mod health;

mod cluster;

// Work.
mod agent;

mod channels;

mod alerts;

mod schedules;

mod requests;

pub mod pipelines;

mod flows;

// Sessions.
mod chat;

pub mod cards;

mod runs;

mod sessions;

// Ground.
pub mod access;

mod outbound;

mod runtime;

mod events;

pub mod config;

pub use ops::{Offline, Options, Server};
pub use released::*;
pub use runtime::Gateway;
pub use runtime::process::HOSTED_VARIABLE;
