//! A row of either database.

use std::sync::Arc;

use super::fault::{DbResult, Fault};

#[derive(Clone)]
pub struct Row {
    pub(super) names: Arc<[String]>,
    pub(super) values: Vec<Value>,
}

#[derive(Clone)]
pub enum Value {
    Null,
    Number(i64),
    Text(String),
    /// Of a type that Headway never stores.
    Other,
}

impl Row {
    pub fn get<T: FromValue>(&self, index: usize) -> DbResult<T> {
        self.values.get(index).and_then(T::from_value).ok_or_else(|| wrong_type(index))
    }

    pub fn text(&self, index: usize) -> DbResult<&str> {
        match self.values.get(index) {
            Some(Value::Text(text)) => Ok(text),
            _ => Err(wrong_type(index)),
        }
    }

    /// `None` for a null, and for a column that the row lacks.
    pub fn named<T: FromValue>(&self, name: &str) -> DbResult<Option<T>> {
        self.names.iter().position(|it| it == name).map_or(Ok(None), |index| self.get(index))
    }
}

fn wrong_type(index: usize) -> Fault {
    Fault::Record(format!("column {index} holds a value of the wrong type"))
}

pub trait FromValue: Sized {
    fn from_value(value: &Value) -> Option<Self>;
}

impl FromValue for i64 {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Number(number) = value { Some(*number) } else { None }
    }
}

impl FromValue for String {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Text(text) = value { Some(text.clone()) } else { None }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// The first column of each row.
pub fn column<T: FromValue>(rows: Vec<Row>) -> DbResult<Vec<T>> {
    rows.iter().map(|row| row.get(0)).collect()
}
