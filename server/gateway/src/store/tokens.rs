//! Tokens, known only by their hashes.

use headway_model::wire::methods::TokenInfo;
use headway_model::wire::{Error, json};
use sqlx::{query, query_scalar};

use super::{Store, Tx, decode, decode_all, read};

impl Store {
    pub async fn token_with_hash(&self, hash: &str) -> Result<Option<TokenInfo>, Error> {
        let statement = query_scalar("SELECT record FROM tokens WHERE hash = $1").bind(hash);
        read(async { statement.fetch_optional(&self.readers).await?.map(decode).transpose() }).await
    }

    pub async fn tokens(&self) -> Result<Vec<TokenInfo>, Error> {
        read(async {
            decode_all(
                query_scalar("SELECT record FROM tokens ORDER BY name")
                    .fetch_all(&self.readers)
                    .await?,
            )
        })
        .await
    }
}

impl Tx {
    pub async fn token(&mut self, name: &str) -> sqlx::Result<Option<TokenInfo>> {
        let statement = query_scalar("SELECT record FROM tokens WHERE name = $1").bind(name);
        statement.fetch_optional(&mut self.connection).await?.map(decode).transpose()
    }

    /// False if the name is taken.
    pub async fn add_token(&mut self, token: &TokenInfo, hash: &str) -> sqlx::Result<bool> {
        let statement = query(
            "INSERT INTO tokens (name, hash, record) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING",
        );
        Ok(self.change(statement.bind(&token.name).bind(hash).bind(json::encode(token))).await? > 0)
    }

    pub async fn update_token(&mut self, token: &TokenInfo) -> sqlx::Result<()> {
        let statement = query("UPDATE tokens SET record = $2 WHERE name = $1");
        self.change(statement.bind(&token.name).bind(json::encode(token))).await.map(drop)
    }

    /// False if there was none.
    pub async fn delete_token(&mut self, name: &str) -> sqlx::Result<bool> {
        Ok(self.change(query("DELETE FROM tokens WHERE name = $1").bind(name)).await? > 0)
    }
}
