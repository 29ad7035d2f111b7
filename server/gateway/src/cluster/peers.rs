//! Acting on what other processes commit. A notification only wakes; the table decides.

use std::time::Duration;

use headway_model::wire::Error;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::Gateway;
use crate::events::Announcement;
use crate::relayed::Relayed;
use crate::store::Presence;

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
        loop {
            _ = timeout(BACKSTOP, woken.notified()).await;
            gateway.store.catch_up().await;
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
            gateway.spawn(check_own_turns(gateway.clone()));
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

/// Reads in a transaction, so that what it finds takes its place in the order of commits.
async fn check_own_turns(gateway: Gateway) {
    let checked = gateway.write_until_stored(|gateway, tx| {
        Box::pin(async move {
            for address in gateway.turns.addresses() {
                let (gateway, session) = (gateway.clone(), tx.session(&address).await?);
                tx.after_commit(move || {
                    session.map_or_else(
                        || gateway.turns.forget(&address),
                        |session| gateway.turns.observe(session, gateway.id),
                    )
                });
            }
            Ok(())
        })
    });
    _ = checked.await;
}
