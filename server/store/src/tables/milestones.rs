//! Things that have happened at least once.

use headway_model::wire::Error;

use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

impl Store {
    pub async fn has_milestone(&self, name: &str) -> Result<bool, Error> {
        Ok(!self
            .rows(Statement::new("SELECT name FROM milestones WHERE name = $1", arguments![name]))
            .await?
            .is_empty())
    }
}

impl Tx {
    pub fn add_milestone(&mut self, name: &str) {
        self.change(
            "INSERT INTO milestones (name) VALUES ($1) ON CONFLICT (name) DO NOTHING",
            [name.into()],
        );
    }
}
