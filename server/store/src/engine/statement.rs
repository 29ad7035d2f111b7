//! A statement with its arguments.

use std::borrow::Cow;

use headway_model::access::{Pattern, SessionPatterns};
use sqlx::any::AnyRow;
use sqlx::{Any, AssertSqlSafe, Executor};

pub struct Statement {
    /// Only ever our own text; values travel as arguments.
    sql: Cow<'static, str>,
    arguments: Vec<Argument>,
}

#[derive(Clone, Hash)]
pub enum Argument {
    Number(Option<i64>),
    Text(Option<String>),
}

impl Argument {
    pub fn size(&self) -> usize {
        if let Self::Text(Some(text)) = self { text.len() } else { size_of::<i64>() }
    }
}

impl Statement {
    pub fn new(sql: impl Into<Cow<'static, str>>, arguments: impl Into<Vec<Argument>>) -> Self {
        Self { sql: sql.into(), arguments: arguments.into() }
    }

    /// Appends `sql`, whose placeholders count from `$1` again.
    pub fn push(mut self, sql: &str, arguments: impl Into<Vec<Argument>>) -> Self {
        let (mut parts, own) = (sql.split('$'), self.sql.to_mut());
        own.push(' ');
        own.extend(parts.next());
        for part in parts {
            let (number, rest) =
                part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len()));
            let number: usize =
                number.parse().expect("in our statements `$` only starts a placeholder");
            *own += &format!("${}{rest}", number + self.arguments.len());
        }
        self.arguments.extend(arguments.into());
        self
    }

    /// This and then `next`, as one script.
    pub fn then(self, next: Self) -> Self {
        self.push(";", []).push(&next.sql, next.arguments)
    }

    /// Adds a test of `$1` to the `WHERE` clause, if there is a value to test for.
    pub fn and(self, test: &str, value: Option<impl Into<Argument>>) -> Self {
        match value {
            Some(value) => self.push("AND", []).push(test, [value.into()]),
            None => self,
        }
    }

    pub fn and_in(
        self,
        column: &str,
        values: impl IntoIterator<Item = impl Into<Argument>>,
    ) -> Self {
        let opened = self.push(&format!("AND {column} IN (NULL"), []);
        values
            .into_iter()
            .fold(opened, |list, value| list.push(", $1", [value.into()]))
            .push(")", [])
    }

    /// Keeps the rows in which one of `columns` names a session of a limited token's.
    pub fn and_matching(self, columns: &[&str], patterns: Option<&SessionPatterns>) -> Self {
        let Some(patterns) = patterns else { return self };
        let tests: String =
            columns.iter().map(|column| format!(r" OR {column} LIKE $1 ESCAPE '\'")).collect();
        let likes = patterns.iter().map(|pattern| match pattern {
            Pattern::Key(key) => escape_like(key),
            Pattern::Prefix(prefix) => escape_like(prefix) + "%",
        });
        likes
            .fold(self.push("AND (1 = 0", []), |tested, like| tested.push(&tests, [like.into()]))
            .push(")", [])
    }

    pub async fn rows(
        self,
        executor: impl Executor<'_, Database = Any>,
    ) -> sqlx::Result<Vec<AnyRow>> {
        let query = self.arguments.into_iter().fold(
            sqlx::query(AssertSqlSafe(self.sql)),
            |query, argument| match argument {
                Argument::Number(number) => query.bind(number),
                // PostgreSQL refuses a NUL.
                Argument::Text(Some(text)) if text.contains('\0') => {
                    query.bind(text.replace('\0', "\u{fffd}"))
                }
                Argument::Text(text) => query.bind(text),
            },
        );
        query.fetch_all(executor).await
    }
}

pub fn escape_like(text: &str) -> String {
    text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_")
}

macro_rules! arguments_from {
    ($($type:ty => $kind:ident,)*) => {$(
        impl From<$type> for Argument {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$type>> for Argument {
            fn from(value: Option<$type>) -> Self {
                Self::$kind(value.map(Into::into))
            }
        }
    )*};
}

arguments_from! {
    i64 => Number,
    bool => Number,
    String => Text,
    &String => Text,
    &str => Text,
}

impl From<&Option<String>> for Argument {
    fn from(text: &Option<String>) -> Self {
        Self::Text(text.clone())
    }
}

/// A statement's arguments, from values of mixed types.
macro_rules! arguments {
    ($($value:expr),* $(,)?) => {
        [$($crate::engine::statement::Argument::from($value)),*]
    };
}
pub(crate) use arguments;
