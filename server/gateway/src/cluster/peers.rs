//! Acting on what other processes commit. A notification only wakes; the table decides.

use std::time::Duration;

use headway_model::wire::Error;
use headway_store::Presence;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, info_span};

use super::reconcile;
use crate::Gateway;
use crate::events::{Announcement, PeerMessage};

const BACKSTOP: Duration = Duration::from_millis(500);
/// What was relayed is kept for one to two of these. A gateway that is further behind reads anew.
const RELAY_TIME: Duration = Duration::from_secs(5);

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
    gateway.spawn(info_span!("peers"), keep_up(gateway.clone(), presence));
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
            let failed = gateway.store.failed_commits();
            if reconciling.as_ref().is_none_or(AbortOnDropHandle::is_finished)
                && std::mem::replace(&mut failures, failed) != failed
            {
                let work = reconcile::run(gateway.clone()).instrument(info_span!("reconcile"));
                reconciling = Some(AbortOnDropHandle::new(tokio::spawn(work)));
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
    tokio::join!(catch_up, hear_commits, forget_relayed(&gateway));
}

async fn forget_relayed(gateway: &Gateway) {
    let mut forgotten = 0;
    loop {
        let mark = gateway.store.relay_mark().await;
        sleep(RELAY_TIME).await;
        if let Some(mark) = mark.ok().filter(|mark| *mark != forgotten)
            && gateway.write_plainly(move |tx| tx.forget_relayed_through(mark)).await.is_ok()
        {
            forgotten = mark;
        }
    }
}

fn hear_all(gateway: &Gateway, items: Option<&str>) {
    match items.and_then(|items| serde_json::from_str::<Vec<&RawValue>>(items).ok()) {
        Some(items) => items
            .iter()
            .filter_map(|item| serde_json::from_str(item.get()).ok())
            .for_each(|item| hear(gateway, item)),
        None => {
            hear(gateway, PeerMessage::Gap);
            gateway.spawn(info_span!("reconcile"), reconcile::run(gateway.clone()));
        }
    }
}

fn hear(gateway: &Gateway, item: PeerMessage) {
    match item {
        PeerMessage::Turn(session) => gateway.live_turns.observe(session, gateway.id),
        PeerMessage::StopTask(id) => gateway.running_tasks.stop(&id),
        other => {
            let Some(announcement) = other.into_announcement() else { return };
            if let Announcement::Event(event) = &announcement {
                gateway.live_turns.overhear(event);
            }
            gateway.hub.announce(announcement);
        }
    }
}
