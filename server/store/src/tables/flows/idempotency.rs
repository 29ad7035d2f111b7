//! The idempotency keys of calls that create a flow, a task or a signal.

use headway_model::text::check_identifier;
use headway_model::wire::Error;
use headway_model::wire::methods::Method;

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{CheckedAddress, Tx};

const MAX_KEY_BYTES: usize = 256;

#[derive(Clone)]
pub struct RequestKey {
    owner_key: String,
    method: &'static str,
    key: Option<String>,
}

/// What the first call with a key did.
pub struct FirstCall {
    /// The flow or task that it made or signalled.
    pub subject_id: String,
    pub has_woken: bool,
}

impl RequestKey {
    /// With no `key`, a call is never taken for a repeat.
    pub fn new<M: Method>(owner: &CheckedAddress, key: Option<String>) -> Result<Self, Error> {
        key.as_ref()
            .map(|key| check_identifier("idempotencyKey", key, MAX_KEY_BYTES))
            .transpose()?;
        Ok(Self { owner_key: owner.display_key(), method: M::NAME, key })
    }

    fn lock(&self, key: &str) -> Lock {
        Lock::Request(format!("{} {} {key}", self.owner_key, self.method))
    }
}

impl Tx {
    pub async fn first_call(&mut self, request: &RequestKey) -> DbResult<Option<FirstCall>> {
        let Some(key) = &request.key else { return Ok(None) };
        let sql = "SELECT subject_id, has_woken FROM flow_requests WHERE owner_key = $1 AND method = $2 AND request_key = $3";
        let query = Statement::new(sql, arguments![&request.owner_key, request.method, key]);
        let found = self.rows(query.under([request.lock(key)])).await?;
        found
            .first()
            .map(|row| {
                Ok(FirstCall { subject_id: row.get(0)?, has_woken: row.get::<i64>(1)? == 1 })
            })
            .transpose()
    }

    pub fn note_call(&mut self, request: &RequestKey, subject_id: &str, has_woken: bool) {
        let Some(key) = &request.key else { return };
        self.change_under(request.lock(key),
            "INSERT INTO flow_requests (owner_key, method, request_key, subject_id, has_woken) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (owner_key, method, request_key) DO UPDATE SET subject_id = $4, has_woken = $5",
            arguments![&request.owner_key, request.method, key, subject_id, has_woken],
        );
    }
}
