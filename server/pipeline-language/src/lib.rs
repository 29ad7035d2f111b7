//! What a pipeline file means. Apart from reading the file, nothing here does IO: it knows no store,
//! process or runtime.

pub mod condition;
mod exact_json;
pub mod provenance;
pub mod references;
mod source;
pub mod stages;
mod step;
#[cfg(test)]
mod tests;
mod workflow;

pub use source::{Checked, Diagnostic, Severity, check_file, check_text};
pub use step::{Action, Approval, OnError, Step};
pub use workflow::Workflow;
