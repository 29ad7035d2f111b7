//! Which database holds the state, and what each engine needs said in its own words.

use std::fmt;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use headway_system::state_dir::StateDir;
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use super::fault::{DbResult, Fault};
use super::statement::{Statement, arguments};
use super::{postgres, sqlite};
use crate::PATIENCE;

const OFFLINE_PATIENCE: Duration = Duration::from_secs(3600);

pub struct Database {
    pub(crate) engine: Engine,
    pub(crate) patience: Duration,
}

pub(crate) enum Engine {
    Sqlite(PathBuf),
    Postgres { url: Url, options: Box<PgConnectOptions> },
}

/// The writer's.
pub(crate) enum Connection {
    Sqlite(sqlite::Connection),
    Postgres(postgres::Connection),
}

impl Database {
    /// PostgreSQL at `url`, else the state directory's SQLite file.
    pub fn locate(state_dir: &StateDir, url: Option<&str>) -> Result<Self> {
        url.map_or_else(|| Self::sqlite(&state_dir.database_file()), Self::postgres)
    }

    /// For a command, whose one import or audit may take as long as it needs.
    pub fn unhurried(self) -> Self {
        Self { patience: OFFLINE_PATIENCE, ..self }
    }

    fn sqlite(file: &Path) -> Result<Self> {
        // SQLite gives its journal files the same mode.
        let created = OpenOptions::new().append(true).create(true).mode(0o600).open(file);
        created.with_context(|| format!("cannot write to {}", file.display()))?;
        Ok(Self { engine: Engine::Sqlite(file.to_owned()), patience: PATIENCE })
    }

    fn postgres(url: &str) -> Result<Self> {
        ensure!(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "--database-url must start with postgres://"
        );
        let invalid = "--database-url is no valid URL";
        let url: Url = url.parse().context(invalid)?;
        let options = PgConnectOptions::from_url(&url).map_err(Fault::from).context(invalid)?;
        let options = Box::new(options.disable_statement_logging());
        Ok(Self { engine: Engine::Postgres { url, options }, patience: PATIENCE })
    }

    /// Writes a consistent copy to an empty file, while others go on writing. Nothing is migrated,
    /// so a backup before an upgrade still opens with the older version.
    pub async fn copy_to(&self, file: &str) -> Result<()> {
        let Engine::Sqlite(source) = &self.engine else { anyhow::bail!("{self} is no file") };
        let copy = Statement::new("VACUUM INTO $1", arguments![file]);
        sqlite::Connection::open(source)?.aside(move |source| source.rows(&copy)).await?;
        Ok(())
    }

    /// No other gateway can write to it.
    pub(crate) fn is_exclusive(&self) -> bool {
        matches!(self.engine, Engine::Sqlite(_))
    }

    pub(crate) async fn connect(&self) -> DbResult<Connection> {
        Ok(match &self.engine {
            Engine::Sqlite(file) => Connection::Sqlite(sqlite::Connection::open(file)?),
            Engine::Postgres { options, .. } => {
                Connection::Postgres(postgres::Connection::open(options).await?)
            }
        })
    }

    pub(crate) async fn migrated(&self) -> Result<Connection> {
        Ok(match &self.engine {
            Engine::Sqlite(file) => Connection::Sqlite(sqlite::Connection::migrated(file).await?),
            Engine::Postgres { options, .. } => {
                let opening = tokio::time::timeout(PATIENCE, postgres::Connection::open(options));
                let mut connection = opening.await.context("it does not answer")??;
                connection.migrate().await?;
                Connection::Postgres(connection)
            }
        })
    }

    pub(crate) async fn patiently<T>(
        &self,
        attempt: impl Future<Output = DbResult<T>>,
    ) -> DbResult<T> {
        tokio::time::timeout(self.patience, attempt).await.unwrap_or(Err(Fault::TimedOut))
    }

    /// Counts the bytes on disk.
    pub(crate) fn size(&self) -> Statement {
        let sql = match self.engine {
            Engine::Sqlite(_) => {
                "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
            }
            Engine::Postgres { .. } => {
                "SELECT CAST(COALESCE(SUM(pg_total_relation_size(c.oid)), 0) AS BIGINT) FROM pg_class c
                 JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND n.nspname = current_schema()"
            }
        };
        Statement::new(sql, [])
    }

    /// Tests a row of `search_entries` for having all the words of `$1`.
    pub(crate) fn has_grams(&self) -> &'static str {
        match self.engine {
            Engine::Sqlite(_) => "entry_id IN (SELECT rowid FROM search_grams($1) LIMIT $2)",
            Engine::Postgres { .. } => "string_to_array(grams, ' ') @> string_to_array($1, ' ')",
        }
    }

    pub(crate) fn integrity_check(&self) -> Option<Statement> {
        self.is_exclusive().then(|| Statement::new("PRAGMA quick_check(5)", []))
    }

    pub(crate) fn passive_checkpoint(&self) -> Option<Statement> {
        self.is_exclusive().then(|| Statement::new("PRAGMA wal_checkpoint(PASSIVE)", []))
    }
}

/// Names the database without its password.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.engine {
            Engine::Sqlite(file) => write!(f, "the SQLite database {}", file.display()),
            Engine::Postgres { url, .. } => {
                let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
                let host = url.host_str().unwrap_or_default();
                write!(f, "the PostgreSQL database {host}{port}{}", url.path())
            }
        }
    }
}
