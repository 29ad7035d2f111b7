//! An alert on its way through the outbox.

use headway_model::alert::AlertKind;
use headway_model::channel::Chat;
use headway_model::wire::Error;
use headway_store::{Alert, AlertStage, Tx, TxResult};

use crate::Gateway;
use crate::sessions::schedule_alert;

#[derive(Clone)]
pub enum Attempt {
    /// With its place, if that is a chat.
    Delivered(Option<(Chat, String)>),
    /// It will be tried again.
    Delayed(String),
    Failed(String),
    /// The browser has given up its subscription.
    Unsubscribed,
}

/// False once its rule is gone, or nobody is needed any more.
pub async fn is_wanted(gateway: &Gateway, id: &str) -> Result<bool, Error> {
    let readable = |error: Error| if error.retryable { Err(error) } else { Ok(false) };
    let is_wanted = async {
        let Some(alert) = gateway.store.alert(id).await? else { return Ok(false) };
        let asks = alert.subject.is_some_and(|it| it.occasion.kind() == AlertKind::NeedsYou);
        Ok(!(asks && alert.is_over) && gateway.store.alert_rule(&alert.rule_id).await?.is_some())
    };
    is_wanted.await.or_else(readable)
}

pub async fn note(gateway: &Gateway, tx: &mut Tx, id: &str, attempt: Attempt) -> TxResult<()> {
    let Some(alert) = tx.alert(id).await? else { return Ok(()) };
    let (stage, error) = match attempt {
        Attempt::Delivered(place) => (AlertStage::Delivered(place), None),
        Attempt::Delayed(why) => (AlertStage::Posted, Some(why)),
        Attempt::Failed(why) => (AlertStage::Failed(why.clone()), Some(why)),
        Attempt::Unsubscribed => {
            tx.delete_alert_rule(&alert.rule_id).await?;
            (AlertStage::Failed("the browser has given up its subscription".to_owned()), None)
        }
    };
    if let Some(mut kept) = tx.alert_rule(&alert.rule_id).await?
        && kept.rule.last_error != error
    {
        error.iter().for_each(|why| tracing::warn!("alerts to {}: {why}", kept.rule.route()));
        kept.rule.last_error = error;
        tx.save_alert_rule(&kept);
    }
    match (Alert { stage, ..alert }) {
        // It was answered while its message was on the way.
        alert if alert.is_over => schedule_alert(gateway, tx, alert, tx.now),
        alert => tx.save_alert(&alert),
    }
    Ok(())
}
