//! What the store holds, and which of its records cannot be read.

use futures::TryStreamExt;
use headway_model::board::Board;
use headway_model::card::Revision;
use headway_model::chat::Message;
use headway_model::flow::StepResult;
use headway_model::schedule::{Job, JobRun};
use headway_model::session::Session;
use headway_model::wire::methods::TokenInfo;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::engine::records;
use crate::engine::row::Row;
use crate::engine::statement::Statement;
use crate::{
    Alert, Checkpoint, ClosedRequest, Definition, Draft, KeptRule, KeptState, OutgoingMessage,
    SessionFilter, SignIn, Store,
};

/// Its name, the columns that name a row, and whether a row's record can be read.
type Table = (&'static str, &'static str, fn(&Row) -> bool);

/// Flows and tasks have their audit.
const TABLES: [Table; 19] = [
    ("sessions", "display_key", is_readable::<Session>),
    ("card_revisions", "session_id || ' ' || revision", is_readable::<Revision>),
    ("messages", "session_id || ' ' || seq", is_readable::<Message>),
    ("boards", "session_id", is_readable::<Board>),
    ("job_results", "session_id || ' ' || kind", is_readable::<Value>),
    ("tokens", "name", is_readable::<TokenInfo>),
    ("sign_ins", "sign_in_id", is_readable::<SignIn>),
    ("pairings", "code_hash", is_readable::<TokenInfo>),
    ("closed_requests", "request_id", is_readable::<ClosedRequest>),
    ("alert_rules", "rule_id", is_readable::<KeptRule>),
    ("alerts", "alert_id", is_readable::<Alert>),
    ("drafts", "draft_id", is_readable::<Draft>),
    ("outbox", "letter_id", is_readable::<OutgoingMessage>),
    ("pipeline_runs", "flow_id", is_readable::<Checkpoint>),
    ("pipeline_definitions", "flow_id", is_readable::<Definition>),
    ("pipeline_results", "flow_id || ' ' || position", is_readable::<StepResult>),
    ("pipeline_state", "state_key", is_readable::<KeptState>),
    ("cron_jobs", "job_id", is_readable::<Job>),
    ("cron_runs", "run_id", is_readable::<JobRun>),
];

pub struct Contents {
    pub bytes: i64,
    pub sessions: i64,
    /// The table and the key of each record that cannot be read.
    pub unreadable: Vec<String>,
}

impl Store {
    /// Reads every record.
    pub async fn contents(&self) -> anyhow::Result<Contents> {
        let mut unreadable = Vec::new();
        for (table, key, is_readable) in TABLES {
            let sql = format!("SELECT record, {key} FROM {table}");
            let mut rows = self.readers.stream(Statement::new(sql, []));
            while let Some(row) = rows.try_next().await? {
                if !is_readable(&row) {
                    unreadable.push(format!("{table} {}", row.get::<String>(1)?));
                }
            }
        }
        Ok(Contents {
            bytes: self.column(self.database.size()).await?.pop().unwrap_or(0),
            sessions: self.count_sessions(&SessionFilter::default()).await?,
            unreadable,
        })
    }
}

fn is_readable<T: DeserializeOwned>(row: &Row) -> bool {
    records::decode::<T>(row).is_ok()
}
