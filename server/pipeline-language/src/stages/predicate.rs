//! The expression of `where`, which converts types as JavaScript's operators do.

use std::cmp::Ordering;

use crate::Json;
use crate::values::conversions::{number_in, text_order};

/// The longer ones first.
const OPERATORS: [&str; 7] = ["==", "=", "!=", "<=", ">=", "<", ">"];

pub struct Predicate {
    path: String,
    operator: &'static str,
    value: Json,
}

impl Predicate {
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_path = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
        let (path, rest) = text.split_at(text.find(|c| !is_path(c)).unwrap_or(text.len()));
        let operand =
            |it| Some((it, rest.trim_start().strip_prefix(it).filter(|rest| !rest.is_empty())?));
        let found = OPERATORS.into_iter().find_map(operand).filter(|_| !path.is_empty());
        let (operator, written) =
            found.ok_or(format!("{text:?} is no expression like field=value or minutes>=30"))?;
        let written = written.trim_start();
        let value = match Json::parse(written) {
            Some(exact @ Json::Number(_)) => exact,
            Some(word @ (Json::Bool(_) | Json::Null)) if written == written.trim() => word,
            _ if !written.is_empty() && number_in(written).is_finite() => {
                Json::of(&number_in(written))
            }
            _ => Json::Text(written.to_owned()),
        };
        Ok(Self { path: path.to_owned(), operator, value })
    }

    pub fn holds(&self, item: &Json) -> bool {
        let (outer, name) = self.path.rsplit_once('.').unwrap_or(("", &self.path));
        let outer = item.at(outer);
        let left = match &*outer {
            Json::Array(_) | Json::Object(_) => &*outer.property(name),
            _ => &Json::Missing,
        };
        let order = match (left, &self.value) {
            (Json::Number(_), Json::Number(_)) => left.order(&self.value),
            (Json::Text(_) | Json::Array(_) | Json::Object(_), Json::Text(right)) => {
                Some(text_order(&left.to_loose_text(), right))
            }
            _ => left.to_number().partial_cmp(&self.value.to_number()),
        };
        let is_equal = match (left.is_nothing(), self.value.is_nothing()) {
            (false, false) => order.is_some_and(Ordering::is_eq),
            (left, right) => left == right,
        };
        match self.operator {
            "==" | "=" => is_equal,
            "!=" => !is_equal,
            "<" => order.is_some_and(Ordering::is_lt),
            "<=" => order.is_some_and(Ordering::is_le),
            ">" => order.is_some_and(Ordering::is_gt),
            _ => order.is_some_and(Ordering::is_ge),
        }
    }
}
