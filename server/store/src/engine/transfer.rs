//! Copying every row of a SQLite store into an empty PostgreSQL one.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use futures::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Executor, Row};

use super::database::Database;
use super::statement::{Argument, Statement};
use crate::column;

/// Those left out are derived, or hold only while a gateway runs.
const TABLES: &str =
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'
    AND name NOT IN ('_sqlx_migrations', 'session_count', 'gateways', 'relay') ORDER BY name";
const COLUMNS: &str = "SELECT column_name::text, data_type::text FROM information_schema.columns
    WHERE table_schema = current_schema() AND table_name::text = $1 AND is_generated = 'NEVER'";
/// Counting sessions one by one within a transaction takes quadratic time.
const BEFORE: &str = "SET LOCAL idle_in_transaction_session_timeout = 0;
    ALTER TABLE sessions DISABLE TRIGGER sessions_counted";
const AFTER: &str = "ALTER TABLE sessions ENABLE TRIGGER sessions_counted;
    UPDATE session_count SET total = (SELECT COUNT(*) FROM sessions); COMMIT; ANALYZE";
const BATCH_ROWS: usize = 500;
const BATCH_BYTES: usize = 4 << 20;

struct Table {
    name: String,
    /// Each with whether it holds text.
    columns: Vec<(String, bool)>,
}

/// The same for the same rows in any order.
#[derive(Default, PartialEq)]
struct Digest {
    rows: u64,
    sum: u64,
}

impl Database {
    /// Takes all of the SQLite store in `file`, which it migrates first, or nothing. Returns the
    /// number of rows.
    pub async fn fill_from(&self, file: &Path) -> Result<u64> {
        let mut source = Self::sqlite(file)?.migrated().await?;
        let migrated = self.migrated().await?;
        let (mut target, _) = self.begin(Some(migrated)).await.map_err(plain)?;
        target.execute(BEFORE).await.map_err(plain)?;
        let names: Vec<String> = column(Statement::new(TABLES, []).rows(&mut source).await?)?;
        for name in names.iter().map(String::as_str).chain(["gateways"]) {
            let any = Statement::new(format!("SELECT 1 FROM {name} LIMIT 1"), []);
            let is_empty = any.rows(&mut target).await.map_err(plain)?.is_empty();
            ensure!(is_empty, "it is not empty: it has {name}");
        }
        let mut rows = 0;
        for name in names {
            let table = Table::describe(name, &mut target).await.map_err(plain)?;
            let name = &table.name;
            let sent = table.copy(&mut source, &mut target).await.map_err(plain);
            let sent = sent.with_context(|| format!("cannot copy {name}"))?;
            let stored = table.digest(&mut target).await.map_err(plain)?;
            ensure!(sent == stored, "{name} does not read back as it was written");
            rows += sent.rows;
        }
        target.execute(AFTER).await.map_err(plain)?;
        Ok(rows)
    }
}

impl Table {
    async fn describe(name: String, target: &mut AnyConnection) -> sqlx::Result<Self> {
        let rows = Statement::new(COLUMNS, [Argument::from(&name)]).rows(target).await?;
        let column = |row: &AnyRow| Ok((row.try_get(0)?, row.try_get::<String, _>(1)? == "text"));
        Ok(Self { name, columns: rows.iter().map(column).collect::<sqlx::Result<_>>()? })
    }

    async fn copy(
        &self,
        source: &mut AnyConnection,
        target: &mut AnyConnection,
    ) -> sqlx::Result<Digest> {
        let mut rows = sqlx::query(self.select()).fetch(source);
        let (mut digest, mut batch, mut bytes) = (Digest::default(), Vec::new(), 0);
        while let Some(row) = rows.try_next().await? {
            let values = self.values(&row)?;
            digest.add(&values);
            bytes += values.iter().map(Argument::size).sum::<usize>();
            batch.push(values);
            if batch.len() == BATCH_ROWS || bytes > BATCH_BYTES {
                self.insert(std::mem::take(&mut batch)).rows(&mut *target).await?;
                bytes = 0;
            }
        }
        if !batch.is_empty() {
            self.insert(batch).rows(target).await?;
        }
        Ok(digest)
    }

    async fn digest(&self, connection: &mut AnyConnection) -> sqlx::Result<Digest> {
        let (mut rows, mut digest) =
            (sqlx::query(self.select()).fetch(connection), Digest::default());
        while let Some(row) = rows.try_next().await? {
            digest.add(&self.values(&row)?);
        }
        Ok(digest)
    }

    fn select(&self) -> AssertSqlSafe<String> {
        AssertSqlSafe(format!("SELECT {} FROM {}", self.column_names(), self.name))
    }

    fn insert(&self, rows: Vec<Vec<Argument>>) -> Statement {
        let places = Vec::from_iter((1..=self.columns.len()).map(|it| format!("${it}"))).join(", ");
        let start = format!("INSERT INTO {} ({}) VALUES", self.name, self.column_names());
        rows.into_iter().enumerate().fold(Statement::new(start, []), |insert, (index, row)| {
            insert.push(&format!("{}({places})", if index == 0 { "" } else { "," }), row)
        })
    }

    fn values(&self, row: &AnyRow) -> sqlx::Result<Vec<Argument>> {
        let value = |(index, (_, is_text)): (usize, &(String, bool))| match is_text {
            true => row.try_get(index).map(Argument::Text),
            false => row.try_get(index).map(Argument::Number),
        };
        self.columns.iter().enumerate().map(value).collect()
    }

    fn column_names(&self) -> String {
        Vec::from_iter(self.columns.iter().map(|(name, _)| name.as_str())).join(", ")
    }
}

impl Digest {
    fn add(&mut self, row: &[Argument]) {
        let mut hasher = DefaultHasher::new();
        row.hash(&mut hasher);
        (self.rows, self.sum) = (self.rows + 1, self.sum.wrapping_add(hasher.finish()));
    }
}

/// These errors repeat their source in their own text.
fn plain(error: sqlx::Error) -> anyhow::Error {
    anyhow!("{error}")
}
