//! Looking into a pipeline's run: how each step stands, and what one of them said.

use super::{params, results};
use crate::Millis;
use crate::chat::Prompt;
use crate::vocabulary::vocabulary;

pub const LOOP_ITEMS_PAGE: usize = 50;

vocabulary! {
    /// A step is `ToCome` only while the run can still reach it, and `NotRun` once it cannot.
    PipelineStepState {
        ToCome = "to_come", Running = "running", Retrying = "retrying", Paused = "paused",
        NeedsApproval = "needs_approval", NeedsInput = "needs_input", Blocked = "blocked",
        Done = "done", Skipped = "skipped", Failed = "failed", Refused = "refused",
        Cancelled = "cancelled", NotRun = "not_run",
    }
    /// A `Race` is a parallel step that takes the first branch to end.
    PipelineStepKind {
        Command = "command", Gate = "gate", Input = "input", Loop = "loop", Parallel = "parallel",
        Race = "race", Workflow = "workflow",
    }
}

params! {
    GetPipelineSteps { flow_id: String }
    /// `step` is the step's path.
    GetPipelineOutput { flow_id: String, step: String }
    /// Without `from`, the page that has the loop's latest item.
    GetPipelineItems { flow_id: String, step: String; from: usize }
}

results! {
    /// It has no outputs and its texts are shortened, because it is read again at each change.
    PipelineSteps {
        flow_id: String, file: String, initiator: String, args: Vec<PipelineArgument>,
        steps: Vec<PipelineStep>, warnings: Vec<String>;
        /// The gate or input that it waits at, whole.
        request: Prompt
    }
    PipelineArgument { name: String, value: String }
    /// Its times take in the waits between attempts and at its gate. The steps within it follow it,
    /// and their `path` starts with its own. One in a loop has the state of the latest item.
    PipelineStep {
        id: String, path: String, kind: PipelineStepKind, state: PipelineStepState, attempts: i64,
        has_gate: bool;
        command: String, condition: String, started_at: Millis, ended_at: Millis, items: LoopCount
    }
    LoopCount { done: usize, total: usize }
    /// Only the items that have begun, of which there are `begun`.
    PipelineItems { from: usize, begun: usize, items: Vec<PipelineItem> }
    /// Its texts are shortened.
    PipelineItem { index: usize, value: String, state: PipelineStepState, results: Vec<ItemResult> }
    ItemResult { step: String, state: PipelineStepState, text: String }
    /// `attempts` are the latest, oldest first. `is_cut` says that `output` is only a part.
    PipelineOutput {
        attempts: Vec<PipelineAttempt>, is_cut: bool;
        command: String, output: String,
        /// Why a step that has no attempts of its own failed.
        error: String
    }
    /// `status` is a task's, or `blocked`.
    PipelineAttempt {
        number: i64, label: String, status: String, started_at: Millis;
        ended_at: Millis, error: String
    }
}

impl PipelineStepState {
    /// It has begun, and its time still runs.
    pub fn is_under_way(self) -> bool {
        matches!(
            self,
            Self::Running
                | Self::Retrying
                | Self::Paused
                | Self::NeedsApproval
                | Self::NeedsInput
                | Self::Blocked
        )
    }
}

impl PipelineStep {
    /// How many steps it is within.
    pub fn depth(&self) -> usize {
        self.path.matches('/').count()
    }
}
