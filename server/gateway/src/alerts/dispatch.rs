//! Puts the alerts that are due in the outbox. Both commit together, so each goes out once.

use headway_model::alert::{Choice, GATHER_TIME, Notice, Occasion, Rule, Verdict};
use headway_model::channel::{Button, Destination};
use headway_model::wire::Error;
use headway_model::{MINUTE, SECOND};
use headway_store::{Alert, AlertStage, KeptRule, OutgoingMessage, Receipt, Tx, TxResult};
use indexmap::IndexMap;
use serde_json::json;

use crate::Gateway;
use crate::outbound::outbox;
use crate::sessions::{new_alert, schedule_alert};

/// One gateway at a time runs this.
pub async fn run(gateway: Gateway) {
    // The commits of other gateways set no timer here.
    let backstop = if gateway.store.is_shared() { SECOND } else { MINUTE };
    loop {
        gateway.alert_timer.fired(backstop).await;
        if dispatch_due(&gateway).await.is_err() {
            gateway.alert_timer.fire_by(gateway.clock.now() + SECOND);
        }
    }
}

async fn dispatch_due(gateway: &Gateway) -> Result<(), Error> {
    while let Some(due_at) = gateway.store.next_alert_time().await? {
        if due_at + GATHER_TIME > gateway.clock.now() {
            gateway.alert_timer.fire_by(due_at + GATHER_TIME);
            break;
        }
        gateway.write(async |gateway, tx| dispatch(gateway, tx).await).await?;
    }
    Ok(())
}

async fn dispatch(gateway: &Gateway, tx: &mut Tx) -> TxResult<()> {
    let mut by_rule = IndexMap::<_, Vec<_>>::new();
    for alert in tx.take_due_alerts().await? {
        match alert.stage {
            AlertStage::Waiting => by_rule.entry(alert.rule_id.clone()).or_default().push(alert),
            _ => take_back_offer(gateway, tx, alert).await?,
        }
    }
    for (rule_id, alerts) in by_rule {
        let Some(KeptRule { rule, mut pace, sign_in }) = tx.alert_rule(&rule_id).await? else {
            continue;
        };
        let mut due = Vec::new();
        for alert in alerts {
            match notice_of(tx, &rule, &alert).await.or_else(|it| it.unless_refusal(None))? {
                Some(notice) => due.push((alert, notice)),
                None => tx.delete_alert(&alert.id),
            }
        }
        match pace.admit(due.len(), tx.now) {
            Verdict::SendEach => {
                for (alert, notice) in due {
                    post(gateway, tx, &rule, alert, notice).await?;
                }
            }
            Verdict::Summarise => {
                let (alerts, notices): (Vec<_>, Vec<_>) = due.into_iter().unzip();
                for alert in alerts {
                    tx.save_alert(&Alert { stage: AlertStage::Posted, ..alert });
                }
                post(gateway, tx, &rule, new_alert(&rule.id, None), Notice::summary(&notices))
                    .await?;
            }
            Verdict::HoldUntil(time) => {
                due.into_iter().for_each(|(alert, _)| schedule_alert(gateway, tx, alert, time))
            }
        }
        tx.save_alert_rule(&KeptRule { rule, pace, sign_in });
    }
    Ok(())
}

async fn notice_of(tx: &mut Tx, rule: &Rule, alert: &Alert) -> TxResult<Option<Notice>> {
    let Some(subject) = &alert.subject else { return Ok(None) };
    let session = tx.session(&subject.address).await?;
    let Some(session) = session.filter(|it| it.session_id == subject.session_id) else {
        return Ok(None);
    };
    let mut prompt = (session.own_prompts())
        .find(|prompt| matches!(&subject.occasion, Occasion::Request(id) if *id == prompt.id))
        .cloned();
    if let Some(gate) = prompt.take_if(|prompt| prompt.is_gate()) {
        let checkpoint = tx.checkpoint_of(&gate.run_id).await?;
        prompt = checkpoint.and_then(|it| it.gate(gate.created_at)).filter(|it| it.id == gate.id);
    }
    Ok(Notice::of(rule, &session, &subject.occasion, prompt.as_ref()))
}

pub(super) async fn post(
    gateway: &Gateway,
    tx: &mut Tx,
    rule: &Rule,
    mut alert: Alert,
    Notice { event, session_key, title, text, path, choices }: Notice,
) -> TxResult<()> {
    let public_url = gateway.config.gateway.public_url.as_ref();
    let (to, url) = (rule.destination()?, public_url.map(|it| format!("{}{path}", it.as_str())));
    let facts = match to {
        Destination::Push(_) => {
            json!({ "event": event, "title": title, "path": path, "tag": session_key.as_ref().unwrap_or(&alert.id) })
        }
        _ => json!({ "event": event, "sessionKey": session_key, "title": title, "url": url }),
    };
    let text = match to {
        Destination::Chat(_) => {
            let text = Some(text).filter(|_| rule.text || alert.subject.is_none());
            Vec::from_iter([Some(title), text, url].into_iter().flatten()).join("\n\n")
        }
        _ => text,
    };
    let button = |(place, choice): (usize, &Choice)| Button {
        label: choice.label.clone(),
        data: format!("{}:{place}", alert.id),
    };
    let message = OutgoingMessage {
        facts,
        receipt: Some(Receipt::Alert(alert.id.clone())),
        buttons: choices.iter().enumerate().map(button).collect(),
        ..outbox::message(to, &text, tx)
    };
    alert.offer = (!choices.is_empty()).then_some((choices, text));
    alert.stage = match outbox::post_message(gateway, tx, message).await? {
        true => AlertStage::Posted,
        false => AlertStage::Failed("too many messages wait for that place".to_owned()),
    };
    tx.save_alert(&alert);
    Ok(())
}

/// Puts what became of a request in the place of its buttons.
async fn take_back_offer(gateway: &Gateway, tx: &mut Tx, mut alert: Alert) -> TxResult<()> {
    if let AlertStage::Delivered(Some((chat, message_id))) = alert.stage.clone()
        && let Some((_, text)) = alert.offer.take()
        && let Some(Occasion::Request(id)) = alert.subject.as_ref().map(|it| &it.occasion)
    {
        let fate = tx.closed_request(id).await?.map_or("Closed".to_owned(), |closed| closed.fate);
        let message = outbox::message(Destination::Chat(chat), &format!("{fate}.\n\n{text}"), tx);
        let replaces = Some(message_id);
        outbox::post_message(gateway, tx, OutgoingMessage { replaces, ..message }).await?;
    }
    tx.save_alert(&alert);
    Ok(())
}
