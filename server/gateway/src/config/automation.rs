//! The config of pipelines and schedules.

use headway_model::Millis;
use headway_model::channel::Channel;
use headway_model::schedule::{AlertSettings, DeliveryMode};
use serde::Deserialize;

use super::values;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Pipelines {
    pub max_stdout_bytes: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Cron {
    pub skip_missed_jobs: bool,
    pub webhook_allow_hosts: Vec<String>,
    failure_alert: FailureAlert,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct FailureAlert {
    mode: Option<DeliveryMode>,
    channel: Option<Channel>,
    to: Option<String>,
    after: Option<u32>,
    #[serde(deserialize_with = "values::optional_duration")]
    cooldown: Option<Millis>,
}

impl Cron {
    pub fn failure_alert(&self) -> AlertSettings {
        let FailureAlert { mode, channel, ref to, after, cooldown } = self.failure_alert;
        AlertSettings { mode, channel, to: to.clone(), after, cooldown_ms: cooldown }
    }
}

impl Default for Pipelines {
    fn default() -> Self {
        Self { max_stdout_bytes: 512_000 }
    }
}
