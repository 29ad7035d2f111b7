//! Earlier revisions of cards.

use std::ops::Range;

use headway_model::card::Revision;
use headway_model::session::Session;
use headway_model::wire::{Error, json};
use sqlx::query_scalar;

use super::{Store, Tx, decode_all, read};

impl Store {
    /// Newest first.
    pub async fn revisions(
        &self,
        session: &Session,
        range: Range<i64>,
        limit: i64,
    ) -> Result<Vec<Revision>, Error> {
        let statement = query_scalar(
            "SELECT record FROM card_revisions WHERE session_id = $1 AND revision >= $2 AND revision < $3
             ORDER BY revision DESC LIMIT $4",
        );
        let statement =
            statement.bind(&session.session_id).bind(range.start).bind(range.end).bind(limit);
        read(async { decode_all(statement.fetch_all(&self.readers).await?) }).await
    }
}

impl Tx {
    pub fn add_revision(&mut self, session: &Session, revision: &Revision) {
        let arguments = [
            session.session_id.as_str().into(),
            revision.number().into(),
            json::encode(revision).into(),
        ];
        self.change(
            "INSERT INTO card_revisions (session_id, revision, record) VALUES ($1, $2, $3)",
            arguments,
        );
    }

    pub fn drop_revisions_through(&mut self, session: &Session, last: i64) {
        self.change(
            "DELETE FROM card_revisions WHERE session_id = $1 AND revision <= $2",
            [session.session_id.as_str().into(), last.into()],
        );
    }
}
