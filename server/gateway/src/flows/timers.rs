//! Wakes flows whose timer or timeout has come. The store's index of due times is the only schedule.

use headway_model::SECOND;
use headway_model::wire::Error;

use super::changes;
use crate::Gateway;

const WAKES_AT_ONCE: i64 = 128;

pub async fn run(gateway: Gateway) {
    loop {
        // Another process may have stored a timer: an import, or another gateway.
        gateway.flow_timer.fired(SECOND).await;
        if let Ok(Some(next)) = gateway.store.next_wake().await
            && (next > gateway.clock.now() || wake_due(&gateway).await.is_ok())
        {
            gateway.flow_timer.fire_by(next);
        }
    }
}

async fn wake_due(gateway: &Gateway) -> Result<(), Error> {
    gateway
        .write(async |gateway, tx| {
            for id in tx.flows_due(WAKES_AT_ONCE).await? {
                let mut flow = tx.flow(&id).await.or_else(|error| error.unless_refusal(None))?;
                if let Some(flow) = &mut flow
                    && changes::wake_if_met(gateway, tx, flow).await?
                {
                    continue;
                }
                tx.set_wake_at(&id, flow.and_then(|flow| flow.armed_wait()?.deadline()));
            }
            Ok(())
        })
        .await
}
