//! A pipeline's file: reading it, and all that can be checked before it runs.

mod fields;
mod includes;
mod links;
mod nested;
mod source;
mod step;
mod workflow;

pub use includes::{Include, MAX_INCLUDED_BYTES, MAX_NESTING, include_path};
pub use nested::{Loop, Parallel, SubWorkflow};
pub use source::{Checked, Diagnostic, Severity, check_file, check_text};
pub use step::{Action, Approval, Input, OnError, Step, Steps};
pub use workflow::{MAX_STEPS, Workflow};
