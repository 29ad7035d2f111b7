//! What a session's latest job left that is too long for the session's own record.

use headway_model::outside::{Diff, Output};
use headway_model::session::Session;
use headway_model::wire::{Error, json};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

pub trait JobResult: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

impl JobResult for Diff {
    const KIND: &'static str = "diff";
}

impl JobResult for Output {
    const KIND: &'static str = "output";
}

impl Store {
    pub async fn job_result<R: JobResult>(&self, session: &Session) -> Result<Option<R>, Error> {
        let sql = "SELECT record FROM job_results WHERE session_id = $1 AND kind = $2";
        self.record(Statement::new(sql, arguments![&session.session_id, R::KIND])).await
    }
}

impl Tx {
    pub fn save_job_result<R: JobResult>(&mut self, session: &Session, result: &R) {
        self.change_under(
            Lock::session(&session.address),
            "INSERT INTO job_results (session_id, kind, record) VALUES ($1, $2, $3)
             ON CONFLICT (session_id, kind) DO UPDATE SET record = $3",
            arguments![&session.session_id, R::KIND, json::encode(result)],
        );
    }

    pub fn drop_job_results(&mut self, session: &Session) {
        self.change_under(
            Lock::session(&session.address),
            "DELETE FROM job_results WHERE session_id = $1",
            arguments![&session.session_id],
        );
    }
}
