//! Transcripts, and the idempotency keys of what was asked of a session's agent.

use std::ops::Range;

use headway_model::chat::Message;
use headway_model::session::Session;
use headway_model::wire::{Error, json};
use sqlx::query_scalar;

use super::{Store, Tx, decode_all, read};

impl Store {
    /// Oldest first.
    pub async fn messages(
        &self,
        session: &Session,
        range: Range<i64>,
    ) -> Result<Vec<Message>, Error> {
        let statement = query_scalar(
            "SELECT record FROM messages WHERE session_id = $1 AND seq >= $2 AND seq < $3 ORDER BY seq",
        );
        let statement = statement.bind(&session.session_id).bind(range.start).bind(range.end);
        read(async { decode_all(statement.fetch_all(&self.readers).await?) }).await
    }
}

impl Tx {
    pub fn add_message(&mut self, session: &Session, seq: i64, message: &Message) {
        let arguments =
            [session.session_id.as_str().into(), seq.into(), json::encode(message).into()];
        self.change(
            "INSERT INTO messages (session_id, seq, record) VALUES ($1, $2, $3)",
            arguments,
        );
    }

    /// Notes a request. If it was made before, returns the card's revision at that time.
    pub async fn note_request(&mut self, session: &Session, id: &str) -> sqlx::Result<Option<i64>> {
        let statement =
            query_scalar("SELECT revision FROM requests WHERE session_id = $1 AND request_id = $2");
        let earlier = statement
            .bind(&session.session_id)
            .bind(id)
            .fetch_optional(self.reader().await?)
            .await?;
        if earlier.is_none() {
            let arguments =
                [session.session_id.as_str().into(), id.into(), session.revision().into()];
            self.change(
                "INSERT INTO requests (session_id, request_id, revision) VALUES ($1, $2, $3)",
                arguments,
            );
        }
        Ok(earlier)
    }
}
