//! Browsers that have signed in, known only by hashes.

use headway_model::wire::{Error, json};
use serde::{Deserialize, Serialize};

use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

/// Beyond this, a token's oldest sign-in ends.
const MAX_PER_TOKEN: i64 = 10_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignIn {
    pub id: String,
    pub token_name: String,
    /// Ties it to one token, where another may come to have the same name.
    pub token_proof: String,
    pub key_hash: String,
}

impl Store {
    pub async fn sign_in(&self, id: &str) -> Result<Option<SignIn>, Error> {
        let sql = "SELECT record FROM sign_ins WHERE sign_in_id = $1";
        self.record(Statement::new(sql, arguments![id])).await
    }
}

impl Tx {
    pub fn add_sign_in(&mut self, sign_in: &SignIn) {
        let SignIn { id, token_name, .. } = sign_in;
        self.change(
            "DELETE FROM sign_ins WHERE sign_in_id = (SELECT sign_in_id FROM sign_ins WHERE token_name = $1
             ORDER BY created_at DESC LIMIT 1 OFFSET $2)",
            arguments![token_name, MAX_PER_TOKEN - 1],
        );
        self.change(
            "INSERT INTO sign_ins (sign_in_id, token_name, created_at, record) VALUES ($1, $2, $3, $4)",
            arguments![id, token_name, self.now, json::encode(sign_in)],
        );
    }

    pub fn delete_sign_in(&mut self, id: &str) {
        self.change("DELETE FROM sign_ins WHERE sign_in_id = $1", arguments![id]);
    }
}
