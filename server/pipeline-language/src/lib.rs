//! What a pipeline file means. Apart from reading files, nothing here does IO: it knows no store,
//! process or runtime.

pub mod cost;
mod file;
pub mod input;
pub mod outline;
pub mod provenance;
pub mod stages;
#[cfg(test)]
mod tests;
mod values;

pub use file::{
    Action, Approval, Checked, Diagnostic, Include, Input, Loop, MAX_INCLUDED_BYTES, MAX_NESTING,
    MAX_STEPS, OnError, Parallel, Severity, Step, Steps, SubWorkflow, Workflow, check_file,
    check_text, include_path,
};
pub use values::{Json, Results, Values, condition, references};
