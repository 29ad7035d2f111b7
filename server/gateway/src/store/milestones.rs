//! Things that have happened at least once.

use headway_model::wire::Error;
use sqlx::query;

use super::{Store, Tx, read};

impl Store {
    pub async fn has_milestone(&self, name: &str) -> Result<bool, Error> {
        let statement = query("SELECT name FROM milestones WHERE name = $1").bind(name);
        Ok(read(statement.fetch_optional(&self.readers)).await?.is_some())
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
