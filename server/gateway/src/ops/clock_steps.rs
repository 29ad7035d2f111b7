//! When the machine's clock goes back, what was put off for a while would wait that much longer.

use std::time::Duration;

use headway_model::wire::Error;

use crate::flows::sweep;
use crate::{Gateway, pipelines, runs, schedules};

const LOOK: Duration = Duration::from_secs(1);

pub async fn run(gateway: Gateway) {
    // It may have gone back while no gateway ran.
    let (mut last, mut is_due) = (gateway.clock.now(), true);
    loop {
        is_due = is_due && pull_back(&gateway).await.is_err();
        tokio::time::sleep(LOOK).await;
        // A jump ahead may come and go between two looks.
        let latest = gateway.clock.take_latest_reading().unwrap_or(last);
        last = gateway.clock.now();
        if last < latest {
            tracing::warn!("the clock has gone back");
            is_due = true;
            _ = sweep::renew_worker_leases(&gateway).await;
        }
    }
}

async fn pull_back(gateway: &Gateway) -> Result<(), Error> {
    schedules::pull_back_slots(gateway).await?;
    pipelines::upkeep::pull_back_retries(gateway).await?;
    runs::pull_back_leases(gateway).await
}
