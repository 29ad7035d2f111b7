//! Running statements on PostgreSQL: any number of them in one round trip.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use postgres_protocol::escape::escape_literal;
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Either, Executor, PgConnection, Row as _};

use super::fault::{DbResult, Fault};
use super::migrations;
use super::row::{Row, Value};
use super::statement::{Argument, Statement};

/// The timeout frees the locks of a gateway that vanished in mid-transaction.
pub const ON_CONNECT: &str =
    "SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '5s';
    SET default_transaction_isolation = 'read committed'";
pub const COMMIT: &str = "COMMIT";
const MOST_PREPARED: usize = 512;

/// Of no further use after an error.
pub struct Connection {
    pub(super) driver: PgConnection,
    /// The number under which the server knows each statement.
    prepared: HashMap<String, usize>,
}

impl Connection {
    pub async fn open(options: &PgConnectOptions) -> DbResult<Self> {
        let mut driver = options.connect().await?;
        driver.execute(ON_CONNECT).await?;
        Ok(Self { driver, prepared: HashMap::new() })
    }

    pub async fn migrate(&mut self) -> anyhow::Result<()> {
        migrations::run(migrations::POSTGRES, &mut self.driver).await
    }

    /// The rows of each statement. A commit has to be the last.
    pub async fn run(&mut self, statements: &[Statement]) -> DbResult<Vec<Vec<Row>>> {
        let (script, preparations) = self.script(statements);
        let commits = statements.last().is_some_and(|last| last.sql == COMMIT);
        let count = preparations + statements.len();
        let (mut results, mut rows) = (Vec::with_capacity(count), Vec::<Row>::new());
        let mut answers = sqlx::raw_sql(AssertSqlSafe(script)).fetch_many(&mut self.driver);
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(Either::Left(_)) => results.push(std::mem::take(&mut rows)),
                Ok(Either::Right(found)) => rows.push(row(&found, rows.last().map(|it| &it.names))),
                Err(error @ sqlx::Error::Database(_)) if results.len() + 1 < count => Err(error)?,
                Err(error) if commits => return Err(Fault::Unconfirmed(error)),
                Err(error) => Err(error)?,
            }
        }
        Ok(results.split_off(preparations))
    }

    /// The driver binds arguments only to a statement that has a round trip to itself. So they go as
    /// literals to `EXECUTE`, which takes them as values. Also counts the statements put in front.
    fn script(&mut self, statements: &[Statement]) -> (String, usize) {
        let (mut preparations, mut script) = (Vec::new(), String::new());
        if self.prepared.len() > MOST_PREPARED {
            self.prepared.clear();
            preparations.push("DEALLOCATE ALL;".to_owned());
        }
        for Statement { sql, arguments, .. } in statements {
            if arguments.is_empty() {
                _ = write!(script, "{sql};");
                continue;
            }
            let number = self.prepared.get(&**sql).copied().unwrap_or_else(|| {
                let (number, types) = (self.prepared.len(), list(arguments, type_name));
                preparations.push(format!("PREPARE s{number} ({types}) AS {sql};"));
                self.prepared.insert(sql.to_string(), number);
                number
            });
            _ = write!(script, "EXECUTE s{number} ({});", list(arguments, literal));
        }
        (preparations.concat() + &script, preparations.len())
    }
}

/// One statement by itself, with its arguments bound.
pub fn stream<'e>(
    statement: Statement,
    executor: impl Executor<'e, Database = sqlx::Postgres> + 'e,
) -> BoxStream<'e, DbResult<Row>> {
    let query = sqlx::query(AssertSqlSafe(statement.sql));
    let query = statement.arguments.into_iter().fold(query, |query, argument| match argument {
        Argument::Number(number) => query.bind(number),
        Argument::Text(text) => query.bind(text),
    });
    let mut names = None;
    let convert = move |found| {
        let row = row(&found, names.as_ref());
        names = Some(row.names.clone());
        row
    };
    query.fetch(executor).map_ok(convert).err_into().boxed()
}

fn list(arguments: &[Argument], each: fn(&Argument) -> String) -> String {
    Vec::from_iter(arguments.iter().map(each)).join(",")
}

fn type_name(argument: &Argument) -> String {
    if let Argument::Number(_) = argument { "bigint" } else { "text" }.to_owned()
}

fn literal(argument: &Argument) -> String {
    match argument {
        Argument::Number(Some(number)) => number.to_string(),
        Argument::Text(Some(text)) => escape_literal(text),
        Argument::Number(None) | Argument::Text(None) => "NULL".to_owned(),
    }
}

/// `names` are those of an earlier row of the same query.
fn row(found: &PgRow, names: Option<&Arc<[String]>>) -> Row {
    let own_names = || Arc::from_iter(found.columns().iter().map(|it| it.name().to_owned()));
    let value = |index| match found.column(index).type_info() {
        kind if <i64 as sqlx::Type<sqlx::Postgres>>::compatible(kind) => {
            found.try_get(index).map(|it: Option<i64>| it.map_or(Value::Null, Value::Number))
        }
        kind if <String as sqlx::Type<sqlx::Postgres>>::compatible(kind) => {
            found.try_get(index).map(|it: Option<String>| it.map_or(Value::Null, Value::Text))
        }
        _ => Ok(Value::Other),
    };
    Row {
        names: names.map_or_else(own_names, Arc::clone),
        values: (0..found.len()).map(|index| value(index).unwrap_or(Value::Other)).collect(),
    }
}
