//! Why a statement had no result.

use headway_model::wire::Error;

pub type DbResult<T> = Result<T, Fault>;

/// The drivers' errors repeat their source in their own text, so none is given as a source.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("a stored record cannot be read: {0}")]
    Record(String),
    #[error("{0}")]
    Sqlite(rusqlite::Error),
    #[error("{0}")]
    Postgres(sqlx::Error),
    /// The commit may have landed.
    #[error("{0}")]
    Unconfirmed(sqlx::Error),
    #[error("the database did not answer in time")]
    TimedOut,
    #[error("the store's work broke off")]
    BrokenOff,
    #[error("another gateway holds a lock")]
    Contended,
    #[error("a rehearsal came to a query that has no answer yet")]
    NotReadYet,
}

impl Fault {
    /// What to tell a caller if the fault is a record's. It quotes nothing, since the record may.
    pub(crate) fn refusal(&self) -> Option<Error> {
        matches!(self, Self::Record(_))
            .then(|| Error::invalid("a stored record cannot be read; `headway doctor` names it"))
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<sqlx::Error> for Fault {
    fn from(error: sqlx::Error) -> Self {
        Self::Postgres(error)
    }
}
