//! The values that pipelines keep from one run to the next.

use headway_model::wire::{Error, json};
use serde::{Deserialize, Serialize};

use crate::engine::fault::DbResult;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

/// Its values are JSON text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeptState {
    pub value: String,
    /// The stage that wrote it, and what that replaced. If the stage runs again, as after a crash,
    /// it finds the same change.
    pub writer: String,
    pub before: Option<String>,
}

impl Store {
    pub async fn pipeline_state(&self, key: &str) -> Result<Option<KeptState>, Error> {
        self.record(select(key)).await
    }
}

impl Tx {
    pub async fn pipeline_state(&mut self, key: &str) -> DbResult<Option<KeptState>> {
        self.record(select(key)).await
    }

    pub fn save_pipeline_state(&mut self, key: &str, state: &KeptState) {
        let sql = "INSERT INTO pipeline_state (state_key, record) VALUES ($1, $2) ON CONFLICT (state_key) DO UPDATE SET record = $2";
        self.change(sql, arguments![key, json::encode(state)]);
    }
}

fn select(key: &str) -> Statement {
    Statement::new("SELECT record FROM pipeline_state WHERE state_key = $1", arguments![key])
}
