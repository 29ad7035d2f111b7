//! The checkpoints of pipeline runs.

use std::path::PathBuf;

use headway_model::Millis;
use headway_model::chat::Prompt;
use headway_model::flow::StepResult;
use headway_model::wire::methods::ApprovalRequest;
use headway_model::wire::{Error, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::engine::statement::{Statement, arguments};
use crate::{CheckedAddress, Store, Tx};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub flow_id: String,
    /// The file as it was when the run began.
    pub definition: Box<RawValue>,
    pub file: PathBuf,
    pub folder: PathBuf,
    pub args: Map<String, Value>,
    #[serde(deserialize_with = "CheckedAddress::from_record")]
    pub session: CheckedAddress,
    /// False for a run that an agent started, whose card stays its own.
    pub keeps_card: bool,
    pub initiator: String,
    /// The attempts of the current step so far, and the task of the one that runs.
    pub attempts: u32,
    pub task_id: Option<String>,
    /// Why it is not running, if it is not.
    pub halt: Option<Halt>,
    /// One for each step that is behind it. A run that an older version saved has none yet.
    pub marks: Option<Vec<Mark>>,
}

/// How a step ended, for those who do not need its output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    Done,
    Skipped,
    Failed,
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

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Halt {
    /// The step's result waits here until it is approved.
    Gate(ApprovalRequest, StepResult),
    Blocked(String),
    Finished(Vec<Value>),
    Failed(String),
    Cancelled,
}

pub enum GateKey {
    Token(String),
    ApprovalId(String),
}

impl Checkpoint {
    /// The gate that it waits at, as a request.
    pub fn gate(&self, since: Millis) -> Option<Prompt> {
        let Some(Halt::Gate(request, _)) = &self.halt else { return None };
        Some(request.prompt(&self.flow_id, self.session.display_key(), since))
    }

    pub fn is_open(&self) -> bool {
        matches!(self.halt, None | Some(Halt::Gate(..) | Halt::Blocked(_)))
    }
}

impl Store {
    pub async fn checkpoint_of(&self, flow_id: &str) -> Result<Option<Checkpoint>, Error> {
        self.record(by("flow_id = $1", flow_id)).await
    }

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
    pub async fn checkpoint_of(&mut self, flow_id: &str) -> sqlx::Result<Option<Checkpoint>> {
        self.record(by("flow_id = $1", flow_id)).await
    }

    pub async fn flow_at_gate(&mut self, key: &GateKey) -> sqlx::Result<Option<String>> {
        let query = match key {
            GateKey::Token(token) => by("resume_token = $1", token),
            GateKey::ApprovalId(id) => by("approval_id = $1", id),
        };
        Ok(self.record::<Checkpoint>(query).await?.map(|checkpoint| checkpoint.flow_id))
    }

    pub async fn step_result(
        &mut self,
        flow_id: &str,
        position: usize,
    ) -> sqlx::Result<Option<StepResult>> {
        let sql = "SELECT record FROM pipeline_results WHERE flow_id = $1 AND position = $2";
        self.record(Statement::new(sql, arguments![flow_id, position as i64])).await
    }

    pub fn add_step_result(&mut self, flow_id: &str, position: usize, result: &StepResult) {
        let sql = "INSERT INTO pipeline_results (flow_id, position, record) VALUES ($1, $2, $3)";
        self.change(sql, arguments![flow_id, position as i64, json::encode(result)]);
    }

    pub fn save_checkpoint(&mut self, checkpoint: &Checkpoint) {
        let (token, approval_id) = match &checkpoint.halt {
            Some(Halt::Gate(request, _)) => (&request.resume_token, &request.approval_id),
            _ => (&None, &None),
        };
        self.change(
            "INSERT INTO pipeline_runs (flow_id, is_open, task_id, resume_token, approval_id, record) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (flow_id) DO UPDATE SET is_open = $2, task_id = $3, resume_token = $4, approval_id = $5, record = $6",
            arguments![&checkpoint.flow_id, checkpoint.is_open(), &checkpoint.task_id, token, approval_id, json::encode(checkpoint)],
        );
    }
}

fn by(test: &str, value: &str) -> Statement {
    Statement::new(format!("SELECT record FROM pipeline_runs WHERE {test}"), arguments![value])
}
