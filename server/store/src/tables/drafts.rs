//! Drafts: the chat messages that are kept in step with a session.

use headway_model::Millis;
use headway_model::channel::Chat;
use headway_model::wire::{Error, json};
use serde::{Deserialize, Serialize};

use crate::engine::fault::DbResult;
use crate::engine::statement::{Statement, arguments};
use crate::{CheckedAddress, Store, Tx};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    #[serde(deserialize_with = "CheckedAddress::from_record")]
    pub address: CheckedAddress,
    pub chat: Chat,
    pub purpose: Purpose,
    pub message: Option<Posted>,
    /// The wait that was last told of.
    pub told: Option<String>,
    /// Failures up to this time need no telling.
    pub told_through: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Purpose {
    Follow,
    /// The chat talks to the session, and has had its answers up to this message.
    Reply {
        answered_through: i64,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Posted {
    pub id: String,
    /// A hash of what it shows.
    pub digest: String,
}

impl Draft {
    pub fn new(address: CheckedAddress, chat: Chat, purpose: Purpose) -> Self {
        Self { address, chat, purpose, message: None, told: None, told_through: 0 }
    }

    pub fn id(&self) -> String {
        json::encode(&(
            self.purpose == Purpose::Follow,
            self.address.agent_id(),
            self.address.key(),
            self.chat.queue(),
            &self.chat.thread,
        ))
    }
}

impl Store {
    pub async fn drafts(&self) -> Result<Vec<Draft>, Error> {
        self.records(Statement::new("SELECT record FROM drafts", [])).await
    }

    pub async fn drafts_in(&self, queue: &str, is_ended: bool) -> Result<Vec<Draft>, Error> {
        self.records(Statement::new(
            "SELECT record FROM drafts WHERE lane = $1 AND is_ended = $2 ORDER BY draft_id",
            arguments![queue, is_ended],
        ))
        .await
    }
}

impl Tx {
    /// Whether it is new. One that had ended takes its old message up again.
    pub async fn add_draft(&mut self, draft: &Draft) -> DbResult<bool> {
        let find = Statement::new(
            "SELECT record FROM drafts WHERE draft_id = $1 AND is_ended = $2",
            arguments![draft.id(), false],
        );
        if !self.rows(find).await?.is_empty() {
            return Ok(false);
        }
        let find =
            Statement::new("SELECT record FROM drafts WHERE draft_id = $1", arguments![draft.id()]);
        let message = self.record::<Draft>(find).await?.and_then(|ended| ended.message);
        self.change(
            "INSERT INTO drafts (draft_id, lane, session_key, agent_id, record) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (draft_id) DO UPDATE SET is_ended = 0, record = $5",
            arguments![draft.id(), draft.chat.queue(), draft.address.key(), draft.address.agent_id(), json::encode(&Draft { message, told_through: self.now - 1, ..draft.clone() })],
        );
        Ok(true)
    }

    /// The chats that follow a session.
    pub async fn follows_of(&mut self, address: &CheckedAddress) -> DbResult<Vec<Draft>> {
        let sql =
            "SELECT record FROM drafts WHERE session_key = $1 AND agent_id = $2 AND is_ended = $3";
        let find = Statement::new(sql, arguments![address.key(), address.agent_id(), false]);
        let drafts: Vec<Draft> = self.records(find).await?;
        Ok(drafts.into_iter().filter(|draft| draft.purpose == Purpose::Follow).collect())
    }

    pub fn update_draft(&mut self, draft: &Draft) {
        self.change(
            "UPDATE drafts SET record = $2 WHERE draft_id = $1",
            arguments![draft.id(), json::encode(draft)],
        );
    }

    /// Whether there was one in that state.
    pub async fn delete_draft(&mut self, draft: &Draft, is_ended: bool) -> DbResult<bool> {
        let find = Statement::new(
            "SELECT draft_id FROM drafts WHERE draft_id = $1 AND is_ended = $2",
            arguments![draft.id(), is_ended],
        );
        let was_there = !self.rows(find).await?.is_empty();
        self.change(
            "DELETE FROM drafts WHERE draft_id = $1 AND is_ended = $2",
            arguments![draft.id(), is_ended],
        );
        Ok(was_there)
    }
}
