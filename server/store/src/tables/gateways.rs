//! The gateways that share a PostgreSQL database.

use headway_model::wire::Error;
use sqlx::postgres::PgListener;

use crate::engine::database::Engine;
use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::relay::CHANNEL;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Member {
    pub id: i64,
    pub beats: i64,
}

/// A connection that hears of other processes' commits, and holds a lock that shows this gateway to be alive.
pub struct Presence {
    listener: PgListener,
    own_signature: String,
}

impl Store {
    pub async fn member_ids(&self) -> Result<Vec<i64>, Error> {
        self.column(Statement::new("SELECT gateway_id FROM gateways", [])).await
    }

    pub async fn presence(&self, id: i64) -> Result<Presence, Error> {
        let Engine::Postgres { url, .. } = &self.database.engine else {
            return Err(Error::invalid("only PostgreSQL is shared"));
        };
        let connect = async {
            let mut listener = PgListener::connect(url.as_str()).await?;
            listener.listen(CHANNEL).await?;
            sqlx::query("SELECT pg_advisory_lock(18791, $1::int)")
                .bind(id)
                .execute(&mut listener)
                .await?;
            Ok(Presence { listener, own_signature: self.signature.clone() })
        };
        self.read(connect).await
    }
}

impl Presence {
    /// False once the connection is lost.
    pub async fn next_commit(&mut self) -> bool {
        while let Ok(Some(notification)) = self.listener.try_recv().await {
            if notification.payload() != self.own_signature {
                return true;
            }
        }
        false
    }
}

impl Tx {
    /// Joins if need be, and returns all members, the most senior first.
    pub async fn beat(&mut self, id: i64) -> DbResult<Vec<Member>> {
        let sql = "UPDATE gateways SET beats = beats + 1 WHERE gateway_id = $1";
        self.change_under(Lock::Gateway(id), sql, arguments![id]);
        let members = self.members(id).await?;
        if members.iter().any(|member| member.id == id) {
            return Ok(members);
        }
        self.change(
            "INSERT INTO gateways (gateway_id, seniority, beats) SELECT $1, COALESCE(MAX(seniority), 0) + 1, 0 FROM gateways",
            arguments![id],
        );
        self.members(id).await
    }

    /// The others go on beating meanwhile.
    async fn members(&mut self, own_id: i64) -> DbResult<Vec<Member>> {
        let query = Statement::new("SELECT gateway_id, beats FROM gateways ORDER BY seniority", []);
        let rows = self.rows(query.under([Lock::Gateway(own_id)])).await?;
        rows.iter().map(|row| Ok(Member { id: row.get(0)?, beats: row.get(1)? })).collect()
    }

    /// Does nothing if it has beaten since.
    pub fn expel(&mut self, member: Member) {
        self.change(
            "DELETE FROM gateways WHERE gateway_id = $1 AND beats = $2",
            arguments![member.id, member.beats],
        );
    }

    pub fn leave(&mut self, id: i64) {
        self.change("DELETE FROM gateways WHERE gateway_id = $1", arguments![id]);
    }

    pub fn expel_the_absent(&mut self) {
        self.change("DELETE FROM gateways WHERE gateway_id NOT IN (SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = 18791)", []);
    }
}
