//! Earlier revisions of cards.

use std::ops::Range;

use headway_model::card::Revision;
use headway_model::session::Session;
use headway_model::wire::{Error, json};
use sqlx::{query, query_scalar};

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
    pub async fn add_revision(
        &mut self,
        session: &Session,
        revision: &Revision,
    ) -> sqlx::Result<()> {
        let statement =
            query("INSERT INTO card_revisions (session_id, revision, record) VALUES ($1, $2, $3)");
        self.change(
            statement
                .bind(&session.session_id)
                .bind(revision.number())
                .bind(json::encode(revision)),
        )
        .await
        .map(drop)
    }

    pub async fn drop_revisions_through(
        &mut self,
        session: &Session,
        last: i64,
    ) -> sqlx::Result<()> {
        let statement =
            query("DELETE FROM card_revisions WHERE session_id = $1 AND revision <= $2");
        self.change(statement.bind(&session.session_id).bind(last)).await.map(drop)
    }
}
