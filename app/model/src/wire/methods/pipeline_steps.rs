//! Looking into a pipeline's run: how each step stands, and what one of them said.

use super::{params, results};
use crate::Millis;
use crate::vocabulary::vocabulary;

vocabulary! {
    /// A step is `ToCome` only while the run can still reach it, and `NotRun` once it cannot.
    PipelineStepState {
        ToCome = "to_come", Running = "running", Retrying = "retrying",
        NeedsApproval = "needs_approval", Blocked = "blocked", Done = "done", Skipped = "skipped",
        Failed = "failed", Refused = "refused", Cancelled = "cancelled", NotRun = "not_run",
    }
}

params! {
    GetPipelineSteps { flow_id: String }
    /// `step` is the step's id.
    GetPipelineOutput { flow_id: String, step: String }
}

results! {
    /// It has no outputs and its texts are shortened, because it is read again at each change.
    PipelineSteps {
        flow_id: String, file: String, initiator: String, args: Vec<PipelineArgument>,
        steps: Vec<PipelineStep>
    }
    PipelineArgument { name: String, value: String }
    /// Its times take in the waits between attempts and at its gate.
    PipelineStep {
        id: String, state: PipelineStepState, attempts: i64, has_gate: bool;
        command: String, condition: String, started_at: Millis, ended_at: Millis
    }
    /// `attempts` are the latest, oldest first. `is_cut` says that `output` is only a part.
    PipelineOutput {
        attempts: Vec<PipelineAttempt>, is_cut: bool;
        command: String, output: String
    }
    /// `status` is a task's, or `blocked`.
    PipelineAttempt {
        number: i64, status: String, started_at: Millis;
        ended_at: Millis, error: String
    }
}

impl PipelineStepState {
    /// It has begun, and its time still runs.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Running | Self::Retrying | Self::NeedsApproval | Self::Blocked)
    }
}
