//! A job as a person types it and reads it.

use crate::channel::Channel;
use crate::schedule::{
    Arrival, Completion, Delivery, DeliveryMode, Job, JobRun, Payload, RunStatus, Schedule, Work,
};
use crate::session::ProgressState;
use crate::time::parse_duration;
use crate::wire::json;
use crate::wire::methods::JobFields;
use crate::{DAY, HOUR, MINUTE, Millis, SECOND};

const UNITS: [(Millis, &str, &str); 4] =
    [(DAY, "d", "day"), (HOUR, "h", "hour"), (MINUTE, "m", "minute"), (SECOND, "s", "second")];
const DAYS: [&str; 7] =
    ["Sundays", "Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays"];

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
    /// `none`, `webhook`, or the name of a channel.
    pub delivery: String,
    pub chat: String,
    pub webhook: String,
}

impl JobForm {
    pub fn new(job: Option<&Job>) -> Self {
        let mut form = Self {
            when: "every".into(),
            what: "command".into(),
            delivery: "none".into(),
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
        match job.delivery.map(|it| (it.mode, it.channel, it.to.unwrap_or_default())) {
            Some((DeliveryMode::Webhook, _, url)) => {
                (form.delivery, form.webhook) = ("webhook".into(), url);
            }
            Some((DeliveryMode::Announce, Some(channel), chat)) => {
                (form.delivery, form.chat) = (channel.as_str().into(), chat);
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
        let channel = self.delivery.parse::<Channel>().ok();
        let (mode, to) = match channel {
            Some(_) => (DeliveryMode::Announce, filled(&self.chat)),
            None if self.delivery == "webhook" => (DeliveryMode::Webhook, filled(&self.webhook)),
            None => (DeliveryMode::None, None),
        };
        let failure_destination =
            job.and_then(|job| job.delivery.as_ref()?.failure_destination.clone());
        Delivery { mode, channel, to, failure_destination }
    }
}

/// How a run ended. The gateway logs `ok` also at a gate and after a failed delivery.
pub fn outcome(run: &JobRun) -> (ProgressState, &'static str) {
    match (run.status, run.completion_status) {
        (RunStatus::Skipped, _) => (ProgressState::Idle, "Skipped"),
        (RunStatus::Error, _) => (ProgressState::Failed, "Failed"),
        (_, Completion::Failed) => (ProgressState::Failed, "Not delivered"),
        (_, Completion::Succeeded) => (ProgressState::Done, "Done"),
        _ if run.delivery_status == Some(Arrival::Pending) => {
            (ProgressState::Working, "Delivering")
        }
        _ => (ProgressState::NeedsYou, "Needs you"),
    }
}

/// The newest run that started. Slots are skipped while one waits at a gate, and must not hide it.
pub fn last_started(runs: &[JobRun]) -> Option<&JobRun> {
    runs.iter().find(|run| run.status != RunStatus::Skipped)
}

/// `runs` are newest first. Without them, no job is known to be done.
pub fn standing(job: &Job, runs: &[JobRun]) -> (ProgressState, &'static str) {
    match (last_started(runs).map(outcome), job.state.last_run_status) {
        _ if job.state.running.is_some() => (ProgressState::Working, "Working"),
        (Some(gate @ (ProgressState::NeedsYou, _)), _) => gate,
        _ if job.state.auto_disabled.is_some() => (ProgressState::Failed, "Paused by failures"),
        (Some(failed @ (ProgressState::Failed, _)), _) if job.is_one_shot() => failed,
        _ if !job.enabled && job.is_one_shot() => (ProgressState::Paused, "Not scheduled"),
        _ if !job.enabled => (ProgressState::Paused, "Paused"),
        (Some((ProgressState::Done, _)), _) if job.state.last_delivery_error.is_some() => {
            (ProgressState::Failed, "Not delivered")
        }
        (Some(last), _) => last,
        (None, Some(RunStatus::Error)) => (ProgressState::Failed, "Failed"),
        (None, Some(RunStatus::Skipped)) => (ProgressState::Idle, "Skipped"),
        (None, _) => (ProgressState::Idle, "Scheduled"),
    }
}

/// `None` for a cron expression that words would not make clearer.
pub fn schedule_words(schedule: &Schedule) -> Option<String> {
    match schedule {
        Schedule::Every { every_ms } => interval_words(*every_ms),
        Schedule::Cron { expr, .. } => cron_words(expr),
        Schedule::At { .. } => Some("Once".to_owned()),
    }
}

/// Exact, so that it reads back as the same duration.
pub fn typed_duration(span: Millis) -> String {
    match UNITS.iter().find(|(unit, ..)| span % unit == 0) {
        Some((unit, suffix, _)) => format!("{}{suffix}", span / unit),
        None => format!("{span}ms"),
    }
}

fn interval_words(span: Millis) -> Option<String> {
    let (unit, _, word) = UNITS.iter().find(|(unit, ..)| span % unit == 0)?;
    Some(match span / unit {
        1 => format!("Every {word}"),
        count => format!("Every {count} {word}s"),
    })
}

fn cron_words(expr: &str) -> Option<String> {
    let fields = Vec::from_iter(expr.split_whitespace());
    let [minute, hour, "*", "*", weekday] = fields[..] else { return None };
    let number = |field: &str| field.parse::<u8>().ok();
    if (hour, weekday) == ("*", "*") {
        let step = match minute {
            "*" => 1,
            "0" => 60,
            // Any other step starts afresh each hour, so its gaps are uneven.
            _ => number(minute.strip_prefix("*/")?).filter(|step| *step > 0 && 60 % step == 0)?,
        };
        return interval_words(Millis::from(step) * MINUTE);
    }
    let days = match weekday {
        "*" => "Daily",
        "1-5" => "Weekdays",
        _ => DAYS[usize::from(number(weekday)? % 7)],
    };
    Some(format!("{days} at {:02}:{:02}", number(hour)?, number(minute)?))
}

fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn job() -> Job {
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

    fn run(status: &str, completion: &str, delivery: Option<&str>) -> JobRun {
        from_value(json!({
            "jobId": "j", "runId": "r", "ts": 0, "runAtMs": 0, "durationMs": 0,
            "status": status, "completionStatus": completion, "deliveryStatus": delivery,
        }))
        .expect("a run")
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
            |form| form.delivery = "none".into(),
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
    fn only_a_complete_run_is_done() {
        let skipped = run("skipped", "unknown", None);
        for (runs, word) in [
            (vec![], "Scheduled"),
            (vec![run("ok", "succeeded", Some("delivered"))], "Done"),
            (vec![run("ok", "failed", Some("not-delivered"))], "Not delivered"),
            (vec![run("ok", "unknown", Some("pending"))], "Delivering"),
            (vec![skipped, run("ok", "unknown", None)], "Needs you"),
            (vec![run("error", "failed", None)], "Failed"),
        ] {
            assert_eq!(standing(&job(), &runs).1, word);
        }
        let mut cut_off = job();
        cut_off.state.last_delivery_error = Some("the topic is gone".to_owned());
        assert_eq!(standing(&cut_off, &[run("ok", "succeeded", None)]).1, "Not delivered");
    }

    #[test]
    fn only_simple_expressions_become_words() {
        for (expr, words) in [
            ("0 2 * * *", Some("Daily at 02:00")),
            ("30 7 * * 1-5", Some("Weekdays at 07:30")),
            ("0 5 * * 7", Some("Sundays at 05:00")),
            ("*/15 * * * *", Some("Every 15 minutes")),
            ("0 * * * *", Some("Every hour")),
            ("*/7 * * * *", None),
            ("0 2 1 * *", None),
            ("0 0 2 * * *", None),
        ] {
            assert_eq!(cron_words(expr).as_deref(), words, "{expr}");
        }
    }
}
