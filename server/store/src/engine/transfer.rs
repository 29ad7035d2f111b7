//! Copying every row of a SQLite store into an empty PostgreSQL one.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use futures::TryStreamExt;

use super::database::{Connection, Database};
use super::fault::DbResult;
use super::locks::{Lock, Mode};
use super::readers::Readers;
use super::row::{Row, column};
use super::statement::{Argument, Statement};
use super::{postgres, sqlite};

/// Those left out are derived, or hold only while a gateway runs.
const TABLES: &str =
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'search%'
    AND name NOT IN ('_sqlx_migrations', 'session_count', 'gateways', 'relay') ORDER BY name";
const COLUMNS: &str = "SELECT column_name::text, data_type::text FROM information_schema.columns
    WHERE table_schema = current_schema() AND table_name::text = $1 AND is_generated = 'NEVER'";
/// Counting sessions one by one within a transaction takes quadratic time.
const BEFORE: [&str; 2] = [
    "SET LOCAL idle_in_transaction_session_timeout = 0",
    "ALTER TABLE sessions DISABLE TRIGGER sessions_counted",
];
const AFTER: [&str; 4] = [
    "ALTER TABLE sessions ENABLE TRIGGER sessions_counted",
    "UPDATE session_count SET total = (SELECT COUNT(*) FROM sessions)",
    "ANALYZE sessions, search_entries, flow_runs, task_runs, messages, card_revisions",
    postgres::COMMIT,
];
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
        drop(sqlite::Connection::migrated(file).await?);
        let source = Readers::of_file(file.to_owned());
        let Connection::Postgres(mut target) = self.migrated().await? else {
            bail!("it is no PostgreSQL database")
        };
        target
            .run(&[Statement::new("BEGIN", []), Lock::Store.statement(Mode::Alone, true)])
            .await?;
        target.run(&BEFORE.map(|sql| Statement::new(sql, []))).await?;
        let names: Vec<String> = column(source.rows(Statement::new(TABLES, [])).await?)?;
        for name in names.iter().map(String::as_str).chain(["gateways"]) {
            let any = Statement::new(format!("SELECT 1 FROM {name} LIMIT 1"), []);
            ensure!(rows(any, &mut target).await?.is_empty(), "it is not empty: it has {name}");
        }
        let mut count = 0;
        for name in names {
            let table = Table::describe(name, &mut target).await?;
            let name = &table.name;
            let sent = table.copy(&source, &mut target).await;
            let sent = sent.with_context(|| format!("cannot copy {name}"))?;
            let stored = table.digest(&mut target).await?;
            ensure!(sent == stored, "{name} does not read back as it was written");
            count += sent.rows;
        }
        target.run(&AFTER.map(|sql| Statement::new(sql, []))).await?;
        Ok(count)
    }
}

impl Table {
    async fn describe(name: String, target: &mut postgres::Connection) -> DbResult<Self> {
        let found = rows(Statement::new(COLUMNS, [Argument::from(&name)]), target).await?;
        let column = |row: &Row| Ok((row.get(0)?, row.text(1)? == "text"));
        Ok(Self { name, columns: found.iter().map(column).collect::<DbResult<_>>()? })
    }

    async fn copy(&self, source: &Readers, target: &mut postgres::Connection) -> DbResult<Digest> {
        let mut found = source.stream(self.select());
        let (mut digest, mut batch, mut bytes) = (Digest::default(), Vec::new(), 0);
        while let Some(row) = found.try_next().await? {
            let values = self.values(&row)?;
            digest.add(&values);
            bytes += values.iter().map(Argument::size).sum::<usize>();
            batch.push(values);
            if batch.len() == BATCH_ROWS || bytes > BATCH_BYTES {
                rows(self.insert(std::mem::take(&mut batch)), target).await?;
                bytes = 0;
            }
        }
        if !batch.is_empty() {
            rows(self.insert(batch), target).await?;
        }
        Ok(digest)
    }

    async fn digest(&self, target: &mut postgres::Connection) -> DbResult<Digest> {
        let mut found = postgres::stream(self.select(), &mut target.driver);
        let mut digest = Digest::default();
        while let Some(row) = found.try_next().await? {
            digest.add(&self.values(&row)?);
        }
        Ok(digest)
    }

    fn select(&self) -> Statement {
        Statement::new(format!("SELECT {} FROM {}", self.column_names(), self.name), [])
    }

    fn insert(&self, rows: Vec<Vec<Argument>>) -> Statement {
        let places = Vec::from_iter((1..=self.columns.len()).map(|it| format!("${it}"))).join(", ");
        let start = format!("INSERT INTO {} ({}) VALUES", self.name, self.column_names());
        rows.into_iter().enumerate().fold(Statement::new(start, []), |insert, (index, row)| {
            insert.push(&format!("{}({places})", if index == 0 { "" } else { "," }), row)
        })
    }

    fn values(&self, row: &Row) -> DbResult<Vec<Argument>> {
        let value = |(index, (_, is_text)): (usize, &(String, bool))| match is_text {
            true => row.get(index).map(Argument::Text),
            false => row.get(index).map(Argument::Number),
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

async fn rows(statement: Statement, target: &mut postgres::Connection) -> DbResult<Vec<Row>> {
    postgres::stream(statement, &mut target.driver).try_collect().await
}
