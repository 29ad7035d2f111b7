//! How statements reach either database: connections, transactions and the one writer.

pub mod database;
pub mod job;
pub mod metrics;
pub mod records;
pub mod relay;
pub mod statement;
mod transfer;
pub mod tx;
pub mod writer;
