//! Paths that a release exported, and that lead elsewhere now. They stay for the programs that use
//! them; Headway's own code does not.

pub use headway_client as client;
pub use headway_mcp as mcp;
pub use headway_system::{clock, state_dir, text_file};

pub use crate::api::{http, rpc};
pub use crate::ops::{backup, doctor};

pub mod renderers {
    pub use crate::cards::first_viewer::note as pair;
}
