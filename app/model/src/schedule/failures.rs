//! What follows from a job's failures: back-off, and who is alerted when.

use super::{AlertSettings, Alerted, Delivery, DeliveryMode, FailureAlert, Job};
use crate::channel::{Chat, Destination};
use crate::wire::Error;
use crate::{HOUR, MINUTE, Millis, SECOND};

pub const MAX_CONSECUTIVE_ERRORS: u32 = 10;
/// Parts the cause of a command's failure from the end of its stdout.
pub const BEFORE_OUTPUT: &str = "\nOutput: ";
const BACKOFF: [Millis; 5] = [30 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR];
const USUAL_AFTER: u32 = 2;

/// `Ok(None)` if the settings name no place.
pub type Route = Result<Option<Destination>, Error>;

impl AlertSettings {
    pub fn route(&self) -> Route {
        match (self.mode, self.channel, &self.to) {
            (Some(DeliveryMode::Webhook), _, Some(url)) => {
                Ok(Some(Destination::Webhook(url.clone())))
            }
            (Some(DeliveryMode::Announce) | None, Some(channel), Some(to)) => {
                Ok(Some(Destination::Chat(Chat::parse(channel, to)?)))
            }
            _ => Ok(None),
        }
    }

    /// These settings, with the gaps filled from `base`. A chat's id means nothing on another channel.
    pub fn over(&self, base: &Self) -> Self {
        let mode = self.mode.or(self.channel.map(|_| DeliveryMode::Announce)).or(base.mode);
        let is_webhook = |mode| mode == Some(DeliveryMode::Webhook);
        let is_same_place =
            self.channel.is_none_or(|channel| base.channel.is_none_or(|other| other == channel))
                && is_webhook(mode) == is_webhook(base.mode);
        Self {
            mode,
            channel: self.channel.or(base.channel),
            to: self.to.clone().or(base.to.clone().filter(|_| is_same_place)),
            after: self.after.or(base.after),
            cooldown_ms: self.cooldown_ms.or(base.cooldown_ms),
        }
    }
}

impl Delivery {
    pub fn place(&self) -> AlertSettings {
        AlertSettings {
            mode: Some(self.mode),
            channel: self.channel,
            to: self.to.clone(),
            ..AlertSettings::default()
        }
    }
}

impl Job {
    pub fn delivery_route(&self) -> Route {
        self.delivery.as_ref().map_or(Ok(None), |delivery| delivery.place().route())
    }

    /// The places that an alert could go to, the first choice first.
    pub fn alert_routes(&self, global: &AlertSettings) -> Vec<Destination> {
        let announced = self
            .delivery
            .as_ref()
            .filter(|delivery| delivery.mode == DeliveryMode::Announce)
            .map(Delivery::place)
            .unwrap_or_default();
        let shared = self
            .delivery
            .as_ref()
            .and_then(|delivery| delivery.failure_destination.as_ref())
            .map_or(global.clone(), |own| own.over(global));
        let own = match &self.failure_alert {
            Some(FailureAlert::Switch(false)) => return Vec::new(),
            Some(FailureAlert::Settings(own)) if own.to.is_some() || own.channel.is_some() => {
                own.over(&shared).over(&announced)
            }
            _ => AlertSettings::default(),
        };
        [own, shared, announced].iter().filter_map(|settings| settings.route().ok()?).collect()
    }

    /// Whether this failure is to be told, which it then counts as. A failed delivery does not wait for a second.
    pub fn claim_alert(
        &mut self,
        global: &AlertSettings,
        cause: &str,
        is_delivery: bool,
        now: Millis,
    ) -> bool {
        // What a command printed before it failed differs from run to run.
        let cause = cause.split(BEFORE_OUTPUT).next().unwrap_or(cause);
        let settings = self.alert_settings(global);
        let is_often_enough =
            is_delivery || self.state.consecutive_errors >= Some(self.errors_before_alert(global));
        let is_news = self.state.last_alert.as_ref().is_none_or(|last| {
            last.cause != cause && now - last.at_ms >= settings.cooldown_ms.unwrap_or(HOUR)
        });
        if is_often_enough && is_news {
            self.state.last_alert = Some(Alerted { cause: cause.to_owned(), at_ms: now });
        }
        is_often_enough && is_news
    }

    pub fn errors_before_alert(&self, global: &AlertSettings) -> u32 {
        self.alert_settings(global).after.unwrap_or(USUAL_AFTER)
    }

    fn alert_settings(&self, global: &AlertSettings) -> AlertSettings {
        match &self.failure_alert {
            Some(FailureAlert::Settings(own)) => own.over(global),
            _ => global.clone(),
        }
    }

    /// How long the next run is held back after the latest error.
    pub fn backoff(&self) -> Millis {
        let errors = self.state.consecutive_errors.unwrap_or(0) as usize;
        errors.min(BACKOFF.len()).checked_sub(1).map_or(0, |step| BACKOFF[step])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn job(delivery: Value, alert: Value) -> Job {
        let job = json!({
            "id": "j", "name": "n", "enabled": true, "createdAtMs": 0, "updatedAtMs": 0, "schedule": { "kind": "every", "everyMs": 1 },
            "sessionTarget": "isolated", "payload": { "kind": "command", "command": "c" }, "state": {}, "delivery": delivery, "failureAlert": alert,
        });
        serde_json::from_value(job).expect("it is a job")
    }

    #[test]
    fn an_alert_takes_the_first_route_that_exists() {
        let announce = json!({ "mode": "announce", "channel": "slack", "to": "channel:C1" });
        let global = json!({ "channel": "telegram", "to": "7" });
        for (delivery, alert, global, queues) in [
            (json!(null), json!(null), json!({}), ""),
            (announce.clone(), json!({ "after": 1 }), json!({}), "slack:C1"),
            (announce.clone(), json!({ "to": "C2" }), json!({}), "slack:C2 slack:C1"),
            (
                announce.clone(),
                json!({ "channel": "discord", "to": "9" }),
                global.clone(),
                "discord:9 telegram:7 slack:C1",
            ),
            (announce, json!(false), global.clone(), ""),
            (
                json!({ "mode": "none", "failureDestination": { "to": "8" } }),
                json!(null),
                global.clone(),
                "telegram:8",
            ),
            (
                json!({ "mode": "none", "failureDestination": { "channel": "slack" } }),
                json!(null),
                global,
                "",
            ),
        ] {
            let routes = job(delivery, alert)
                .alert_routes(&serde_json::from_value(global).expect("they are settings"));
            assert_eq!(routes.iter().map(Destination::queue).collect::<Vec<_>>().join(" "), queues);
        }
    }

    #[test]
    fn one_cause_alerts_once_and_errors_back_off() {
        let mut job = job(json!(null), json!(null));
        for (errors, cause, now, alerts, backoff) in [
            (1, "a", 0, false, 30 * SECOND),
            (2, "a", 0, true, MINUTE),
            (3, "b", HOUR - 1, false, 5 * MINUTE),
            (4, "a", HOUR, false, 15 * MINUTE),
            (5, "b", HOUR, true, HOUR),
            (9, "b", 9 * HOUR, false, HOUR),
        ] {
            job.state.consecutive_errors = Some(errors);
            assert_eq!(
                (job.claim_alert(&AlertSettings::default(), cause, false, now), job.backoff()),
                (alerts, backoff),
                "{errors}"
            );
        }
    }
}
