//! Transcripts, and the idempotency keys of what was asked of a session's agent.

use std::ops::Range;

use headway_model::chat::Message;
use headway_model::outside::KEPT_TOOL_CALLS;
use headway_model::session::Session;
use headway_model::wire::{Error, json};

use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx, column};

impl Store {
    /// Oldest first.
    pub async fn messages(
        &self,
        session: &Session,
        range: Range<i64>,
    ) -> Result<Vec<Message>, Error> {
        let sql = "SELECT record FROM messages WHERE session_id = $1 AND seq >= $2 AND seq < $3 ORDER BY seq";
        self.records(Statement::new(sql, arguments![&session.session_id, range.start, range.end]))
            .await
    }

    /// The last `limit` messages before the one at `before`, newest first.
    pub async fn messages_before(
        &self,
        session: &Session,
        before: i64,
        limit: i64,
    ) -> Result<Vec<Message>, Error> {
        let sql = "SELECT record FROM messages WHERE session_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3";
        self.records(Statement::new(sql, arguments![&session.session_id, before, limit])).await
    }
}

impl Tx {
    /// A coding agent's tool call, which drops the oldest beyond those that are kept.
    pub fn add_tool_call(&mut self, session: &Session, seq: i64, number: i64, message: &Message) {
        let id = &session.session_id;
        let sql =
            "INSERT INTO messages (session_id, seq, record, call_number) VALUES ($1, $2, $3, $4)";
        self.change(sql, arguments![id, seq, json::encode(message), number]);
        if number > KEPT_TOOL_CALLS {
            let sql = "DELETE FROM messages WHERE session_id = $1 AND call_number = $2";
            self.change(sql, arguments![id, number - KEPT_TOOL_CALLS]);
        }
    }

    pub fn add_message(&mut self, session: &Session, seq: i64, message: &Message) {
        let sql = "INSERT INTO messages (session_id, seq, record) VALUES ($1, $2, $3)";
        self.change(sql, arguments![&session.session_id, seq, json::encode(message)]);
    }

    /// Notes a request. If it was made before, returns the card's revision at that time.
    pub async fn note_request(&mut self, session: &Session, id: &str) -> sqlx::Result<Option<i64>> {
        let sql = "SELECT revision FROM requests WHERE session_id = $1 AND request_id = $2";
        let earlier =
            column(self.rows(Statement::new(sql, arguments![&session.session_id, id])).await?)?
                .pop();
        if earlier.is_none() {
            let sql = "INSERT INTO requests (session_id, request_id, revision) VALUES ($1, $2, $3)";
            self.change(sql, arguments![&session.session_id, id, session.revision()]);
        }
        Ok(earlier)
    }
}
