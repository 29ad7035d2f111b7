//! What a change of a session leaves for later, in the same commit: the fate of each request that
//! closed, and the alerts that are now due or no longer true.

use headway_model::Millis;
use headway_model::address::Address;
use headway_model::alert::{GATHER_TIME, Occasion};
use headway_model::session::{News, Session};
use headway_store::{Alert, AlertStage, AlertSubject, ClosedRequest, KeptRule, Tx, TxResult};
use uuid::Uuid;

use crate::Gateway;

pub(super) async fn note(
    gateway: &Gateway,
    tx: &mut Tx,
    before: Option<&Session>,
    session: &Session,
    news: &News,
) -> TxResult<()> {
    let ended = before.map(|before| Occasion::ended(before, session)).unwrap_or_default();
    let gone = |occasion: &Occasion| {
        let Occasion::Request(id) = occasion else { return None };
        before?.own_prompts().find(|prompt| prompt.id == *id)
    };
    let unanswered = ended.iter().filter_map(gone).map(|it| (&it.id, session.fate_of(it)));
    for (id, fate) in unanswered.chain(news.fates.iter().map(|(id, fate)| (id, &**fate))) {
        let closed = ClosedRequest {
            session_key: session.address.display_key(),
            parent_key: session.parent.as_ref().map(Address::display_key),
            fate: fate.to_owned(),
        };
        tx.close_request(id, &closed);
    }
    for occasion in &ended {
        withdraw(gateway, tx, &AlertSubject::new(session, occasion.clone())).await?;
    }
    let begun = Occasion::begun(before, session);
    let rules = if begun.is_empty() { Vec::new() } else { tx.alert_rules().await? };
    for occasion in begun.into_iter().filter(|_| !rules.is_empty()) {
        let subject = AlertSubject::new(session, occasion);
        // A request comes back when its machine is heard from again. Only its buttons are needed anew.
        let told = match subject.occasion {
            Occasion::Request(_) => tx.alerts_about(&subject).await?,
            _ => Vec::new(),
        };
        for KeptRule { rule, .. } in &rules {
            let delay = rule.delay_for(&subject.occasion, session);
            if let Some(delay) =
                delay.filter(|_| rule.can_answer || told.iter().all(|it| it.rule_id != rule.id))
            {
                let alert = new_alert(&rule.id, Some(subject.clone()));
                schedule_alert(gateway, tx, alert, tx.now + delay);
            }
        }
    }
    Ok(())
}

pub fn new_alert(rule_id: &str, subject: Option<AlertSubject>) -> Alert {
    Alert {
        id: Uuid::new_v4().simple().to_string(),
        rule_id: rule_id.to_owned(),
        subject,
        stage: AlertStage::Waiting,
        due_at: None,
        is_over: false,
        offer: None,
    }
}

pub fn schedule_alert(gateway: &Gateway, tx: &mut Tx, alert: Alert, due_at: Millis) {
    tx.save_alert(&Alert { due_at: Some(due_at), ..alert });
    let gateway = gateway.clone();
    tx.after_commit(move || gateway.alert_timer.fire_by(due_at + GATHER_TIME));
}

async fn withdraw(gateway: &Gateway, tx: &mut Tx, subject: &AlertSubject) -> TxResult<()> {
    for alert in tx.alerts_about(subject).await? {
        match alert.stage {
            AlertStage::Waiting => tx.delete_alert(&alert.id),
            _ if alert.is_over => {}
            _ => schedule_alert(gateway, tx, Alert { is_over: true, ..alert }, tx.now),
        }
    }
    Ok(())
}
