//! The queries, one file for each kind of record.

pub mod alerts;
pub mod channel_notes;
pub mod closed_requests;
pub mod conversations;
pub mod dashboards;
pub mod drafts;
pub mod examination;
pub mod flows;
pub mod gateways;
pub mod job_results;
pub mod milestones;
pub mod outbox;
pub mod pairings;
pub mod pipelines;
pub mod revisions;
pub mod schedules;
mod search;
mod session_index;
pub mod sessions;
pub mod sign_ins;
pub mod tokens;
