//! The checkpoints of pipeline runs.

mod definitions;
mod progress;
mod results;
mod state;

use std::collections::BTreeMap;
use std::path::PathBuf;

use headway_model::Millis;
use headway_model::chat::Prompt;
use headway_model::flow::StepResult;
use headway_model::wire::methods::{ApprovalRequest, InputRequest};
use headway_model::wire::{Error, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub use self::definitions::Definition;
pub use self::progress::{
    Branch, BranchState, Branching, Call, Continuation, Frame, Looping, Mark, Progress, Within,
};
pub use self::state::KeptState;
use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{CheckedAddress, Store, Tx};

const ALL_SLOTS: std::ops::Range<usize> = 0..i32::MAX as usize;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub flow_id: String,
    /// The file as it was when the run began.
    #[serde(default, skip_serializing)]
    pub definition: Definition,
    pub file: PathBuf,
    pub folder: PathBuf,
    pub args: Map<String, Value>,
    #[serde(deserialize_with = "CheckedAddress::from_record")]
    pub session: CheckedAddress,
    /// False for a run that an agent started, whose card stays its own.
    pub keeps_card: bool,
    pub initiator: String,
    /// The task of the step that runs. Branches have their own.
    pub task_id: Option<String>,
    /// Why it is not running, if it is not.
    pub halt: Option<Halt>,
    #[serde(default)]
    pub progress: Progress,
    #[serde(default)]
    pub real_file: PathBuf,
    /// The sub-workflows, by the path that they are called under.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub includes: BTreeMap<String, Included>,
    /// Of the current step, in a run that the first release saved without `progress`.
    #[serde(default, rename = "attempts", skip_serializing)]
    pub old_attempts: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Included {
    pub real_file: PathBuf,
    pub definition: Box<RawValue>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Halt {
    /// The step's result waits here until it is approved.
    Gate(ApprovalRequest, StepResult),
    Input(InputRequest, StepResult),
    Blocked(String),
    Finished(Vec<Value>),
    Failed(String),
    Cancelled,
}

#[derive(Clone)]
pub enum GateKey {
    Token(String),
    ApprovalId(String),
}

impl Checkpoint {
    /// The gate or input that it waits at, as a request.
    pub fn gate(&self, since: Millis) -> Option<Prompt> {
        let session_key = self.session.display_key();
        match self.halt.as_ref()? {
            Halt::Gate(request, _) => Some(request.prompt(&self.flow_id, session_key, since)),
            Halt::Input(request, _) => Some(request.prompt(&self.flow_id, session_key, since)),
            _ => None,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.halt, None | Some(Halt::Gate(..) | Halt::Input(..) | Halt::Blocked(_)))
    }

    /// The first release kept only the results of the steps that are behind a run.
    fn with_progress(self, results: &BTreeMap<usize, StepResult>) -> Self {
        let mut progress = Progress::start();
        progress.frames[0].marks = results.values().map(Mark::of).collect();
        progress.frames[0].attempts = self.old_attempts;
        Self { progress, ..self }
    }
}

impl Store {
    pub async fn checkpoint_of(&self, flow_id: &str) -> Result<Option<Checkpoint>, Error> {
        let Some(mut found) = self.record::<Checkpoint>(by_flow(flow_id)).await? else {
            return Ok(None);
        };
        found.definition = self.definition(flow_id, found.definition).await?;
        if found.progress.frames.is_empty() {
            found = found.with_progress(&self.step_results(flow_id, ALL_SLOTS).await?);
        }
        Ok(Some(found))
    }

    /// Without their definitions.
    pub async fn checkpoints_at_gates(&self) -> Result<Vec<Checkpoint>, Error> {
        let sql = "SELECT record FROM pipeline_runs WHERE approval_id IS NOT NULL";
        self.records(Statement::new(sql, [])).await
    }

    /// The open runs whose flow was woken or ended, or whose step was cut off, by something else than themselves.
    pub async fn stalled_pipelines(&self) -> Result<Vec<String>, Error> {
        let sql = "SELECT p.flow_id FROM pipeline_runs p JOIN flow_runs f ON f.flow_id = p.flow_id LEFT JOIN task_runs t ON t.task_id = p.task_id
             WHERE p.is_open = 1 AND (f.status = 'queued' OR f.closed_at IS NOT NULL OR t.status NOT IN ('queued', 'running'))";
        self.column(Statement::new(sql, [])).await
    }

    /// The runs whose wait for a retry began after `now`, by a clock that has gone back since.
    pub async fn retries_set_after(&self, now: Millis) -> Result<Vec<String>, Error> {
        let sql = "SELECT p.flow_id FROM pipeline_runs p JOIN flow_runs f ON f.flow_id = p.flow_id
             WHERE p.is_open = 1 AND f.wake_at IS NOT NULL AND f.updated_at > $1";
        self.column(Statement::new(sql, arguments![now])).await
    }
}

impl Tx {
    pub async fn checkpoint_of(&mut self, flow_id: &str) -> DbResult<Option<Checkpoint>> {
        let Some(mut found) = self.record::<Checkpoint>(by_flow(flow_id)).await? else {
            return Ok(None);
        };
        found.definition = self.definition(flow_id, found.definition).await?;
        if found.progress.frames.is_empty() {
            found = found.with_progress(&self.step_results(flow_id, ALL_SLOTS).await?);
        }
        Ok(Some(found))
    }

    pub async fn flow_at_gate(&mut self, key: &GateKey) -> DbResult<Option<String>> {
        let query = match key {
            GateKey::Token(token) => by("resume_token = $1", token),
            GateKey::ApprovalId(id) => by("approval_id = $1", id),
        };
        let found = self.record::<Checkpoint>(query.clone()).await?;
        let Some(Checkpoint { flow_id, .. }) = found else { return Ok(None) };
        // Only under its lock is it sure to be at that gate still.
        Ok(self.rows(query.under([Lock::flow(&flow_id)])).await?.pop().map(|_| flow_id))
    }

    pub fn save_checkpoint(&mut self, checkpoint: &Checkpoint) {
        let (token, approval_id) = match &checkpoint.halt {
            Some(Halt::Gate(request, _)) => (&request.resume_token, &request.approval_id),
            Some(Halt::Input(request, _)) => (&request.resume_token, &request.approval_id),
            _ => (&None, &None),
        };
        self.save_definition(&checkpoint.flow_id, &checkpoint.definition);
        // It is cut off whenever a later one is, so it tells of them all.
        let oldest_task =
            checkpoint.task_id.clone().or_else(|| checkpoint.progress.oldest_branch_task());
        self.change_under(Lock::flow(&checkpoint.flow_id),
            "INSERT INTO pipeline_runs (flow_id, is_open, task_id, resume_token, approval_id, record) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (flow_id) DO UPDATE SET is_open = $2, task_id = $3, resume_token = $4, approval_id = $5, record = $6",
            arguments![&checkpoint.flow_id, checkpoint.is_open(), &oldest_task, token, approval_id, json::encode(checkpoint)],
        );
    }
}

fn by_flow(flow_id: &str) -> Statement {
    by("flow_id = $1", flow_id).under([Lock::flow(flow_id)])
}

fn by(test: &str, value: &str) -> Statement {
    Statement::new(format!("SELECT record FROM pipeline_runs WHERE {test}"), arguments![value])
}
