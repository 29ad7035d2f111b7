//! JSON records. One that cannot be read fails whoever asks for it, and is left out of lists.

use headway_model::wire::Error;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

/// From a row's first column.
pub fn decode<T: DeserializeOwned>(row: &AnyRow) -> sqlx::Result<T> {
    let record: String = row.try_get(0)?;
    let mut reader = serde_json::Deserializer::from_str(&record);
    // A record wraps values that were as deep as the limit lets them be.
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|error| sqlx::Error::Decode(error.into()))
}

pub fn readable<T: DeserializeOwned>(rows: &[AnyRow]) -> Vec<T> {
    rows.iter().filter_map(|row| decode(row).ok()).collect()
}

/// What to tell a caller if the fault is a record's. It quotes nothing, since the record may.
pub fn refusal(error: &sqlx::Error) -> Option<Error> {
    matches!(error, sqlx::Error::Decode(_) | sqlx::Error::ColumnDecode { .. })
        .then(|| Error::invalid("a stored record cannot be read; `headway doctor` names it"))
}
