//! The sub-workflows of a file, read together with it so that a run does not depend on them later.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::source::{Checked, Severity, read_file};
use super::step::Action;
use crate::references;

/// Files within each other, the first one too.
pub const MAX_NESTING: usize = 16;
/// All the sub-workflows of one run, as JSON.
pub const MAX_INCLUDED_BYTES: usize = 2 << 20;
const MAX_INCLUDES: usize = 200;

pub struct Include {
    /// As `include_path` gives it.
    pub file: PathBuf,
    /// Without links or `..`, to know a file that is named in two ways.
    pub real_file: PathBuf,
    pub definition: Value,
}

pub fn include_path(including: &Path, written: &str) -> PathBuf {
    including.parent().unwrap_or(Path::new("/")).join(written)
}

/// Adds to `root` all that it includes under a fixed name, with their faults.
pub(super) fn follow(root: &mut Checked) {
    let mut chain = vec![root.real_file.clone()];
    let calls = calls_of(root);
    follow_calls(root, calls, &mut chain);
}

/// A step that runs a file, and where that step is.
struct Call {
    file: PathBuf,
    at: super::Diagnostic,
}

fn calls_of(checked: &Checked) -> Vec<Call> {
    let steps = checked.workflow.iter().flat_map(|workflow| workflow.steps.iter().enumerate());
    let call = |(position, step): (usize, &super::Step)| match &step.action {
        Some(Action::Workflow(sub)) if !references::has_any(&sub.path) => Some(Call {
            file: include_path(&checked.file, &sub.path),
            at: checked.diagnostic(Severity::Error, &[position], "workflow", String::new()),
        }),
        _ => None,
    };
    steps.filter_map(call).collect()
}

fn follow_calls(root: &mut Checked, calls: Vec<Call>, chain: &mut Vec<PathBuf>) {
    for Call { file, mut at } in calls {
        let name = file.display();
        let fault = match file.canonicalize() {
            Err(_) => {
                at.severity = Severity::Warning;
                format!("{name} is not there, so an earlier step has to make it")
            }
            Ok(real) if chain.contains(&real) => {
                format!("{name} includes itself, which is a cycle")
            }
            Ok(_) if root.includes.iter().any(|known| known.file == file) => continue,
            Ok(_) if chain.len() >= MAX_NESTING => {
                format!("workflows are nested more than {MAX_NESTING} deep")
            }
            Ok(_) if root.includes.len() >= MAX_INCLUDES => {
                format!("there are more than {MAX_INCLUDES} sub-workflows")
            }
            Ok(_) => {
                let checked = read_file(&file);
                root.included_bytes += checked.definition.to_string().len();
                if root.included_bytes <= MAX_INCLUDED_BYTES {
                    let calls = calls_of(&checked);
                    let Checked { file, real_file, definition, diagnostics, .. } = checked;
                    chain.push(real_file.clone());
                    root.includes.push(Include { file, real_file, definition });
                    root.diagnostics.extend(diagnostics);
                    follow_calls(root, calls, chain);
                    chain.pop();
                    continue;
                }
                at.message =
                    format!("the sub-workflows exceed {MAX_INCLUDED_BYTES} bytes together");
                return root.diagnostics.push(at);
            }
        };
        root.diagnostics.push(super::Diagnostic { message: fault, ..at });
    }
}
