//! `alerts.add`, `alerts.list`, `alerts.remove` and `alerts.test`.

use std::time::Duration;

use headway_model::alert::{AlertChannel, Notice, Pace, Rule};
use headway_model::channel::Destination;
use headway_model::text::check_identifier;
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::{AlertStage, KeptRule};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::dispatch;
use crate::Gateway;
use crate::access::Caller;
use crate::config::Config;
use crate::outbound::{address_policy, web_push};
use crate::sessions::new_alert;

const MAX_RULES: usize = 100;
const MAX_ID_BYTES: usize = 64;
const TEST_TIME: Duration = Duration::from_secs(10);
/// Another gateway may be the one that sends it.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// A rule that repeats another takes its place.
pub async fn add(
    gateway: &Gateway,
    caller: &Caller,
    params: AddAlert,
) -> Result<AddedAlert, Error> {
    let (id, token_name) = (Uuid::new_v4().simple().to_string(), caller.token_name().to_owned());
    let (home_agent, now) = (gateway.config.home_agent(), gateway.clock.now());
    let mut rule = Rule::new(id[..8].to_owned(), params, token_name, home_agent, now)?;
    check(&gateway.config, &rule)?;
    let sign_in = caller.sign_in().filter(|_| rule.channel == AlertChannel::Push).cloned();
    let added = gateway.write(async move |_, tx| {
        let rules = tx.alert_rules().await?;
        match rules.iter().find(|kept| kept.rule.repeats(&rule)) {
            Some(kept) => rule.id.clone_from(&kept.rule.id),
            None if rules.len() < MAX_RULES => {}
            None => Err(Error::invalid(format!("there can be at most {MAX_RULES} alert rules")))?,
        }
        tx.save_alert_rule(&KeptRule { rule: rule.clone(), pace: Pace::default(), sign_in });
        Ok(AddedAlert { alert: rule })
    });
    added.await
}

pub async fn list(gateway: &Gateway, _: &Caller, _: ListAlerts) -> Result<AlertList, Error> {
    let is_usable = |channel: &&AlertChannel| {
        channel.chat_service().is_none_or(|service| gateway.config.channel(service).is_ok())
    };
    Ok(AlertList {
        alerts: gateway.store.alert_rules().await?.into_iter().map(|kept| kept.rule).collect(),
        channels: AlertChannel::ALL.iter().filter(is_usable).copied().collect(),
        vapid_public_key: web_push::VapidKey::of(gateway).await?.public(),
    })
}

pub async fn remove(
    gateway: &Gateway,
    _: &Caller,
    RemoveAlert { id }: RemoveAlert,
) -> Result<RemovedAlert, Error> {
    check_identifier("id", &id, MAX_ID_BYTES)?;
    let removed = gateway.write(async move |_, tx| match tx.delete_alert_rule(&id).await? {
        true => Ok(RemovedAlert { removed: true }),
        false => Err(unknown(&id))?,
    });
    removed.await
}

/// Answers once the alert has arrived, or has failed to.
pub async fn test(
    gateway: &Gateway,
    _: &Caller,
    TestAlert { id }: TestAlert,
) -> Result<TestedAlert, Error> {
    check_identifier("id", &id, MAX_ID_BYTES)?;
    let alert = new_alert(&id, None);
    let alert_id = alert.id.clone();
    let posted = gateway.write(async move |gateway, tx| {
        let kept = tx.alert_rule(&id).await?.ok_or_else(|| unknown(&id))?;
        dispatch::post(gateway, tx, &kept.rule, alert, Notice::test()).await
    });
    posted.await?;
    let deadline = Instant::now() + TEST_TIME;
    let error = loop {
        sleep(LOOK_AGAIN).await;
        match gateway.store.alert(&alert_id).await?.map(|alert| alert.stage) {
            Some(AlertStage::Delivered(_)) => break None,
            Some(AlertStage::Failed(why)) => break Some(why),
            _ if Instant::now() < deadline => {}
            _ => break Some("it is still waiting to be sent".to_owned()),
        }
    };
    Ok(TestedAlert { ok: error.is_none(), error })
}

fn check(config: &Config, rule: &Rule) -> Result<(), Error> {
    match rule.destination()? {
        Destination::Chat(chat) => {
            let has_users = !config.channel(chat.channel)?.allow_from.is_empty();
            if rule.can_answer && !has_users {
                return Err(Error::invalid(
                    "canAnswer needs channels.telegram.allowFrom, which says whose answers count",
                ));
            }
            if rule.can_answer && chat.id.parse::<i64>().is_err() {
                return Err(Error::invalid(
                    "canAnswer needs the chat's number in to, not its name",
                ));
            }
        }
        Destination::Webhook(url) => drop(address_policy::check(config, &url)?),
        Destination::Ntfy(url) => {
            if address_policy::check(config, &url)?.path() == "/" {
                return Err(Error::invalid("to must be a topic's URL, like https://ntfy.sh/TOPIC"));
            }
        }
        Destination::Push(subscription) => {
            address_policy::check(config, &subscription.endpoint)?;
            web_push::encrypt(&subscription, "")?;
        }
    }
    Ok(())
}

fn unknown(id: &str) -> Error {
    Error::invalid(format!("there is no alert rule {id:?}"))
}
