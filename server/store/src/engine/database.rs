//! Everything that differs between the two engines.

use std::fmt;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use headway_system::state_dir::StateDir;
use sqlx::any::{AnyConnectOptions, AnyPoolOptions, AnyRow};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection, Executor, SqlStr};
use url::Url;

use super::statement::Statement;
use crate::PATIENCE;

const READERS: u32 = 4;
const OFFLINE_PATIENCE: Duration = Duration::from_secs(3600);

struct Engine {
    name: &'static str,
    /// Released migrations are never edited; a change is a new entry.
    migrations: &'static [&'static str],
    on_connect: &'static str,
    /// Starts a transaction that excludes every other writer.
    begin: &'static str,
    on_close: Option<&'static str>,
    /// No other gateway can write to it.
    is_exclusive: bool,
    /// Several statements with arguments can go as one.
    binds_scripts: bool,
    /// Counts the bytes on disk.
    size: &'static str,
}

static SQLITE: Engine = Engine {
    name: "SQLite",
    migrations: &[
        include_str!("../../migrations/sqlite/0001_cards.sql"),
        include_str!("../../migrations/sqlite/0002_conversations.sql"),
        include_str!("../../migrations/sqlite/0003_flows.sql"),
        include_str!("../../migrations/sqlite/0004_channels.sql"),
        include_str!("../../migrations/sqlite/0005_schedules.sql"),
        include_str!("../../migrations/sqlite/0006_gateways.sql"),
        include_str!("../../migrations/sqlite/0007_outside_work.sql"),
        include_str!("../../migrations/sqlite/0008_sign_ins.sql"),
        include_str!("../../migrations/sqlite/0009_alerts.sql"),
        include_str!("../../migrations/sqlite/0010_attention.sql"),
        include_str!("../../migrations/sqlite/0011_pipeline_state.sql"),
        include_str!("../../migrations/sqlite/0012_thoughts.sql"),
    ],
    on_connect: "PRAGMA busy_timeout = 3000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY",
    begin: "BEGIN IMMEDIATE",
    on_close: Some("PRAGMA wal_checkpoint(TRUNCATE)"),
    is_exclusive: true,
    binds_scripts: true,
    size: "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
};

static POSTGRES: Engine = Engine {
    name: "PostgreSQL",
    migrations: &[
        include_str!("../../migrations/postgres/0001_cards.sql"),
        include_str!("../../migrations/postgres/0002_conversations.sql"),
        include_str!("../../migrations/postgres/0003_flows.sql"),
        include_str!("../../migrations/postgres/0004_channels.sql"),
        include_str!("../../migrations/postgres/0005_schedules.sql"),
        include_str!("../../migrations/postgres/0006_gateways.sql"),
        include_str!("../../migrations/postgres/0007_outside_work.sql"),
        include_str!("../../migrations/postgres/0008_sign_ins.sql"),
        include_str!("../../migrations/postgres/0009_alerts.sql"),
        include_str!("../../migrations/postgres/0010_attention.sql"),
        include_str!("../../migrations/postgres/0011_pipeline_state.sql"),
        include_str!("../../migrations/postgres/0012_thoughts.sql"),
    ],
    // The timeout frees the write lock of a gateway that vanished in mid-transaction.
    on_connect: "SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '5s'",
    begin: "BEGIN; SELECT 1 FROM pg_advisory_xact_lock(18790, hashtext(current_schema()))",
    on_close: None,
    is_exclusive: false,
    binds_scripts: false,
    size: "SELECT CAST(COALESCE(SUM(pg_total_relation_size(c.oid)), 0) AS BIGINT) FROM pg_class c
           JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND n.nspname = current_schema()",
};

pub struct Database {
    engine: &'static Engine,
    options: AnyConnectOptions,
    pub(crate) patience: Duration,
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

    pub(crate) fn sqlite(file: &Path) -> Result<Self> {
        // SQLite gives its journal files the same mode.
        let created = OpenOptions::new().append(true).create(true).mode(0o600).open(file);
        created.with_context(|| format!("cannot write to {}", file.display()))?;
        let file_url = Url::from_file_path(file)
            .map_err(|()| anyhow!("{} is no absolute path", file.display()))?;
        Self::new(&SQLITE, &format!("sqlite://{}", file_url.path()))
    }

    fn postgres(url: &str) -> Result<Self> {
        ensure!(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "--database-url must start with postgres://"
        );
        Self::new(&POSTGRES, url)
    }

    fn new(engine: &'static Engine, url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let options: AnyConnectOptions = url.parse().context("--database-url is no valid URL")?;
        Ok(Self { engine, options: options.disable_statement_logging(), patience: PATIENCE })
    }

    /// Writes a consistent copy to an empty file, while others go on writing. Nothing is migrated,
    /// so a backup before an upgrade still opens with the older version.
    pub async fn copy_to(&self, file: &str) -> Result<()> {
        let copy = async {
            Statement::new("VACUUM INTO $1", [file.into()]).rows(&mut self.connect().await?).await
        };
        copy.await.map(drop).map_err(|error| anyhow!("{error}"))
    }

    pub(crate) fn url(&self) -> &str {
        self.options.database_url.as_str()
    }

    /// Sends the last changes and commits. `notifies` wakes the other gateways.
    pub(crate) async fn commit(
        &self,
        connection: &mut AnyConnection,
        mut changes: Vec<Statement>,
        notifies: bool,
    ) -> sqlx::Result<()> {
        if self.engine.binds_scripts {
            changes.push(Statement::new("COMMIT", []));
            return self.execute(connection, changes).await.map(drop);
        }
        self.execute(connection, changes).await?;
        connection
            .execute(if notifies { "NOTIFY headway; COMMIT" } else { "COMMIT" })
            .await
            .map(drop)
    }

    pub(crate) fn is_exclusive(&self) -> bool {
        self.engine.is_exclusive
    }

    /// PostgreSQL refuses values that SQLite takes, such as a key too long for an index. It gets
    /// each statement by itself anyway, so there a job can be sent, and fail, alone.
    pub(crate) fn isolates_jobs(&self) -> bool {
        !self.engine.binds_scripts
    }

    pub(crate) fn size(&self) -> Statement {
        Statement::new(self.engine.size, [])
    }

    pub(crate) async fn migrated(&self) -> Result<AnyConnection> {
        // These errors repeat their source in their own text.
        let mut connection = tokio::time::timeout(PATIENCE, self.connect())
            .await
            .context("it does not answer")?
            .map_err(|error| anyhow!("{error}"))?;
        let migrations = (1..).zip(self.engine.migrations).map(|(version, sql)| {
            Migration::new(
                version,
                "".into(),
                MigrationType::Simple,
                SqlStr::from_static(sql),
                false,
            )
        });
        match Migrator::with_migrations(migrations.collect())
            .run_direct(None, &mut connection, false)
            .await
        {
            Ok(()) => Ok(connection),
            Err(MigrateError::VersionMissing(_)) => {
                Err(anyhow!("it was written by a newer Headway"))
            }
            Err(error) => Err(anyhow!("{error}")),
        }
    }

    pub(crate) fn readers(&self) -> AnyPool {
        let on_connect = self.engine.on_connect;
        AnyPoolOptions::new()
            .max_connections(READERS)
            .acquire_timeout(PATIENCE)
            .test_before_acquire(!self.is_exclusive())
            .after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(on_connect).await.map(drop) })
            })
            .connect_lazy_with(self.options.clone())
    }

    /// Begins a write transaction, on a new connection if the one at hand has died. A local file
    /// has no connection to lose, so there the statement is returned to go with the first change.
    pub(crate) async fn begin(
        &self,
        at_hand: Option<AnyConnection>,
    ) -> sqlx::Result<(AnyConnection, Option<Statement>)> {
        if let Some(mut connection) = at_hand {
            if self.is_exclusive() {
                return Ok((connection, Some(Statement::new(self.engine.begin, []))));
            }
            if connection.execute(self.engine.begin).await.is_ok() {
                return Ok((connection, None));
            }
        }
        let mut connection = self.connect().await?;
        connection.execute(self.engine.begin).await?;
        Ok((connection, None))
    }

    /// Runs the statements in order, and returns the rows of the last.
    pub(crate) async fn execute(
        &self,
        connection: &mut AnyConnection,
        mut statements: Vec<Statement>,
    ) -> sqlx::Result<Vec<AnyRow>> {
        if self.engine.binds_scripts {
            statements = statements.into_iter().reduce(Statement::then).into_iter().collect();
        }
        let mut rows = Vec::new();
        for statement in statements {
            rows = statement.rows(&mut *connection).await?;
        }
        Ok(rows)
    }

    pub(crate) async fn patiently<T>(
        &self,
        attempt: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let timed_out = |_| sqlx::Error::Io(std::io::ErrorKind::TimedOut.into());
        tokio::time::timeout(self.patience, attempt).await.map_err(timed_out)?
    }

    pub(crate) fn integrity_check(&self) -> Option<Statement> {
        self.is_exclusive().then(|| Statement::new("PRAGMA quick_check(5)", []))
    }

    pub(crate) fn passive_checkpoint(&self) -> Option<Statement> {
        self.is_exclusive().then(|| Statement::new("PRAGMA wal_checkpoint(PASSIVE)", []))
    }

    pub(crate) async fn close(&self, mut connection: AnyConnection) -> sqlx::Result<()> {
        let Some(on_close) = self.engine.on_close else { return Ok(()) };
        connection.execute(on_close).await?;
        connection.close().await
    }

    pub(crate) async fn connect(&self) -> sqlx::Result<AnyConnection> {
        let mut connection = self.options.connect().await?;
        connection.execute(self.engine.on_connect).await?;
        Ok(connection)
    }
}

/// Names the database without its password.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = &self.options.database_url;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        write!(
            f,
            "the {} database {}{port}{}",
            self.engine.name,
            url.host_str().unwrap_or_default(),
            url.path()
        )
    }
}
