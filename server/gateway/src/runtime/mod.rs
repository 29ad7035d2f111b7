//! What a running gateway has in memory: shared state, timers, tasks, turns, processes and metrics.

pub mod deadline_timer;
mod gateway;
pub mod live_turns;
pub mod metrics;
pub mod process;
pub mod process_group;
pub mod running_tasks;
pub mod write_order;

pub use gateway::Gateway;
