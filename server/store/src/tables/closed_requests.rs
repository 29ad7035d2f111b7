//! What became of the requests of the last days.

use headway_model::wire::{Error, json};
use headway_model::{DAY, Millis};
use serde::{Deserialize, Serialize};

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

const KEPT_FOR: Millis = 7 * DAY;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClosedRequest {
    pub session_key: String,
    pub parent_key: Option<String>,
    /// "Allowed by owner in the browser"
    pub fate: String,
}

impl Store {
    pub async fn closed_request(&self, id: &str) -> Result<Option<ClosedRequest>, Error> {
        self.record(by_id(id)).await
    }
}

impl Tx {
    pub async fn closed_request(&mut self, id: &str) -> DbResult<Option<ClosedRequest>> {
        self.record(by_id(id)).await
    }

    pub fn close_request(&mut self, id: &str, closed: &ClosedRequest) {
        let oldest = self.now - KEPT_FOR;
        self.change_under(
            Lock::Request(id.to_owned()),
            "DELETE FROM closed_requests WHERE closed_at < $1",
            arguments![oldest],
        );
        self.change_under(
            Lock::Request(id.to_owned()),
            "INSERT INTO closed_requests (request_id, closed_at, record) VALUES ($1, $2, $3)
             ON CONFLICT (request_id) DO UPDATE SET closed_at = $2, record = $3",
            arguments![id, self.now, json::encode(closed)],
        );
    }
}

fn by_id(id: &str) -> Statement {
    Statement::new("SELECT record FROM closed_requests WHERE request_id = $1", arguments![id])
        .under([Lock::Request(id.to_owned())])
}
