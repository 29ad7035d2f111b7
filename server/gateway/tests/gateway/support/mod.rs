mod database;
mod gateway;
mod model;
mod peer;

pub use database::*;
pub use gateway::*;
pub use model::*;
pub use peer::*;
use serde_json::{Value, json};

pub const KEY: &str = "agent:main:job";

pub fn plan(statuses: &[&str]) -> Value {
    statuses
        .iter()
        .enumerate()
        .map(|(index, status)| json!({ "step": format!("step {index}"), "status": status }))
        .collect()
}

pub fn note(text: &str) -> Value {
    json!({ "sessionKey": KEY, "markdown": text })
}

/// The value at `field` in each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
