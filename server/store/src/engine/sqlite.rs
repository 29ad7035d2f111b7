//! Running statements on SQLite. Each call blocks its thread.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{InterruptHandle, OpenFlags};
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use super::fault::{DbResult, Fault};
use super::migrations;
use super::row::{Row, Value};
use super::statement::{Argument, Statement};

const ON_CONNECT: &str = "PRAGMA busy_timeout = 3000; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY";
const PREPARED: usize = 128;

pub struct Connection {
    driver: rusqlite::Connection,
    forms: HashMap<String, Form>,
}

/// What is the same each time that a statement runs.
struct Form {
    /// SQLite reads `$1` as a name, so this has `?1`.
    sql: String,
    columns: Arc<[String]>,
}

impl Connection {
    pub fn open(file: &Path) -> DbResult<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let driver = rusqlite::Connection::open_with_flags(file, flags)?;
        driver.set_prepared_statement_cache_capacity(PREPARED);
        // Or SQLite prepares a statement again for each new limit or status that is bound to it.
        driver.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        driver.execute_batch(ON_CONNECT)?;
        Ok(Self { driver, forms: HashMap::new() })
    }

    pub async fn migrated(file: &Path) -> anyhow::Result<Self> {
        let own = Self::open(file)?;
        let options = SqliteConnectOptions::new().filename(file).disable_statement_logging();
        let mut migrating = options.connect().await.map_err(Fault::from)?;
        let outcome = migrations::run(migrations::SQLITE, &mut migrating).await;
        sqlx::Connection::close(migrating).await.map_err(Fault::from)?;
        outcome.map(|()| own)
    }

    pub fn rows(&mut self, statement: &Statement) -> DbResult<Vec<Row>> {
        let mut rows = Vec::new();
        self.each_row(statement, &mut |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    pub fn each_row(
        &mut self,
        statement: &Statement,
        take: &mut dyn FnMut(Row) -> DbResult<()>,
    ) -> DbResult<()> {
        if !self.forms.contains_key(&*statement.sql) {
            self.learn(&statement.sql)?;
        }
        let Form { sql, columns } = &self.forms[&*statement.sql];
        let mut prepared = self.driver.prepare_cached(sql)?;
        for (index, argument) in (1..=prepared.parameter_count()).zip(&statement.arguments) {
            match argument {
                Argument::Number(number) => prepared.raw_bind_parameter(index, number)?,
                Argument::Text(text) => prepared.raw_bind_parameter(index, text)?,
            }
        }
        let mut rows = prepared.raw_query();
        while let Some(row) = rows.next()? {
            let values = (0..columns.len()).map(|it| value(row.get_ref_unwrap(it))).collect();
            take(Row { names: columns.clone(), values })?;
        }
        Ok(())
    }

    fn learn(&mut self, own_sql: &str) -> DbResult<()> {
        if self.forms.len() >= PREPARED {
            self.forms.clear();
        }
        let sql = own_sql.replace('$', "?");
        let prepared = self.driver.prepare_cached(&sql)?;
        let columns = prepared.column_names().map(str::to_owned).collect();
        self.forms.insert(own_sql.to_owned(), Form { sql, columns });
        Ok(())
    }

    /// Runs `work` on a thread that may block. If the future is dropped, SQLite is interrupted.
    pub async fn aside<T: Send + 'static>(
        mut self,
        work: impl FnOnce(&mut Self) -> DbResult<T> + Send + 'static,
    ) -> DbResult<(Self, T)> {
        let _interrupt = InterruptOnDrop(self.driver.get_interrupt_handle());
        let working = tokio::task::spawn_blocking(|| work(&mut self).map(|done| (self, done)));
        working.await.unwrap_or(Err(Fault::BrokenOff))
    }
}

struct InterruptOnDrop(InterruptHandle);

impl Drop for InterruptOnDrop {
    fn drop(&mut self) {
        self.0.interrupt();
    }
}

fn value(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Number(number),
        _ => value.as_str().map_or(Value::Other, |text| Value::Text(text.to_owned())),
    }
}
