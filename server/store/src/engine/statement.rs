//! A statement with its arguments.

use std::borrow::Cow;
use std::collections::HashSet;

use headway_model::access::{Pattern, SessionPatterns};

use super::locks::{Lock, Mode};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Statement {
    /// Only ever our own text; values travel as arguments.
    pub(super) sql: Cow<'static, str>,
    pub(super) arguments: Vec<Argument>,
    locks: Vec<(Lock, Mode)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    Number(Option<i64>),
    Text(Option<String>),
}

impl Argument {
    /// PostgreSQL refuses a NUL.
    fn without_nul(&mut self) {
        if let Self::Text(Some(text)) = self
            && text.contains('\0')
        {
            *text = text.replace('\0', "\u{fffd}");
        }
    }

    pub fn size(&self) -> usize {
        if let Self::Text(Some(text)) = self { text.len() } else { size_of::<i64>() }
    }
}

impl Statement {
    pub fn new(sql: impl Into<Cow<'static, str>>, arguments: impl Into<Vec<Argument>>) -> Self {
        let mut arguments = arguments.into();
        arguments.iter_mut().for_each(Argument::without_nul);
        Self { sql: sql.into(), arguments, locks: Vec::new() }
    }

    /// Says what it reads or changes, for when it runs in a write.
    pub fn under(mut self, locks: impl IntoIterator<Item = Lock>) -> Self {
        self.locks.extend(locks.into_iter().map(|lock| (lock, Mode::Alone)));
        self
    }

    /// For a query about what is read far more often than it is changed.
    pub fn sharing(mut self, lock: Lock) -> Self {
        self.locks.push((lock, Mode::Shared));
        self
    }

    pub fn locks(&self) -> &[(Lock, Mode)] {
        static UNNAMED: [(Lock, Mode); 1] = [(Lock::Rest, Mode::Alone)];
        if self.locks.is_empty() { &UNNAMED } else { &self.locks }
    }

    /// Whether changes under those locks leave its result as it was.
    pub fn is_unaffected_by(&self, changed: &HashSet<Lock>) -> bool {
        let is_vague = |lock: &Lock| matches!(lock, Lock::Store | Lock::Rest);
        !changed.contains(&Lock::Store)
            && self.locks().iter().all(|(lock, _)| !is_vague(lock) && !changed.contains(lock))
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
        self.arguments.extend(Self::new("", arguments).arguments);
        self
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
