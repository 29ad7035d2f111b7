//! Dashboards.

use headway_model::board::Board;
use headway_model::session::Session;
use headway_model::wire::{Error, json};
use sqlx::{Any, Executor, query_scalar};

use super::{Store, Tx, decode, read};

impl Store {
    pub async fn board(&self, session: &Session) -> Result<Board, Error> {
        read(load(&self.readers, session)).await
    }
}

impl Tx {
    pub async fn board(&mut self, session: &Session) -> sqlx::Result<Board> {
        load(self.reader().await?, session).await
    }

    pub fn save_board(&mut self, session: &Session, board: &Board) {
        let sql = "INSERT INTO boards (session_id, record) VALUES ($1, $2) ON CONFLICT (session_id) DO UPDATE SET record = $2";
        self.change(sql, [session.session_id.as_str().into(), json::encode(board).into()]);
    }
}

async fn load(
    executor: impl Executor<'_, Database = Any>,
    session: &Session,
) -> sqlx::Result<Board> {
    let record = query_scalar("SELECT record FROM boards WHERE session_id = $1")
        .bind(&session.session_id)
        .fetch_optional(executor);
    record.await?.map_or_else(|| Ok(Board::empty(&session.address)), decode)
}
