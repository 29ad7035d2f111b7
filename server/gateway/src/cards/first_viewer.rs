//! Whether anything that can show a card has ever connected. Until then no model is reminded of it.

use std::sync::atomic::Ordering;

use headway_model::wire::Error;

use crate::Gateway;

const MILESTONE: &str = "renderer-paired";

pub async fn note(gateway: &Gateway) {
    if !gateway.has_had_viewer.swap(true, Ordering::Relaxed) {
        let stored = gateway.write_plainly(|tx| tx.add_milestone(MILESTONE)).await;
        // After a failure the next viewer tries again; signing in must not depend on it.
        gateway.has_had_viewer.store(stored.is_ok(), Ordering::Relaxed);
    }
}

pub(crate) async fn has_connected(gateway: &Gateway) -> Result<bool, Error> {
    Ok(gateway.has_had_viewer.load(Ordering::Relaxed)
        || gateway.store.has_milestone(MILESTONE).await?)
}
