mod database;
mod gateway;
mod llm;
mod peer;
mod time;

pub use database::*;
pub use gateway::*;
pub use llm::*;
pub use peer::*;
use serde_json::{Value, json};
pub use time::*;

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

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// Looks until there is something to see.
pub async fn eventually<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(seen) = look().await {
            return seen;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("it never happens");
}

/// The value at `field` in each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
