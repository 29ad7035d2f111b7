//! Messages that wait to be sent.

use headway_model::Millis;
use headway_model::channel::Destination;
use headway_model::wire::{Error, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Letter {
    pub id: String,
    pub to: Destination,
    /// What is still to be sent.
    pub text: String,
    /// The fields that a webhook gets beside the text.
    pub facts: Value,
    pub receipt: Option<Receipt>,
    pub created_at: Millis,
}

/// Who learns whether a letter arrived.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Receipt {
    Task(String),
    JobRun(String),
}

impl Store {
    pub async fn lanes_with_letters(&self) -> Result<Vec<String>, Error> {
        self.column(Statement::new("SELECT DISTINCT lane FROM outbox", [])).await
    }

    pub async fn first_letter(&self, lane: &str) -> Result<Option<Letter>, Error> {
        Ok(self
            .records(Statement::new(
                "SELECT record FROM outbox WHERE lane = $1 ORDER BY position LIMIT 1",
                arguments![lane],
            ))
            .await?
            .pop())
    }
}

impl Tx {
    pub async fn count_letters(&mut self, lane: &str) -> sqlx::Result<i64> {
        self.count(Statement::new("SELECT COUNT(*) FROM outbox WHERE lane = $1", arguments![lane]))
            .await
    }

    pub fn add_letter(&mut self, letter: &Letter) {
        self.change(
            "INSERT INTO outbox (letter_id, lane, position, record) SELECT $1, $2, COALESCE(MAX(position), 0) + 1, $3 FROM outbox WHERE lane = $2",
            arguments![&letter.id, letter.to.lane(), json::encode(letter)],
        );
    }

    pub fn update_letter(&mut self, letter: &Letter) {
        self.change(
            "UPDATE outbox SET record = $2 WHERE letter_id = $1",
            arguments![&letter.id, json::encode(letter)],
        );
    }

    pub fn delete_letter(&mut self, letter: &Letter) {
        self.change("DELETE FROM outbox WHERE letter_id = $1", arguments![&letter.id]);
    }
}
