//! Alert rules, and each alert from its occasion until it is too old to be answered.

use headway_model::alert::{Choice, Occasion, Pace, Rule};
use headway_model::channel::Chat;
use headway_model::session::Session;
use headway_model::wire::{Error, json};
use headway_model::{DAY, Millis};
use serde::{Deserialize, Serialize};

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::records;
use crate::engine::statement::{Argument, Statement, arguments};
use crate::{CheckedAddress, Store, Tx};

const KEPT_FOR: Millis = 30 * DAY;
const DUE_AT_ONCE: i64 = 1000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeptRule {
    pub rule: Rule,
    pub pace: Pace,
    /// The sign-in of the browser that gets its pushes.
    pub sign_in: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub id: String,
    pub rule_id: String,
    /// A summary and a test have none.
    pub subject: Option<AlertSubject>,
    pub stage: AlertStage,
    /// When it is next to be looked at.
    pub due_at: Option<Millis>,
    /// Its occasion has passed.
    pub is_over: bool,
    /// While its message offers answers: those, and the text above them.
    pub offer: Option<(Vec<Choice>, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AlertSubject {
    #[serde(deserialize_with = "CheckedAddress::from_record")]
    pub address: CheckedAddress,
    /// Tells the session from a later one with its key.
    pub session_id: String,
    pub occasion: Occasion,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AlertStage {
    Waiting,
    /// In the outbox, or part of a summary.
    Posted,
    /// With its place, if that is a chat.
    Delivered(Option<(Chat, String)>),
    Failed(String),
}

impl AlertSubject {
    pub fn new(session: &Session, occasion: Occasion) -> Self {
        let (address, session_id) = (CheckedAddress::of(session), session.session_id.clone());
        Self { address, session_id, occasion }
    }

    fn key(&self) -> String {
        format!("{} {}", self.session_id, self.occasion.key())
    }
}

impl Store {
    pub async fn alert_rules(&self) -> Result<Vec<KeptRule>, Error> {
        self.records(all_rules()).await
    }

    pub async fn alert_rule(&self, id: &str) -> Result<Option<KeptRule>, Error> {
        self.record(rule_by_id(id)).await
    }

    pub async fn alert(&self, id: &str) -> Result<Option<Alert>, Error> {
        self.record(alerts_where("alert_id = $1", id)).await
    }

    pub async fn alert_in_message(&self, chat: &Chat, id: &str) -> Result<Option<Alert>, Error> {
        self.record(alerts_where("message = $1", &message_key(chat, id))).await
    }

    pub async fn next_alert_time(&self) -> Result<Option<Millis>, Error> {
        let sql = "SELECT due_at FROM alerts WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1";
        Ok(self.column(Statement::new(sql, [])).await?.pop())
    }
}

impl Tx {
    /// Those that can be read, since one that cannot must not keep sessions from changing.
    pub async fn alert_rules(&mut self) -> DbResult<Vec<KeptRule>> {
        Ok(self.rows(all_rules()).await?.iter().flat_map(records::decode).collect())
    }

    pub async fn alert_rule(&mut self, id: &str) -> DbResult<Option<KeptRule>> {
        Ok(self.rows(rule_by_id(id)).await?.iter().flat_map(records::decode).next())
    }

    pub fn save_alert_rule(&mut self, kept: &KeptRule) {
        self.change_under(
            Lock::Alerts,
            "INSERT INTO alert_rules (rule_id, created_at, record) VALUES ($1, $2, $3)
             ON CONFLICT (rule_id) DO UPDATE SET record = $3",
            arguments![&kept.rule.id, kept.rule.created_at, json::encode(kept)],
        );
    }

    /// Whether there was one.
    pub async fn delete_alert_rule(&mut self, id: &str) -> DbResult<bool> {
        let was_there = !self.rows(rule_by_id(id)).await?.is_empty();
        self.change_under(
            Lock::Alerts,
            "DELETE FROM alert_rules WHERE rule_id = $1",
            arguments![id],
        );
        Ok(was_there)
    }

    pub async fn alert(&mut self, id: &str) -> DbResult<Option<Alert>> {
        Ok(self.readable_alerts(alerts_where("alert_id = $1", id)).await?.pop())
    }

    pub async fn alerts_about(&mut self, subject: &AlertSubject) -> DbResult<Vec<Alert>> {
        self.readable_alerts(alerts_where("occasion = $1", &subject.key())).await
    }

    /// They are no longer due until they are saved again. Also forgets those that are too old.
    pub async fn take_due_alerts(&mut self) -> DbResult<Vec<Alert>> {
        self.change_under(
            Lock::Alerts,
            "DELETE FROM alerts WHERE created_at < $1",
            arguments![self.now - KEPT_FOR],
        );
        let due = "FROM alerts WHERE due_at <= $1 ORDER BY due_at, alert_id LIMIT $2";
        let (now, limit) = (self.now, DUE_AT_ONCE);
        let select = Statement::new(format!("SELECT record {due}"), arguments![now, limit]);
        let alerts = self.readable_alerts(select.under([Lock::Alerts])).await?;
        self.push(
            Statement::new(
                format!(
                    "UPDATE alerts SET due_at = NULL WHERE alert_id IN (SELECT alert_id {due})"
                ),
                arguments![now, limit],
            )
            .under([Lock::Alerts]),
        );
        Ok(alerts.into_iter().map(|alert| Alert { due_at: None, ..alert }).collect())
    }

    pub fn save_alert(&mut self, alert: &Alert) {
        let message = match &alert.stage {
            AlertStage::Delivered(Some((chat, id))) => Some(message_key(chat, id)),
            _ => None,
        };
        self.change_under(Lock::Alerts,
            "INSERT INTO alerts (alert_id, rule_id, occasion, message, due_at, created_at, record) VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (alert_id) DO UPDATE SET message = $4, due_at = $5, record = $7",
            [
                alert.id.as_str().into(),
                alert.rule_id.as_str().into(),
                Argument::Text(alert.subject.as_ref().map(AlertSubject::key)),
                Argument::Text(message),
                Argument::Number(alert.due_at),
                self.now.into(),
                json::encode(alert).into(),
            ],
        );
    }

    pub fn delete_alert(&mut self, id: &str) {
        self.change_under(Lock::Alerts, "DELETE FROM alerts WHERE alert_id = $1", arguments![id]);
    }

    async fn readable_alerts(&mut self, query: Statement) -> DbResult<Vec<Alert>> {
        Ok(self.rows(query).await?.iter().flat_map(records::decode).collect())
    }
}

fn all_rules() -> Statement {
    Statement::new("SELECT record FROM alert_rules ORDER BY created_at, rule_id", [])
        .sharing(Lock::Alerts)
}

fn rule_by_id(id: &str) -> Statement {
    Statement::new("SELECT record FROM alert_rules WHERE rule_id = $1", arguments![id])
        .sharing(Lock::Alerts)
}

fn alerts_where(test: &str, value: &str) -> Statement {
    Statement::new(format!("SELECT record FROM alerts WHERE {test}"), arguments![value])
        .sharing(Lock::Alerts)
}

fn message_key(chat: &Chat, id: &str) -> String {
    format!("{} {id}", chat.queue())
}
