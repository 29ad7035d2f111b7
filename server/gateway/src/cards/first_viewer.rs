//! Whether anything that can show a card has ever connected. Until then no model is reminded of it.

use std::sync::atomic::Ordering;

use headway_model::wire::Error;

use crate::Gateway;

const MILESTONE: &str = "renderer-paired";

pub async fn pair(gateway: &Gateway) {
    if !gateway.has_renderer.swap(true, Ordering::Relaxed) {
        let stored = gateway.write_plainly(|tx| tx.add_milestone(MILESTONE)).await;
        // After a failure the next renderer tries again; signing in must not depend on it.
        gateway.has_renderer.store(stored.is_ok(), Ordering::Relaxed);
    }
}

pub(crate) async fn is_paired(gateway: &Gateway) -> Result<bool, Error> {
    Ok(gateway.has_renderer.load(Ordering::Relaxed)
        || gateway.store.has_milestone(MILESTONE).await?)
}
