//! JSON records. One that cannot be read fails whoever asks for it, and is left out of lists.

use serde::de::DeserializeOwned;

use super::fault::{DbResult, Fault};
use super::row::Row;

/// From a row's first column.
pub fn decode<T: DeserializeOwned>(row: &Row) -> DbResult<T> {
    let mut reader = serde_json::Deserializer::from_str(row.text(0)?);
    // A record wraps values that were as deep as the limit lets them be.
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|error| Fault::Record(error.to_string()))
}

pub fn readable<T: DeserializeOwned>(rows: &[Row]) -> Vec<T> {
    rows.iter().filter_map(|row| decode(row).ok()).collect()
}
