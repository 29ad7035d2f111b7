//! What runs need that no caller asks for: after an upgrade, a restart or a step of the clock.

use headway_model::SECOND;
use headway_model::wire::Error;

use super::controller::Controller;
use super::open;
use crate::Gateway;

/// A gate that the first release opened is not among its session's requests yet.
pub(crate) async fn list_old_gates(gateway: &Gateway) -> Result<(), Error> {
    for checkpoint in gateway.store.checkpoints_at_gates().await? {
        let session = gateway.store.session(&checkpoint.session).await.ok().flatten();
        let flow_id = checkpoint.flow_id;
        if session.is_some_and(|it| it.own_prompts().all(|prompt| prompt.run_id != flow_id)) {
            let listed = gateway.write(async move |gateway, tx| {
                match open(gateway, tx, Some(flow_id)).await? {
                    Some(controller) => controller.list_gate().await,
                    None => Ok(()),
                }
            });
            listed.await.or_else(|error| if error.retryable { Err(error) } else { Ok(()) })?;
        }
    }
    Ok(())
}

/// Takes up the runs whose flow a timer, a cancel or a restart has changed.
pub(crate) async fn recover_stalled(gateway: Gateway) {
    loop {
        gateway.pipeline_timer.fired(SECOND).await;
        for flow_id in gateway.store.stalled_pipelines().await.unwrap_or_default() {
            let recovered = gateway.write(async move |gateway, tx| {
                match Controller::load(gateway, tx, &flow_id).await? {
                    Some(controller) => controller.recover().await,
                    None => Ok(()),
                }
            });
            if let Some(error) = recovered.await.err().filter(|error| !error.retryable) {
                tracing::warn!("a pipeline cannot go on: {error}");
            }
        }
    }
}

pub(crate) async fn pull_back_retries(gateway: &Gateway) -> Result<(), Error> {
    for flow_id in gateway.store.retries_set_after(gateway.clock.now()).await? {
        let pulled = gateway.write(async move |gateway, tx| {
            let controller = Controller::load(gateway, tx, &flow_id).await;
            if let Some(controller) = controller.or_else(|error| error.unless_refusal(None))? {
                controller.pull_back_retry();
            }
            Ok(())
        });
        pulled.await?;
    }
    Ok(())
}
