//! The tokens that devices are about to get, by the hash of each one's code.

use headway_model::Millis;
use headway_model::wire::methods::TokenInfo;
use headway_model::wire::{Error, json};

use crate::engine::fault::DbResult;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

impl Store {
    pub async fn has_pairing(&self, code_hash: &str) -> Result<bool, Error> {
        let sql = "SELECT made_by FROM pairings WHERE code_hash = $1";
        Ok(!self.rows(Statement::new(sql, arguments![code_hash])).await?.is_empty())
    }
}

impl Tx {
    pub fn add_pairing(&mut self, code_hash: &str, made_by: &str, token: &TokenInfo, end: Millis) {
        self.change("DELETE FROM pairings WHERE expires_at <= $1", arguments![self.now]);
        self.change(
            "INSERT INTO pairings (code_hash, made_by, expires_at, record) VALUES ($1, $2, $3, $4)",
            arguments![code_hash, made_by, end, json::encode(token)],
        );
    }

    pub async fn take_pairing(&mut self, code_hash: &str) -> DbResult<Option<TokenInfo>> {
        let sql = "SELECT record FROM pairings WHERE code_hash = $1 AND expires_at > $2";
        let token = self.record(Statement::new(sql, arguments![code_hash, self.now])).await?;
        self.change("DELETE FROM pairings WHERE code_hash = $1", arguments![code_hash]);
        Ok(token)
    }
}
