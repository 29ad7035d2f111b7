//! Checking what the steps of a workflow say of each other.

use std::collections::HashSet;

use super::fields::Fields;
use super::step::{Action, Step};
use super::workflow::Workflow;
use crate::references::{self, Piece};

#[derive(Clone)]
struct Scope<'a> {
    workflow: &'a Workflow,
    /// The ids that have a result by now.
    earlier: HashSet<&'a str>,
}

pub fn check(workflow: &Workflow, fields: &mut Fields) {
    let mut scope = Scope { workflow, earlier: HashSet::new() };
    for (position, step) in workflow.steps.iter().enumerate() {
        let mut fields = fields.inner(&serde_json::Value::Null, position);
        scope.check(step, &mut fields);
        // A loop's names hide those around it, and end with it.
        let (mut within, mut in_loop) = (scope.clone(), HashSet::new());
        within.earlier.extend(step.variables().into_iter().map(String::as_str));
        in_loop.extend(step.variables().into_iter().map(String::as_str));
        claim(&mut scope.earlier, step, &mut fields);
        for (position, inner) in step.inner().iter().enumerate() {
            let mut fields = fields.inner(&serde_json::Value::Null, position);
            within.check(inner, &mut fields);
            if step.branches().is_empty() {
                claim(&mut in_loop, inner, &mut fields);
                within.earlier.insert(&inner.id);
            } else {
                claim(&mut scope.earlier, inner, &mut fields);
            }
        }
    }
}

fn claim<'a>(taken: &mut HashSet<&'a str>, step: &'a Step, fields: &mut Fields) {
    if !taken.insert(&step.id) && !step.id.is_empty() {
        fields.error("id", format!("the id {} is a duplicate", step.id));
    }
}

impl Scope<'_> {
    fn check(&self, step: &Step, fields: &mut Fields) {
        self.check_condition(step, fields);
        if let Some(stdin) = &step.stdin {
            self.check_input("stdin", &references::as_text(stdin), fields);
        }
        match &step.action {
            Some(Action::Shell(command)) => self.warn_of_pasting(command, fields),
            Some(Action::Loop(repeat)) => self.check_input("for_each", &repeat.over, fields),
            _ => {}
        }
    }

    fn has(&self, id: &str) -> bool {
        self.earlier.contains(id)
    }

    fn is_elsewhere(&self, id: &str) -> bool {
        self.workflow.all_steps().any(|step| step.id == id)
    }

    fn fault(&self, id: &str) -> String {
        match self.is_elsewhere(id) {
            true => format!("${id}, which has not run by then"),
            false => format!("${id}, which is no step"),
        }
    }

    fn check_condition(&self, step: &Step, fields: &mut Fields) {
        let Some((_, condition)) = &step.condition else { return };
        for reference in condition.references() {
            if !self.has(&reference.step) {
                fields.error(
                    "when",
                    format!("the condition refers to {}", self.fault(&reference.step)),
                );
            } else if !reference.is_possible() {
                fields.warn(
                    "when",
                    format!(
                        "the condition reads something that no result of {} has",
                        reference.step
                    ),
                );
            }
        }
        if condition.expects_false_flag() {
            let advice = "approved, skipped and error are true or missing, and never equal false; put ! before the reference instead";
            fields.warn("when", advice.to_owned());
        }
    }

    fn check_input(&self, key: &str, input: &str, fields: &mut Fields) {
        for piece in references::pieces(input) {
            match piece {
                Piece::Reference(reference, _) if self.has(&reference.step) => {}
                Piece::Reference(reference, written)
                    if written == input.trim() || self.is_elsewhere(&reference.step) =>
                {
                    fields.error(key, format!("{key} refers to {}", self.fault(&reference.step)));
                }
                Piece::Reference(_, written) => fields
                    .warn(key, format!("{written} in {key} names no step, so it stays as written")),
                _ => {}
            }
        }
    }

    fn warn_of_pasting(&self, command: &str, fields: &mut Fields) {
        for piece in references::pieces(command) {
            let (written, advice) = match piece {
                Piece::Argument(name, written)
                    if self.workflow.args.iter().any(|(it, _)| it == name) =>
                {
                    (written, format!("use \"${}\"", references::variable_of(name)))
                }
                Piece::Reference(reference, written) if self.has(&reference.step) => {
                    (written, "pass it through stdin or env".to_owned())
                }
                _ => continue,
            };
            fields.warn("run", format!("{written} is pasted into shell text; {advice}"));
        }
    }
}
