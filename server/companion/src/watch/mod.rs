//! Reads what a client leaves around it: processes, files, a daemon and a repository.

pub mod daemon;
pub mod processes;
pub mod repository;
pub mod todos;
pub mod transcript;
