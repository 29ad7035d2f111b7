//! A workflow, read from its file's value.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::fields::{Fields, Finding};
use super::links;
use super::step::{Action, Place, Step, Steps};
use crate::cost::CostLimit;
use crate::references::{self, Piece};

/// With those in loops, and branches.
pub const MAX_STEPS: usize = 500;
const CHOOSING_VARIABLES: [&str; 6] =
    ["LOBSTER_SHELL", "PATH", "HOME", "ENV", "BASH_ENV", "LD_PRELOAD"];

pub struct Workflow {
    pub name: Option<String>,
    /// `None` for an argument with no default.
    pub(crate) args: Vec<(String, Option<Value>)>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub cost_limit: Option<CostLimit>,
    pub steps: Steps,
    /// The steps that `env` and `cwd` refer to.
    pub named: BTreeSet<String>,
    /// For the id of a step or a branch: the number of its result, and the position of its step.
    /// The steps are numbered first, so a step's number is its position.
    pub places: HashMap<String, (usize, usize)>,
}

impl Workflow {
    pub fn read(definition: &Value) -> (Self, Vec<Finding>) {
        let mut findings = Vec::new();
        let mut fields = Fields::of(definition, Vec::new(), &mut findings);
        let named = fields.named_steps();
        fields.text("description");
        let declared: Map<String, Value> = fields.take("args").unwrap_or_default();
        if let Some((name, _)) = declared.iter().find(|(_, arg)| !arg.is_null() && !arg.is_object())
        {
            fields.error(
                "args",
                format!("args.{name} must be empty or a mapping such as {{default: …}}"),
            );
        }
        let mut written: Vec<Value> = fields.take("steps").unwrap_or_default();
        let within = |step: &Value| {
            [&step["steps"], &step["parallel"]["branches"]]
                .map(|it| it.as_array().map_or(0, Vec::len))
        };
        let count = written.len() + written.iter().flat_map(within).sum::<usize>();
        if !(1..=MAX_STEPS).contains(&count) {
            fields.error(
                "steps",
                format!(
                    "steps must list 1 to {MAX_STEPS} steps, with those in loops and the branches"
                ),
            );
            written.clear();
        }
        let steps = Step::read_all(&written, Place::Workflow, &mut fields);
        let own = steps.iter().enumerate();
        let branches = own
            .clone()
            .flat_map(|(position, step)| step.branches().iter().map(move |it| (position, it)));
        let place = |(number, (position, step)): (usize, (usize, &Step))| {
            (step.id.clone(), (number, position))
        };
        let workflow = Self {
            name: fields.text("name"),
            args: declared
                .into_iter()
                .map(|(name, arg)| (name, arg.get("default").cloned()))
                .collect(),
            env: fields.env(),
            cwd: fields.text("cwd"),
            cost_limit: fields.take("cost_limit"),
            places: own.chain(branches).enumerate().map(place).collect(),
            steps,
            named,
        };
        links::check(&workflow, &mut fields);
        fields.finish();
        findings.sort_by(|one, other| one.position.cmp(&other.position));
        (workflow, findings)
    }

    /// The defaults, with `given` laid over them.
    pub fn arguments(&self, given: Map<String, Value>) -> Map<String, Value> {
        self.args
            .iter()
            .filter_map(|(name, default)| Some((name.clone(), default.clone()?)))
            .chain(given)
            .collect()
    }

    /// With those in loops, and the branches.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().flat_map(|step| std::iter::once(step).chain(step.inner()))
    }

    /// Whether a later step, a gate or whoever started the run may read the output of this step.
    pub fn uses_output_of(&self, position: usize) -> bool {
        let (step, later) = (&self.steps[position], &self.steps[position + 1..]);
        later.iter().all(|it| it.condition.is_some() || it.on_error != super::OnError::Stop)
            || step.approval.is_some()
            || later.iter().any(|it| matches!(it.action, Some(Action::Input(_))))
            || self.named.contains(&step.id)
            || self.all_steps().any(|it| it.named.contains(&step.id))
    }

    /// Whether the value of one of these arguments could become shell text, or choose what runs.
    /// Any step's output may hold an argument, and a sub-workflow is given them all.
    pub fn pastes_any(&self, args: &Map<String, Value>) -> bool {
        let steps = self.all_steps();
        let folders = steps.clone().flat_map(|step| &step.cwd).chain(&self.cwd);
        let variables = steps.clone().flat_map(|step| &step.env).chain(&self.env);
        let choosers = variables
            .filter(|(name, _)| CHOOSING_VARIABLES.contains(&name.as_str()))
            .map(|(_, value)| value);
        let mut commands = Vec::new();
        for step in steps.clone() {
            match &step.action {
                Some(Action::Shell(command)) => commands.push(command),
                Some(Action::Stages(stages)) if stages.reach_outside() => {
                    commands.push(&stages.text)
                }
                Some(Action::Workflow(_)) if !args.is_empty() => return true,
                _ => {}
            }
        }
        let is_result = |id: &String| {
            steps.clone().any(|step| step.id == *id || step.variables().contains(&id))
        };
        commands
            .into_iter()
            .chain(folders)
            .chain(choosers)
            .flat_map(|text| references::pieces(text))
            .any(|piece| match piece {
                Piece::Argument(name, _) => args.contains_key(name),
                Piece::Reference(reference, _) => !args.is_empty() && is_result(&reference.step),
                Piece::Text(_) => false,
            })
    }
}
