//! The file of each run. It never changes, so it is stored once and not with each step's checkpoint.

use std::sync::{Arc, LazyLock};

use headway_model::wire::Error;
use quick_cache::sync::Cache;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::engine::fault::{DbResult, Fault};
use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

/// By flow.
static RECENT: LazyLock<Cache<String, Definition>> = LazyLock::new(|| Cache::new(64));

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Definition {
    /// `None` in a checkpoint that has yet to be given it.
    text: Option<Arc<RawValue>>,
    #[serde(skip)]
    has_own_row: bool,
}

impl Definition {
    pub fn new(text: Box<RawValue>) -> Self {
        Self { text: Some(text.into()), has_own_row: false }
    }

    pub fn json(&self) -> &str {
        self.text.as_deref().map_or("", RawValue::get)
    }

    fn at_hand(self, flow_id: &str) -> Option<Self> {
        Some(self).filter(|it| it.text.is_some()).or_else(|| RECENT.get(flow_id))
    }

    fn from_own_row(found: Option<Self>) -> DbResult<Self> {
        let found = found.ok_or_else(|| Fault::Record("a run lacks its file".to_owned()))?;
        Ok(Self { has_own_row: true, ..found })
    }
}

impl Store {
    /// `inline` is what the checkpoint's record has of it.
    pub(super) async fn definition(
        &self,
        flow_id: &str,
        inline: Definition,
    ) -> Result<Definition, Error> {
        if let Some(definition) = inline.at_hand(flow_id) {
            return Ok(definition);
        }
        let found = self.record(select(flow_id)).await?;
        self.read(async { Definition::from_own_row(found) }).await
    }
}

impl Tx {
    pub(super) async fn definition(
        &mut self,
        flow_id: &str,
        inline: Definition,
    ) -> DbResult<Definition> {
        if let Some(definition) = inline.at_hand(flow_id) {
            return Ok(definition);
        }
        let definition = Definition::from_own_row(self.record(select(flow_id)).await?)?;
        let (flow_id, kept) = (flow_id.to_owned(), definition.clone());
        self.after_commit(move || RECENT.insert(flow_id, kept));
        Ok(definition)
    }

    pub(super) fn save_definition(&mut self, flow_id: &str, definition: &Definition) {
        if !definition.has_own_row {
            let sql = "INSERT INTO pipeline_definitions (flow_id, record) VALUES ($1, $2) ON CONFLICT (flow_id) DO NOTHING";
            self.change_under(Lock::flow(flow_id), sql, arguments![flow_id, definition.json()]);
        }
    }
}

fn select(flow_id: &str) -> Statement {
    Statement::new(
        "SELECT record FROM pipeline_definitions WHERE flow_id = $1",
        arguments![flow_id],
    )
    .under([Lock::flow(flow_id)])
}
