//! The connections that read outside a write.

use std::path::PathBuf;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use sqlx::postgres::PgPoolOptions;
use sqlx::{Executor, PgPool};
use tokio::sync::{Semaphore, mpsc};

use super::database::{Database, Engine};
use super::fault::{DbResult, Fault};
use super::row::Row;
use super::statement::Statement;
use super::{postgres, sqlite};
use crate::PATIENCE;

const READERS: u32 = 4;
const ROWS_AHEAD: usize = 16;

#[derive(Clone)]
pub enum Readers {
    Sqlite(Arc<SqlitePool>),
    Postgres(PgPool),
}

pub struct SqlitePool {
    file: PathBuf,
    idle: Mutex<Vec<sqlite::Connection>>,
    room: Semaphore,
}

impl Readers {
    pub fn of(database: &Database) -> Self {
        match &database.engine {
            Engine::Sqlite(file) => Self::of_file(file.clone()),
            Engine::Postgres { options, .. } => Self::Postgres(
                PgPoolOptions::new()
                    .max_connections(READERS)
                    .acquire_timeout(PATIENCE)
                    .after_connect(|connection, _| {
                        Box::pin(async { connection.execute(postgres::ON_CONNECT).await.map(drop) })
                    })
                    .connect_lazy_with((**options).clone()),
            ),
        }
    }

    pub fn of_file(file: PathBuf) -> Self {
        let room = Semaphore::new(READERS as usize);
        Self::Sqlite(Arc::new(SqlitePool { file, idle: Mutex::default(), room }))
    }

    pub async fn rows(&self, query: Statement) -> DbResult<Vec<Row>> {
        match self {
            Self::Sqlite(pool) => pool.lend(move |connection| connection.rows(&query)).await,
            Self::Postgres(pool) => postgres::stream(query, pool).try_collect().await,
        }
    }

    /// For more rows than should be in memory at once.
    pub fn stream(&self, query: Statement) -> BoxStream<'_, DbResult<Row>> {
        let pool = match self {
            Self::Sqlite(pool) => pool,
            Self::Postgres(pool) => return postgres::stream(query, pool),
        };
        let (found, mut rows) = mpsc::channel(ROWS_AHEAD);
        let reading = pool.lend(move |connection| {
            let mut send = |row| found.blocking_send(Ok(row)).map_err(|_| Fault::BrokenOff);
            connection.each_row(&query, &mut send)
        });
        let failure = stream::once(reading).filter_map(async |outcome| outcome.err().map(Err));
        stream::select(failure, stream::poll_fn(move |context| rows.poll_recv(context))).boxed()
    }

    /// Waits for the reads that are under way.
    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => {
                let _all = pool.room.acquire_many(READERS).await;
                pool.room.close();
                pool.idle.lock().clear();
            }
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

impl SqlitePool {
    async fn lend<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut sqlite::Connection) -> DbResult<T> + Send + 'static,
    ) -> DbResult<T> {
        let _room = self.room.acquire().await.map_err(|_| Fault::BrokenOff)?;
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| sqlite::Connection::open(&self.file), Ok)?;
        let (connection, done) = connection.aside(work).await?;
        self.idle.lock().push(connection);
        Ok(done)
    }
}
