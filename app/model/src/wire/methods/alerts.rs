//! Alert rules.

use super::{params, results};
use crate::Millis;
use crate::alert::{AlertChannel, AlertKind, Rule};

params! {
    AddAlert {
        channel: AlertChannel, to: String;
        on: Vec<AlertKind>, sessions: Vec<String>, delay_ms: Millis, min_run_ms: Millis, text: bool,
        can_answer: bool
    }
    ListAlerts {}
    RemoveAlert { id: String }
    TestAlert { id: String }
}

results! {
    AddedAlert { alert: Rule }
    /// `channels` are those that the config has what they need for.
    AlertList { alerts: Vec<Rule>, channels: Vec<AlertChannel>, vapid_public_key: String }
    RemovedAlert { removed: bool }
    /// `error` says why the test alert did not arrive.
    TestedAlert { ok: bool; error: String }
}

impl AddAlert {
    pub fn new(channel: AlertChannel, to: String) -> Self {
        Self {
            channel,
            to,
            on: None,
            sessions: None,
            delay_ms: None,
            min_run_ms: None,
            text: None,
            can_answer: None,
        }
    }
}

impl From<Rule> for AddAlert {
    fn from(rule: Rule) -> Self {
        Self {
            channel: rule.channel,
            to: rule.to,
            on: Some(rule.on),
            sessions: rule.sessions.map(|patterns| patterns.as_slice().to_vec()),
            delay_ms: Some(rule.delay_ms),
            min_run_ms: Some(rule.min_run_ms),
            text: Some(rule.text),
            can_answer: Some(rule.can_answer),
        }
    }
}
