//! Counters, and their Prometheus text.

use headway_store::Counter;

#[derive(Default)]
pub struct Counters {
    pub connections_opened: Counter,
    pub connections_closed: Counter,
    pub requests: Counter,
    pub refusals: Counter,
    pub card_writes: Counter,
    pub bad_tokens: Counter,
    pub slow_readers: Counter,
}

/// One metric; by Prometheus convention a name ending in `_total` is a counter.
pub fn sample(name: &str, help: &str, value: u64) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    format!("# HELP headway_{name} {help}\n# TYPE headway_{name} {kind}\nheadway_{name} {value}\n")
}
