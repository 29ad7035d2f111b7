//! Transcripts, and the idempotency keys of what was asked of a session's agent.

use std::collections::HashMap;
use std::ops::Range;

use headway_model::chat::{Body, Message, Part};
use headway_model::outside::KEPT_TOOL_CALLS;
use headway_model::session::Session;
use headway_model::wire::{Error, json};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::records;
use crate::engine::row::Row;
use crate::engine::statement::{Statement, arguments};
use crate::{PAGE_BYTES, Store, Tx, column, size_of};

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

    /// By the place of their reply, those that the model still sees. One that cannot be read is left out.
    pub async fn thoughts<T: DeserializeOwned>(
        &self,
        session: &Session,
    ) -> Result<HashMap<i64, T>, Error> {
        let sql = "SELECT record, seq FROM thoughts WHERE session_id = $1 AND seq > $2";
        let rows = self
            .rows(Statement::new(
                sql,
                arguments![&session.session_id, session.conversation().context_after],
            ))
            .await?;
        Ok(rows
            .iter()
            .filter_map(|row| Some((row.get(1).ok()?, records::decode(row).ok()?)))
            .collect())
    }

    /// A page of the messages before the one at `before`, newest first, and whether there are more.
    pub async fn messages_before(
        &self,
        session: &Session,
        before: i64,
        limit: i64,
    ) -> Result<(Vec<Message>, bool), Error> {
        let select = |what: &str, limit: i64| {
            let sql = format!(
                "SELECT {what} FROM messages WHERE session_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3"
            );
            Statement::new(sql, arguments![&session.session_id, before, limit])
        };
        let fitting = self.rows_that_fit(select(&size_of(&["record"]), limit), PAGE_BYTES).await?;
        let limit = limit.min(fitting);
        let rows = self.rows(select("record, seq", limit + 1)).await?;
        let messages = rows.iter().take(limit as usize).map(message_or_marker).collect();
        Ok((messages, rows.len() as i64 > limit))
    }
}

impl Tx {
    /// A coding agent's tool call, which drops the oldest beyond those that are kept.
    pub fn add_tool_call(&mut self, session: &Session, seq: i64, number: i64, message: &Message) {
        let id = &session.session_id;
        let sql =
            "INSERT INTO messages (session_id, seq, record, call_number) VALUES ($1, $2, $3, $4)";
        self.change_under(
            Lock::session(&session.address),
            sql,
            arguments![id, seq, json::encode(message), number],
        );
        if number > KEPT_TOOL_CALLS {
            let sql = "DELETE FROM messages WHERE session_id = $1 AND call_number = $2";
            self.change_under(
                Lock::session(&session.address),
                sql,
                arguments![id, number - KEPT_TOOL_CALLS],
            );
        }
    }

    pub fn add_message(&mut self, session: &Session, seq: i64, message: &Message) {
        let sql = "INSERT INTO messages (session_id, seq, record) VALUES ($1, $2, $3)";
        self.change_under(
            Lock::session(&session.address),
            sql,
            arguments![&session.session_id, seq, json::encode(message)],
        );
    }

    /// Also drops those that a summary or a reset has taken out of the model's view.
    pub fn add_thoughts(&mut self, session: &Session, seq: i64, thoughts: &impl Serialize) {
        let sql = "DELETE FROM thoughts WHERE session_id = $1 AND seq <= $2";
        self.change_under(
            Lock::session(&session.address),
            sql,
            arguments![&session.session_id, session.conversation().context_after],
        );
        let sql = "INSERT INTO thoughts (session_id, seq, record) VALUES ($1, $2, $3)";
        self.change_under(
            Lock::session(&session.address),
            sql,
            arguments![&session.session_id, seq, json::encode(thoughts)],
        );
    }

    /// Notes a request. If it was made before, returns the card's revision at that time.
    pub async fn note_request(&mut self, session: &Session, id: &str) -> DbResult<Option<i64>> {
        let sql = "SELECT revision FROM requests WHERE session_id = $1 AND request_id = $2";
        let query = Statement::new(sql, arguments![&session.session_id, id]);
        let earlier =
            column(self.rows(query.under([Lock::session(&session.address)])).await?)?.pop();
        if earlier.is_none() {
            let sql = "INSERT INTO requests (session_id, request_id, revision) VALUES ($1, $2, $3)";
            self.change_under(
                Lock::session(&session.address),
                sql,
                arguments![&session.session_id, id, session.revision()],
            );
        }
        Ok(earlier)
    }
}

fn message_or_marker(row: &Row) -> Message {
    records::decode(row).unwrap_or_else(|_| {
        let content = vec![Part::Text { text: "This message cannot be read.".to_owned() }];
        Message { seq: row.get(1).ok(), ..Message::new(Body::System { content }, None, 0) }
    })
}
