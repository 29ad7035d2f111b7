//! A workflow, told without running it: as a list of what would happen, and as a graph.

mod dry_run;
mod graph;

pub use dry_run::dry_run;
pub use graph::{Format, graph};
use headway_model::text::one_line;

use crate::{Action, Step, Values};

/// The key that makes the step what it is, and what it says there, with the arguments filled in.
fn gist(step: &Step, values: &Values) -> (&'static str, String) {
    let kind = match &step.action {
        None => "approval",
        Some(Action::Shell(_)) => "run",
        Some(Action::Stages(_)) => "pipeline",
        Some(Action::Input(_)) => "input",
        Some(Action::Loop(_)) => "for_each",
        Some(Action::Workflow(_)) => "workflow",
        Some(Action::Parallel(it)) => {
            return ("parallel", if it.is_race { "any" } else { "all" }.to_owned());
        }
    };
    let prompt = || step.approval.as_ref()?.prompt.as_deref();
    let written = step.command().or_else(prompt).unwrap_or_default();
    (kind, one_line(&values.fill(written).unwrap_or_else(|_| written.to_owned())))
}
