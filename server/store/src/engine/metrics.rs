//! What the writer counts and times.

use prometheus::{
    Histogram, IntCounter, Registry, exponential_buckets, register_histogram_with_registry,
    register_int_counter_with_registry,
};

pub struct WriterMetrics {
    pub registry: Registry,
    pub commits: IntCounter,
    pub failures: IntCounter,
    pub commit_seconds: Histogram,
    pub batch_size: Histogram,
}

impl WriterMetrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let counter = |name, help| register_int_counter_with_registry!(name, help, registry);
        let histogram =
            |name, help, buckets| register_histogram_with_registry!(name, help, buckets, registry);
        Ok(Self {
            commits: counter(
                "headway_commits_total",
                "Durable commits, each of one or more writes.",
            )?,
            failures: counter(
                "headway_commit_failures_total",
                "Batches lost to a database error.",
            )?,
            commit_seconds: histogram(
                "headway_commit_duration_seconds",
                "Time from the start of a batch until it is durable.",
                exponential_buckets(0.000_125, 2.0, 16)?,
            )?,
            batch_size: histogram(
                "headway_commit_batch_size",
                "Writes in one commit.",
                exponential_buckets(1.0, 2.0, 7)?,
            )?,
            registry,
        })
    }
}
