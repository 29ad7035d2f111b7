//! What channels have to remember: Telegram's offset, and the latest errors.

use headway_model::wire::Error;

use crate::engine::fault::DbResult;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

impl Store {
    /// The first few whose name starts so.
    pub async fn channel_notes_under(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let sql = "SELECT value FROM channel_notes WHERE name LIKE $1 ORDER BY name LIMIT 5";
        self.column(Statement::new(sql, arguments![format!("{prefix}%")])).await
    }

    pub async fn channel_note(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(self.column(note(name)).await?.pop())
    }
}

impl Tx {
    pub async fn channel_note(&mut self, name: &str) -> DbResult<Option<String>> {
        Ok(crate::column(self.rows(note(name)).await?)?.pop())
    }

    pub fn set_channel_note(&mut self, name: &str, value: Option<&str>) {
        self.change("DELETE FROM channel_notes WHERE name = $1", arguments![name]);
        if let Some(value) = value {
            self.change(
                "INSERT INTO channel_notes (name, value) VALUES ($1, $2)",
                arguments![name, value],
            );
        }
    }
}

fn note(name: &str) -> Statement {
    Statement::new("SELECT value FROM channel_notes WHERE name = $1", arguments![name])
}
