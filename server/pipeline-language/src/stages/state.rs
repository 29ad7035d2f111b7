//! The stages that keep a value from one run to the next.

use super::Order;
use super::options::{Fault, Options};

const MAX_KEY_BYTES: usize = 255;

pub struct StateKey {
    pub written: String,
    /// Lobster makes a file's name of it, so keys that differ only in case or punctuation are one.
    pub stored: String,
}

pub(super) fn get(options: &Options) -> Result<Order, Fault> {
    key(options.first_word("a key")?).map(Order::GetState)
}

pub(super) fn set(options: &Options) -> Result<Order, Fault> {
    key(options.first_word("a key")?).map(Order::SetState)
}

pub(super) fn diff(options: &Options) -> Result<Order, Fault> {
    key(options.text("key")?.map_or_else(|| options.first_word("--key"), Ok)?).map(Order::DiffLast)
}

fn key(written: String) -> Result<StateKey, Fault> {
    let lower = written.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c));
    let stored = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    if !(1..=MAX_KEY_BYTES).contains(&stored.len()) {
        return Err(format!("a key needs 1 to {MAX_KEY_BYTES} letters, digits, . and -").into());
    }
    Ok(StateKey { written, stored })
}
