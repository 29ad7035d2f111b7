//! A job as a person reads it.

use crate::channel::{Chat, Destination};
use crate::schedule::{
    AlertSettings, Arrival, Completion, FailureAlert, Job, JobRun, RunStatus, Schedule,
};
use crate::session::ProgressState;
use crate::{DAY, HOUR, MINUTE, Millis, SECOND};

const UNITS: [(Millis, &str, &str); 4] =
    [(DAY, "d", "day"), (HOUR, "h", "hour"), (MINUTE, "m", "minute"), (SECOND, "s", "second")];
const DAYS: [&str; 7] =
    ["Sundays", "Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays"];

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

/// Where its failures are told, and when. `global` is the route of the configuration.
pub fn alert_words(job: &Job, global: &AlertSettings) -> String {
    let place = match job.alert_routes(global).first() {
        None if job.failure_alert == Some(FailureAlert::Switch(false)) => return "Off".to_owned(),
        None => return "None, since no chat or webhook is named".to_owned(),
        Some(Destination::Chat(Chat { channel, id, thread: None })) => format!("{channel} {id}"),
        Some(Destination::Chat(Chat { channel, id, thread: Some(thread) })) => {
            format!("{channel} {id}:topic:{thread}")
        }
        Some(by_url) => format!("webhook {}", by_url.queue()),
    };
    match job.errors_before_alert(global) {
        1 => format!("{place}, at the first failure"),
        count => format!("{place}, after {count} failures in a row"),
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

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::viewer::job_form::tests::job;

    fn run(status: &str, completion: &str, delivery: Option<&str>) -> JobRun {
        from_value(json!({
            "jobId": "j", "runId": "r", "ts": 0, "runAtMs": 0, "durationMs": 0,
            "status": status, "completionStatus": completion, "deliveryStatus": delivery,
        }))
        .expect("a run")
    }

    #[test]
    fn alerts_are_said_to_go_where_they_will() {
        let words = |alert, global| {
            let job = Job {
                delivery: None,
                failure_alert: from_value(alert).expect("an alert"),
                ..job()
            };
            alert_words(&job, &from_value(global).expect("settings"))
        };
        let global = json!({ "channel": "telegram", "to": "42", "after": 3 });
        assert_eq!(words(json!(null), json!({})), "None, since no chat or webhook is named");
        assert_eq!(words(json!(null), global.clone()), "telegram 42, after 3 failures in a row");
        assert_eq!(
            words(json!({ "to": "7", "after": 1 }), global.clone()),
            "telegram 7, at the first failure"
        );
        assert_eq!(words(json!(false), global), "Off");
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
