//! What a run would do. It does not guess at a condition that depends on a step.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use headway_model::text::one_line;
use headway_model::time::exact_duration;
use serde_json::{Map, Value};

use super::gist;
use crate::references::as_text;
use crate::{Action, Checked, OnError, Step, Values, Workflow, include_path};

struct Telling<'a> {
    checked: &'a Checked,
    lines: Vec<String>,
    /// A file is told once, however often it runs.
    told: HashSet<PathBuf>,
}

pub fn dry_run(checked: &Checked, args: Map<String, Value>) -> Result<String, String> {
    let workflow = checked.sound()?;
    let count = workflow.steps.len();
    let heading = format!(
        "[DRY RUN] Nothing is run. The pipeline has {count} step{}:",
        if count == 1 { "" } else { "s" }
    );
    let mut telling = Telling { checked, lines: vec![heading], told: HashSet::new() };
    telling.steps(&workflow.steps, &Values::new(workflow.arguments(args)), &checked.file, 1);
    Ok(telling.lines.join("\n"))
}

impl Telling<'_> {
    fn steps(&mut self, steps: &[Step], values: &Values, file: &Path, depth: usize) {
        let indent = " ".repeat(3 * depth - 1);
        for (position, step) in steps.iter().enumerate() {
            let start = format!("{indent}{}. {}", position + 1, step.id);
            if step.condition.as_ref().is_some_and(|(_, it)| it.holds(values) == Ok(false)) {
                self.lines.push(format!("{start}  [skipped: its condition is false]"));
                continue;
            }
            let (kind, text) = gist(step, values);
            self.lines.push(format!("{start}  [{kind}] {text}").trim_end().to_owned());
            self.lines
                .extend(remarks(step).map(|remark| format!("{indent}   {}", one_line(&remark))));
            self.steps(step.inner(), values, file, depth + 1);
            let Some(Action::Workflow(sub)) = &step.action else { continue };
            let file = include_path(file, &sub.path);
            match self.checked.includes.iter().find(|include| include.file == file) {
                None => {
                    self.lines.push(format!("{indent}   its file is read when the run gets here"))
                }
                Some(_) if !self.told.insert(file.clone()) => {
                    self.lines.push(format!("{indent}   its steps are listed above"))
                }
                Some(include) => {
                    let workflow = Workflow::read(&include.definition).0;
                    let values =
                        Values::new(workflow.arguments(sub.args(values).unwrap_or_default()));
                    self.steps(&workflow.steps, &values, &file, depth + 1);
                }
            }
        }
    }
}

fn remarks(step: &Step) -> impl Iterator<Item = String> {
    let pause = match &step.action {
        Some(Action::Loop(it)) if it.pause > 0 => {
            Some(format!("pause: {} after every {}", exact_duration(it.pause), it.batch_size))
        }
        _ => None,
    };
    let remarks = [
        step.condition.as_ref().map(|(text, _)| format!("only if: {text}")),
        step.stdin.as_ref().map(|stdin| format!("stdin: {}", as_text(stdin))),
        pause,
        step.timeout.map(|limit| format!("timeout: {}", exact_duration(limit))),
        (step.retry.max > 1).then(|| format!("retry: up to {} attempts", step.retry.max)),
        (step.on_error == OnError::Continue).then(|| "on_error: continue".to_owned()),
        (step.on_error == OnError::SkipRest).then(|| "on_error: skip_rest".to_owned()),
        step.approval.as_ref().map(|_| "[approval required]".to_owned()),
    ];
    remarks.into_iter().flatten()
}
