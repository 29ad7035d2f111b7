//! Where a run stands. Its size does not grow with the items of a loop.

use std::collections::BTreeMap;
use std::path::PathBuf;

use headway_model::Millis;
use headway_model::flow::StepResult;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// The workflow first. Each later one is within the current step of the one before.
    pub frames: Vec<Frame>,
    /// For the run's page: the frames that were left, by the path of their step.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub left: BTreeMap<String, Frame>,
    /// Results are stored under numbers, and each frame takes a range of its own.
    pub next_slot: usize,
    pub continuation: Option<Continuation>,
    /// Time limits do not count the wait for a person.
    pub halted_at: Option<Millis>,
    pub warnings: Vec<String>,
}

/// A list of steps that the run works through.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    pub within: Within,
    pub first_slot: usize,
    /// One for each step that is behind it.
    pub marks: Vec<Mark>,
    /// Of the current step so far.
    pub attempts: u32,
    /// The current step has given an agent work, which no retry is to repeat.
    #[serde(default)]
    pub is_final: bool,
    pub deadline: Option<Millis>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Within {
    Workflow(Call),
    Loop(Looping),
    Parallel(Branching),
}

/// What a sub-workflow was given. The run's own workflow has no `file`, and only spends.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Call {
    pub file: Option<String>,
    pub args: Map<String, Value>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// Dollars.
    pub spent: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Looping {
    pub count: usize,
    /// How many items have begun, and how many have ended.
    pub begun: usize,
    pub done: usize,
    /// The pause before the next item has been set.
    pub has_paused: bool,
    /// Of its items and their results so far.
    pub bytes: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Branching {
    pub branches: Vec<Branch>,
    /// The branch that has decided a race.
    pub winner: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Branch {
    pub state: BranchState,
    pub attempts: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum BranchState {
    ToStart,
    Running { task_id: String, since: Millis },
    Done,
    Failed(String),
    Blocked(String),
    Stopped,
}

/// Where a step's stages go on after one of them has asked a person.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Continuation {
    pub stage: usize,
    /// As JSON text.
    pub items: String,
    pub printed: String,
    pub approved_by: Option<String>,
}

/// How a step ended, for those who do not need its output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    Done,
    Skipped,
    Failed,
}

impl Progress {
    pub fn start() -> Self {
        Self { frames: vec![Frame::new(Within::Workflow(Call::default()), 0)], ..Self::default() }
    }

    pub(super) fn oldest_branch_task(&self) -> Option<String> {
        let running =
            self.frames.last()?.branches().iter().filter_map(|branch| match &branch.state {
                BranchState::Running { task_id, since } => Some((since, task_id)),
                _ => None,
            });
        running.min().map(|(_, task_id)| task_id.clone())
    }
}

impl Frame {
    pub fn new(within: Within, first_slot: usize) -> Self {
        Self { within, first_slot, marks: Vec::new(), attempts: 0, is_final: false, deadline: None }
    }

    pub fn branches(&self) -> &[Branch] {
        if let Within::Parallel(it) = &self.within { &it.branches } else { &[] }
    }

    /// In a loop of so many `steps`: where an item is stored. The results of its steps follow it.
    pub fn item_slot(&self, index: usize, steps: usize) -> usize {
        self.first_slot + index * (steps + 1)
    }

    /// Where the result of a step is stored; in a loop, that for the latest item.
    pub fn slot(&self, position: usize, steps: usize) -> usize {
        match &self.within {
            Within::Loop(it) => self.item_slot(it.begun.saturating_sub(1), steps) + 1 + position,
            _ => self.first_slot + position,
        }
    }
}

impl Branch {
    pub fn task_id(&self) -> Option<&String> {
        if let BranchState::Running { task_id, .. } = &self.state { Some(task_id) } else { None }
    }
}

impl Mark {
    pub fn of(result: &StepResult) -> Self {
        match result {
            StepResult { skipped: true, .. } => Self::Skipped,
            StepResult { error_message: Some(_), .. } => Self::Failed,
            _ => Self::Done,
        }
    }
}
