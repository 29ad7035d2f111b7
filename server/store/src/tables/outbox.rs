//! Messages that wait to be sent.

use headway_model::Millis;
use headway_model::channel::{Button, Destination};
use headway_model::wire::{Error, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::fault::DbResult;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutgoingMessage {
    pub id: String,
    pub to: Destination,
    /// What is still to be sent.
    pub text: String,
    /// The fields that a webhook gets beside the text.
    pub facts: Value,
    pub receipt: Option<Receipt>,
    pub created_at: Millis,
    /// Under its last part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buttons: Vec<Button>,
    /// The id of a message in the chat that this takes the place of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

/// Who learns whether a message arrived.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Receipt {
    Task(String),
    JobRun(String),
    Alert(String),
}

impl Store {
    pub async fn outbox_depth(&self) -> Result<i64, Error> {
        Ok(self.column(Statement::new("SELECT COUNT(*) FROM outbox", [])).await?.pop().unwrap_or(0))
    }

    pub async fn outbox_queues(&self) -> Result<Vec<String>, Error> {
        self.column(Statement::new("SELECT DISTINCT lane FROM outbox", [])).await
    }

    /// The first that can be read.
    pub async fn first_outgoing(&self, queue: &str) -> Result<Option<OutgoingMessage>, Error> {
        let sql = "SELECT record FROM outbox WHERE lane = $1 ORDER BY position LIMIT 1 OFFSET $2";
        let mut unreadable: i64 = 0;
        loop {
            match self.record(Statement::new(sql, arguments![queue, unreadable])).await {
                Err(error) if !error.retryable => unreadable += 1,
                outcome => return outcome,
            }
        }
    }
}

impl Tx {
    pub async fn count_outgoing(&mut self, queue: &str) -> DbResult<i64> {
        self.count(Statement::new("SELECT COUNT(*) FROM outbox WHERE lane = $1", arguments![queue]))
            .await
    }

    pub fn add_outgoing(&mut self, outgoing: &OutgoingMessage) {
        self.change(
            "INSERT INTO outbox (letter_id, lane, position, record) SELECT $1, $2, COALESCE(MAX(position), 0) + 1, $3 FROM outbox WHERE lane = $2",
            arguments![&outgoing.id, outgoing.to.queue(), json::encode(outgoing)],
        );
    }

    pub fn update_outgoing(&mut self, outgoing: &OutgoingMessage) {
        self.change(
            "UPDATE outbox SET record = $2 WHERE letter_id = $1",
            arguments![&outgoing.id, json::encode(outgoing)],
        );
    }

    pub fn delete_outgoing(&mut self, outgoing: &OutgoingMessage) {
        self.change("DELETE FROM outbox WHERE letter_id = $1", arguments![&outgoing.id]);
    }
}
