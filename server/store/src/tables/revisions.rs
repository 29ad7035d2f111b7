//! Earlier revisions of cards.

use std::ops::Range;

use headway_model::card::Revision;
use headway_model::session::Session;
use headway_model::wire::{Error, json};

use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

impl Store {
    /// Newest first.
    pub async fn revisions(
        &self,
        session: &Session,
        range: Range<i64>,
        limit: i64,
    ) -> Result<Vec<Revision>, Error> {
        let sql = "SELECT record FROM card_revisions WHERE session_id = $1 AND revision >= $2 AND revision < $3
                   ORDER BY revision DESC LIMIT $4";
        self.records(Statement::new(
            sql,
            arguments![&session.session_id, range.start, range.end, limit],
        ))
        .await
    }
}

impl Tx {
    pub fn add_revision(&mut self, session: &Session, revision: &Revision) {
        let arguments = [
            session.session_id.as_str().into(),
            revision.number().into(),
            json::encode(revision).into(),
        ];
        self.change_under(
            Lock::session(&session.address),
            "INSERT INTO card_revisions (session_id, revision, record) VALUES ($1, $2, $3)",
            arguments,
        );
    }

    pub fn drop_revisions_through(&mut self, session: &Session, last: i64) {
        self.change_under(
            Lock::session(&session.address),
            "DELETE FROM card_revisions WHERE session_id = $1 AND revision <= $2",
            [session.session_id.as_str().into(), last.into()],
        );
    }
}
