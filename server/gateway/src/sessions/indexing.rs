//! Keeps what lists and searches go by up to date, in the background.

use std::time::Duration;

use futures::future::try_join_all;
use headway_model::wire::Error;

use crate::runtime::Gateway;

const PAUSE: Duration = Duration::from_secs(60);

pub async fn run(gateway: Gateway) {
    // These were stored by an earlier release.
    while gateway.store.has_unindexed_sessions().await.unwrap_or(false) {
        _ = gateway.write_until_stored(async |_, tx| Ok(tx.index_some_sessions().await?)).await;
    }
    loop {
        // The store has logged a failure's cause, and the next round finds the same work.
        while renew_some_entries(&gateway).await.unwrap_or(false) {}
        gateway.clock.sleep(PAUSE).await;
    }
}

/// Whether there were any.
async fn renew_some_entries(gateway: &Gateway) -> Result<bool, Error> {
    let stale = gateway.store.stale_search_entries(gateway.clock.now()).await?;
    let renew = |entry| gateway.write(async move |_, tx| Ok(tx.renew_search_entry(&entry).await?));
    Ok(!try_join_all(stale.into_iter().map(renew)).await?.is_empty())
}
