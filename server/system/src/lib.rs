//! What the gateway and its clients both need of the machine. Nothing here knows the protocol or
//! the store.

pub mod clock;
pub mod state_dir;
pub mod text_file;
pub mod tls;
