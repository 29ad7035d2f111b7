//! A job as a person types it.

use std::num::NonZeroU32;

use super::job_words::typed_duration;
use crate::channel::Channel;
use crate::schedule::{
    AlertSettings, Delivery, DeliveryMode, FailureAlert, Job, Payload, Schedule, Work,
};
use crate::time::parse_duration;
use crate::wire::json;
use crate::wire::methods::JobFields;
use crate::{Millis, SECOND};

/// Each choice keeps its own text, so trying another one loses nothing.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct JobForm {
    pub name: String,
    /// `every`, `cron` or `at`.
    pub when: String,
    pub every: String,
    pub cron: String,
    pub zone: String,
    pub at: String,
    /// `command`, `message` or `pipeline`.
    pub what: String,
    pub command: String,
    pub message: String,
    pub file: String,
    /// A JSON object, or blank.
    pub args: String,
    pub folder: String,
    pub time_limit: String,
    pub delivery: PlaceForm,
    pub alert: PlaceForm,
    pub alert_after: String,
}

/// Where results or alerts go.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PlaceForm {
    /// `none`, `webhook`, the name of a channel, or for alerts `off`.
    pub kind: String,
    pub chat: String,
    pub webhook: String,
}

impl PlaceForm {
    fn new(place: AlertSettings) -> Self {
        let (mut form, to) = (Self::default(), place.to.unwrap_or_default());
        match (place.mode, place.channel) {
            (Some(DeliveryMode::Webhook), _) => (form.kind, form.webhook) = ("webhook".into(), to),
            (Some(DeliveryMode::Announce) | None, Some(channel)) => {
                (form.kind, form.chat) = (channel.as_str().into(), to);
            }
            _ => form.kind = "none".into(),
        }
        form
    }

    fn place(&self) -> AlertSettings {
        let channel = self.kind.parse::<Channel>().ok();
        let (mode, to) = match channel {
            Some(_) => (Some(DeliveryMode::Announce), filled(&self.chat)),
            None if self.kind == "webhook" => (Some(DeliveryMode::Webhook), filled(&self.webhook)),
            None => (None, None),
        };
        AlertSettings { mode, channel, to, ..AlertSettings::default() }
    }
}

impl JobForm {
    pub fn new(job: Option<&Job>) -> Self {
        let mut form = Self {
            when: "every".into(),
            what: "command".into(),
            delivery: PlaceForm::new(AlertSettings::default()),
            alert: PlaceForm::new(AlertSettings::default()),
            ..Self::default()
        };
        let Some(job) = job.cloned() else { return form };
        form.name = job.name;
        match job.schedule {
            Schedule::Every { every_ms } => form.every = typed_duration(every_ms),
            Schedule::Cron { expr, tz } => {
                (form.when, form.cron, form.zone) = ("cron".into(), expr, tz.unwrap_or_default());
            }
            Schedule::At { at } => (form.when, form.at) = ("at".into(), at),
        }
        match job.payload.work {
            Work::Command { command } => form.command = command,
            Work::AgentTurn { message } => (form.what, form.message) = ("message".into(), message),
            Work::Pipeline { file, args } => {
                (form.what, form.file) = ("pipeline".into(), file);
                form.args = if args.is_empty() { String::new() } else { json::encode(&args) };
            }
        }
        form.folder = job.payload.cwd.unwrap_or_default();
        if let Some(seconds) = job.payload.timeout_seconds {
            form.time_limit = typed_duration(Millis::from(seconds) * SECOND);
        }
        if let Some(delivery) = job.delivery {
            form.delivery = PlaceForm::new(delivery.place());
        }
        match job.failure_alert {
            Some(FailureAlert::Switch(false)) => form.alert.kind = "off".into(),
            Some(FailureAlert::Settings(own)) => {
                form.alert_after = own.after.map(|count| count.to_string()).unwrap_or_default();
                form.alert = PlaceForm::new(own);
            }
            _ => {}
        }
        form
    }

    /// What differs from the form as it was `opened`. What no field shows is kept from `job`.
    pub fn changes(&self, opened: &Self, job: Option<&Job>) -> Result<JobFields, &'static str> {
        let name = filled(&self.name).ok_or("Give the job a name.")?;
        let (schedule, payload) = (self.schedule()?, self.payload()?);
        let is_new = job.is_none();
        Ok(JobFields {
            name: Some(name).filter(|it| is_new || *it != opened.name),
            schedule: Some(schedule).filter(|it| is_new || opened.schedule().as_ref() != Ok(it)),
            payload: Some(payload).filter(|it| is_new || opened.payload().as_ref() != Ok(it)),
            delivery: Some(self.route(job)).filter(|it| *it != opened.route(job)),
            failure_alert: Some(self.failure_alert(opened, job)?)
                .filter(|it| opened.failure_alert(opened, job).as_ref() != Ok(it)),
            ..JobFields::default()
        })
    }

    fn schedule(&self) -> Result<Schedule, &'static str> {
        Ok(match self.when.as_str() {
            "cron" => Schedule::Cron { expr: self.cron.trim().into(), tz: filled(&self.zone) },
            "at" => Schedule::At { at: filled(&self.at).ok_or("Choose a date and a time.")? },
            _ => Schedule::Every {
                every_ms: parse_duration(&self.every)
                    .map_err(|_| "Write the interval like 30s, 15m, 6h or 1d.")?,
            },
        })
    }

    fn payload(&self) -> Result<Payload, &'static str> {
        let work = match self.what.as_str() {
            "message" => Work::AgentTurn { message: self.message.clone() },
            "pipeline" => Work::Pipeline {
                file: self.file.trim().into(),
                args: serde_json::from_str(filled(&self.args).as_deref().unwrap_or("{}"))
                    .map_err(|_| r#"Write the arguments as a JSON object, like {"days": 7}."#)?,
            },
            _ => Work::Command { command: self.command.clone() },
        };
        let seconds = |text: String| {
            let limit = parse_duration(&text).ok().filter(|limit| limit % SECOND == 0);
            limit
                .and_then(|limit| u32::try_from(limit / SECOND).ok())
                .ok_or("Write the time limit like 30s, 15m or 2h.")
        };
        let timeout_seconds = filled(&self.time_limit).map(seconds).transpose()?;
        Ok(Payload { work, timeout_seconds, cwd: filled(&self.folder) })
    }

    fn route(&self, job: Option<&Job>) -> Delivery {
        let AlertSettings { mode, channel, to, .. } = self.delivery.place();
        let failure_destination =
            job.and_then(|job| job.delivery.as_ref()?.failure_destination.clone());
        Delivery { mode: mode.unwrap_or(DeliveryMode::None), channel, to, failure_destination }
    }

    fn failure_alert(
        &self,
        opened: &Self,
        job: Option<&Job>,
    ) -> Result<FailureAlert, &'static str> {
        if self.alert.kind == "off" {
            return Ok(FailureAlert::Switch(false));
        }
        let after = filled(&self.alert_after).map(|text| text.parse::<NonZeroU32>()).transpose();
        let after = after.map_err(|_| "Write the failures before an alert as a number from 1.")?;
        let own = match job.and_then(|job| job.failure_alert.clone()) {
            Some(FailureAlert::Settings(own)) => own,
            _ => AlertSettings::default(),
        };
        // A job may name half a place, which the configuration completes and no field shows.
        let place = match self.alert.place() {
            place if place == opened.alert.place() => own,
            place => AlertSettings { cooldown_ms: own.cooldown_ms, ..place },
        };
        Ok(FailureAlert::Settings(AlertSettings { after: after.map(u32::from), ..place }))
    }
}

fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    pub fn job() -> Job {
        from_value(json!({
            "id": "j", "name": "Report", "enabled": true, "createdAtMs": 0, "updatedAtMs": 0,
            "sessionTarget": "main", "state": { "lastRunStatus": "ok" },
            "schedule": { "kind": "every", "everyMs": 90_500 },
            "payload": { "kind": "pipeline", "file": "/r", "args": { "a": 1 }, "timeoutSeconds": 90 },
            "delivery": {
                "mode": "announce", "channel": "slack", "to": "C1", "failureDestination": { "to": "C2" }
            },
        }))
        .expect("a job")
    }

    fn sent(job: Option<&Job>, edit: fn(&mut JobForm)) -> Result<Value, &'static str> {
        let opened = JobForm::new(job);
        let mut form = opened.clone();
        edit(&mut form);
        form.changes(&opened, job).map(|fields| json!(fields))
    }

    #[test]
    fn a_new_job_is_sent_whole() {
        let fields = sent(None, |form| {
            (form.name, form.every, form.command) = (" A ".into(), "2s".into(), "true".into());
        });
        let whole = json!({
            "name": "A", "schedule": { "kind": "every", "everyMs": 2000 },
            "payload": { "kind": "command", "command": "true" },
        });
        assert_eq!(fields, Ok(whole));
    }

    #[test]
    fn an_edit_sends_what_changed_and_keeps_what_is_not_shown() {
        let check = |edit: fn(&mut JobForm), patch: Value| {
            assert_eq!(sent(Some(&job()), edit), Ok(patch));
        };
        check(|_| (), json!({}));
        check(|form| form.name = "B".into(), json!({ "name": "B" }));
        check(
            |form| form.time_limit.clear(),
            json!({ "payload": { "kind": "pipeline", "file": "/r", "args": { "a": 1 } } }),
        );
        check(
            |form| form.args = " ".into(),
            json!({ "payload": { "kind": "pipeline", "file": "/r", "timeoutSeconds": 90 } }),
        );
        check(
            |form| form.delivery.kind = "none".into(),
            json!({ "delivery": { "mode": "none", "failureDestination": { "to": "C2" } } }),
        );
    }

    #[test]
    fn a_bad_duration_or_argument_is_refused() {
        assert!(sent(Some(&job()), |form| form.args = "days=7".into()).is_err());
        assert!(sent(Some(&job()), |form| form.every = "often".into()).is_err());
        assert!(sent(Some(&job()), |form| form.time_limit = "1500ms".into()).is_err());
    }

    #[test]
    fn an_alert_is_sent_only_when_changed_and_keeps_what_is_not_shown() {
        let own = from_value(json!({ "to": "C3", "cooldownMs": 5 })).expect("an alert");
        let job = Job { failure_alert: Some(own), ..job() };
        let check = |edit: fn(&mut JobForm), alert: Value| {
            assert_eq!(sent(Some(&job), edit).expect("a patch")["failureAlert"], alert);
        };
        check(|form| form.alert.chat = "unused".into(), Value::Null);
        check(|form| form.alert.kind = "off".into(), json!(false));
        check(
            |form| form.alert_after = " 1".into(),
            json!({ "to": "C3", "after": 1, "cooldownMs": 5 }),
        );
        check(
            |form| (form.alert.kind, form.alert.chat) = ("telegram".into(), "42".into()),
            json!({ "mode": "announce", "channel": "telegram", "to": "42", "cooldownMs": 5 }),
        );
        assert!(sent(Some(&job), |form| form.alert_after = "0".into()).is_err());

        let silenced = Job { failure_alert: Some(FailureAlert::Switch(false)), ..job };
        let patch = sent(Some(&silenced), |form| form.alert.kind = "none".into());
        assert_eq!(patch, Ok(json!({ "failureAlert": {} })));
    }
}
