//! Deleting the sessions in which nothing has happened for long.

use std::time::Duration;

use futures::future::try_join_all;
use headway_model::session::{ProgressState, Session};
use headway_model::wire::Error;
use headway_model::wire::methods::{PruneSessions, PrunedSessions};
use headway_model::{DAY, Millis};
use headway_store::{CheckedAddress, SessionFilter};

use super::{IfMissing, edit};
use crate::Gateway;
use crate::access::Caller;

const FIRST_ROUND: Duration = Duration::from_secs(5);
const ROUND: Duration = Duration::from_secs(60);
const AT_ONCE: i64 = super::EDITS_AT_ONCE as i64;
const MAX_LISTED_KEYS: usize = 1000;

pub async fn prune(
    gateway: &Gateway,
    _: &Caller,
    PruneSessions { older_than_ms, dry_run }: PruneSessions,
) -> Result<PrunedSessions, Error> {
    let age = Error::check_range("olderThanMs", older_than_ms, 1..=36_500 * DAY)?;
    older_than(gateway, age, dry_run == Some(true)).await
}

pub async fn run(gateway: Gateway) {
    let Some(age) = gateway.config.sessions.keep_for else { return };
    gateway.clock.sleep(FIRST_ROUND).await;
    loop {
        // The store has logged a failure, and the next round finds the same work.
        if let Ok(PrunedSessions { count: count @ 1.., .. }) =
            older_than(&gateway, age, false).await
        {
            tracing::info!("deleted {count} sessions that were older than sessions.keepFor");
        }
        gateway.clock.sleep(ROUND).await;
    }
}

async fn older_than(
    gateway: &Gateway,
    age: Millis,
    dry_run: bool,
) -> Result<PrunedSessions, Error> {
    let cutoff = gateway.clock.now() - age;
    let filter = SessionFilter { unchanged_since: Some(cutoff), ..SessionFilter::default() };
    let (mut pruned, mut passed) = (PrunedSessions { count: 0, keys: Vec::new(), dry_run }, 0);
    loop {
        let page = gateway.store.sessions(&filter, AT_ONCE, passed).await?;
        if page.is_empty() {
            return Ok(pruned);
        }
        let candidates = page.iter().flatten().map(|it| prune_one(gateway, it, cutoff, dry_run));
        let keys = Vec::from_iter(try_join_all(candidates).await?.into_iter().flatten());
        passed += (page.len() - if dry_run { 0 } else { keys.len() }) as i64;
        pruned.count += keys.len();
        pruned.keys.extend(keys);
        pruned.keys.truncate(MAX_LISTED_KEYS);
    }
}

/// Its key, unless it stays.
async fn prune_one(
    gateway: &Gateway,
    session: &Session,
    cutoff: Millis,
    dry_run: bool,
) -> Result<Option<String>, Error> {
    // Someone has set a dashboard up, and only looks at it since.
    if !is_spent(session, cutoff)
        || !gateway.store.board(session).await.is_ok_and(|board| board.widgets.is_empty())
    {
        return Ok(None);
    }
    let key = session.address.display_key();
    if dry_run {
        return Ok(Some(key));
    }
    let (address, if_missing) = (CheckedAddress::of(session), IfMissing::Answer(Ok(None)));
    edit(gateway, address, if_missing, async move |session, tx| {
        Ok(is_spent(session, cutoff).then(|| session.delete(tx)).map(|()| key))
    })
    .await
}

fn is_spent(session: &Session, cutoff: Millis) -> bool {
    session.updated_at < cutoff
        && !session.address.is_main()
        && session.active_run().is_none()
        && session.conversation().subagents.is_empty()
        && session.progress_state() != ProgressState::NeedsYou
}
