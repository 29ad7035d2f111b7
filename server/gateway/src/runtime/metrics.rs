//! What the gateway counts and times while it runs.

use prometheus::{
    HistogramVec, IntCounter, IntGauge, Registry, exponential_buckets,
    register_histogram_vec_with_registry, register_int_counter_with_registry,
    register_int_gauge_with_registry,
};

pub struct Metrics {
    pub registry: Registry,
    pub connections: IntGauge,
    pub requests: IntCounter,
    pub refusals: IntCounter,
    /// By method, and only for those that exist, so that no caller can add a series.
    pub request_seconds: HistogramVec,
    pub card_writes: IntCounter,
    pub bad_tokens: IntCounter,
    pub slow_readers: IntCounter,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let counter = |name, help| register_int_counter_with_registry!(name, help, registry);
        Ok(Self {
            connections: register_int_gauge_with_registry!(
                "headway_connections",
                "Open WebSocket connections.",
                registry
            )?,
            requests: counter("headway_requests_total", "Method calls.")?,
            refusals: counter("headway_refusals_total", "Method calls answered with an error.")?,
            request_seconds: register_histogram_vec_with_registry!(
                "headway_request_duration_seconds",
                "Time from a method call to its answer.",
                &["method"],
                exponential_buckets(0.000_062_5, 2.0, 18)?,
                registry
            )?,
            card_writes: counter("headway_card_writes_total", "Committed card revisions.")?,
            bad_tokens: counter("headway_bad_tokens_total", "Attempts with an unknown token.")?,
            slow_readers: counter(
                "headway_slow_readers_total",
                "Connections closed for falling behind.",
            )?,
            registry,
        })
    }
}
