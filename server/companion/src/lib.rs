//! What runs beside coding agents and scripts on their user's machine. It reaches the gateway only
//! through the protocol, and knows nothing of the store.

// Each may use those after it.
pub mod script;

pub mod service;

pub mod watch;

mod remote;

pub mod hook;

pub mod clients;
