//! Tokens, known only by their hashes.

use headway_model::wire::methods::TokenInfo;
use headway_model::wire::{Error, json};

use crate::engine::fault::DbResult;
use crate::engine::statement::{Statement, arguments, escape_like};
use crate::{Store, Tx};

impl Store {
    pub async fn token_with_hash(&self, hash: &str) -> Result<Option<TokenInfo>, Error> {
        self.record(Statement::new("SELECT record FROM tokens WHERE hash = $1", arguments![hash]))
            .await
    }

    pub async fn token_hash(&self, name: &str) -> Result<Option<String>, Error> {
        let sql = "SELECT hash FROM tokens WHERE name = $1";
        Ok(self.column(Statement::new(sql, arguments![name])).await?.pop())
    }

    pub async fn tokens(&self) -> Result<Vec<TokenInfo>, Error> {
        self.records(Statement::new("SELECT record FROM tokens ORDER BY name", [])).await
    }
}

impl Tx {
    pub async fn token(&mut self, name: &str) -> DbResult<Option<TokenInfo>> {
        self.record(Statement::new("SELECT record FROM tokens WHERE name = $1", arguments![name]))
            .await
    }

    /// Those that name this session among others, and perhaps a few more.
    pub async fn tokens_naming(&mut self, display_key: &str) -> DbResult<Vec<TokenInfo>> {
        let quoted = json::encode(&display_key);
        let like = format!("%{}%", escape_like(&quoted[1..]));
        let sql = r"SELECT record FROM tokens WHERE record LIKE $1 ESCAPE '\'";
        self.records(Statement::new(sql, arguments![like])).await
    }

    pub fn add_token(&mut self, token: &TokenInfo, hash: &str) {
        let arguments = [token.name.as_str().into(), hash.into(), json::encode(token).into()];
        self.change("INSERT INTO tokens (name, hash, record) VALUES ($1, $2, $3)", arguments);
    }

    pub fn update_token(&mut self, token: &TokenInfo) {
        self.change(
            "UPDATE tokens SET record = $2 WHERE name = $1",
            [token.name.as_str().into(), json::encode(token).into()],
        );
    }

    pub fn delete_token(&mut self, name: &str) {
        self.change("DELETE FROM tokens WHERE name = $1", [name.into()]);
        self.change("DELETE FROM sign_ins WHERE token_name = $1", [name.into()]);
        self.change("DELETE FROM pairings WHERE made_by = $1", [name.into()]);
    }
}
