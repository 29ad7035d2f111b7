//! Dashboards.

use headway_model::board::Board;
use headway_model::session::Session;
use headway_model::wire::{Error, json};

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

impl Store {
    pub async fn board(&self, session: &Session) -> Result<Board, Error> {
        Ok(self.record(select(session)).await?.unwrap_or_else(|| Board::empty(&session.address)))
    }
}

impl Tx {
    pub async fn board(&mut self, session: &Session) -> DbResult<Board> {
        Ok(self.record(select(session)).await?.unwrap_or_else(|| Board::empty(&session.address)))
    }

    pub fn save_board(&mut self, session: &Session, board: &Board) {
        let sql = "INSERT INTO boards (session_id, record) VALUES ($1, $2) ON CONFLICT (session_id) DO UPDATE SET record = $2";
        self.change_under(
            Lock::session(&session.address),
            sql,
            arguments![&session.session_id, json::encode(board)],
        );
    }
}

fn select(session: &Session) -> Statement {
    Statement::new(
        "SELECT record FROM boards WHERE session_id = $1",
        arguments![&session.session_id],
    )
    .under([Lock::session(&session.address)])
}
