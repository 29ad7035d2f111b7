//! Transcripts, and the idempotency keys of what was asked of a session's agent.

use std::ops::Range;

use headway_model::chat::Message;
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
}

impl Tx {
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
