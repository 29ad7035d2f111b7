//! Acting on what other processes commit. A notification only wakes; the table decides.

use std::time::Duration;

use headway_model::wire::Error;
use headway_store::Presence;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::own_work;
use crate::Gateway;
use crate::events::Announcement;
use crate::relayed::Relayed;

const BACKSTOP: Duration = Duration::from_millis(500);

pub async fn listen(gateway: &Gateway) -> Result<(), Error> {
    let own = gateway.weak();
    gateway
        .store
        .listen(Box::new(move |items| own().iter().for_each(|gateway| hear_all(gateway, items))))
        .await?;
    let presence = if gateway.store.is_shared() {
        Some(gateway.store.presence(gateway.id).await?)
    } else {
        None
    };
    gateway.spawn(keep_up(gateway.clone(), presence));
    Ok(())
}

async fn keep_up(gateway: Gateway, mut presence: Option<Presence>) {
    let woken = Notify::new();
    let catch_up = async {
        let (mut failures, mut reconciling) = (0, None);
        loop {
            _ = timeout(BACKSTOP, woken.notified()).await;
            gateway.store.catch_up().await;
            // A commit that seemed to fail may have landed, with nobody to start what it began.
            let failed = gateway.store.counters().failures.get();
            if reconciling.as_ref().is_none_or(AbortOnDropHandle::is_finished)
                && std::mem::replace(&mut failures, failed) != failed
            {
                reconciling = Some(AbortOnDropHandle::new(tokio::spawn(own_work::reconcile(
                    gateway.clone(),
                ))));
            }
        }
    };
    let hear_commits = async {
        while gateway.store.is_shared() {
            while let Some(connected) = &mut presence
                && connected.next_commit().await
            {
                woken.notify_one();
            }
            drop(presence.take());
            sleep(BACKSTOP).await;
            presence = gateway.store.presence(gateway.id).await.ok();
        }
    };
    tokio::join!(catch_up, hear_commits);
}

fn hear_all(gateway: &Gateway, items: Option<&str>) {
    match items.and_then(|items| serde_json::from_str::<Vec<&RawValue>>(items).ok()) {
        Some(items) => items
            .iter()
            .filter_map(|item| serde_json::from_str(item.get()).ok())
            .for_each(|item| hear(gateway, item)),
        None => {
            hear(gateway, Relayed::Gap);
            gateway.spawn(own_work::reconcile(gateway.clone()));
        }
    }
}

fn hear(gateway: &Gateway, item: Relayed) {
    match item {
        Relayed::Turn(session) => gateway.turns.observe(session, gateway.id),
        Relayed::StopTask(id) => gateway.hosted.stop(&id),
        other => {
            let Some(announcement) = other.into_announcement() else { return };
            if let Announcement::Event(event) = &announcement {
                gateway.turns.overhear(event);
            }
            gateway.hub.announce(announcement);
        }
    }
}
