//! How statements reach either database: connections, transactions and the one writer.

mod committer;
pub mod database;
pub mod fault;
pub mod job;
pub mod locks;
pub mod metrics;
mod migrations;
pub mod postgres;
pub mod readers;
pub mod records;
pub mod relay;
pub mod row;
mod shared_batch;
pub mod sqlite;
pub mod statement;
mod transfer;
pub mod tx;
pub mod writer;
