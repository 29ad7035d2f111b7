//! A statement that changes rows, with its arguments.

use std::borrow::Cow;

use sqlx::{AnyConnection, AssertSqlSafe};

pub struct Statement {
    /// Only ever our own text; values travel as arguments.
    sql: Cow<'static, str>,
    arguments: Vec<Argument>,
}

pub enum Argument {
    Number(Option<i64>),
    Text(Option<String>),
}

impl Statement {
    pub fn new<const COUNT: usize>(sql: &'static str, arguments: [Argument; COUNT]) -> Self {
        Self { sql: sql.into(), arguments: arguments.into() }
    }

    /// This and then `next` as one script, with `next`'s placeholders numbered on.
    pub fn then(mut self, next: Self) -> Self {
        let mut parts = next.sql.split('$');
        let sql = self.sql.to_mut();
        sql.push(';');
        sql.extend(parts.next());
        for part in parts {
            let (number, rest) =
                part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len()));
            let number: usize =
                number.parse().expect("in our statements `$` only starts a placeholder");
            *sql += &format!("${}{rest}", number + self.arguments.len());
        }
        self.arguments.extend(next.arguments);
        self
    }

    pub async fn execute(self, connection: &mut AnyConnection) -> sqlx::Result<()> {
        let query = self.arguments.into_iter().fold(
            sqlx::query(AssertSqlSafe(self.sql)),
            |query, argument| match argument {
                Argument::Number(number) => query.bind(number),
                Argument::Text(text) => query.bind(text),
            },
        );
        query.execute(connection).await.map(drop)
    }
}

impl From<i64> for Argument {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<String> for Argument {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
