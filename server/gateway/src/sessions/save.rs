//! The end of an edit: store what it added, announce what differs, and carry it to the session's
//! parent and subagents.

use std::sync::Arc;

use futures::future::BoxFuture;
use headway_model::address::Address;
use headway_model::card::Revision;
use headway_model::session::{News, Session};
use headway_store::{CheckedAddress, Tx, TxResult};

use super::edit::{Edit, IfMissing, edit_within};
use super::events::SessionEvents;
use super::occasions;
use crate::Gateway;
use crate::access::tokens;
use crate::events::PeerMessage;

/// Old revisions are dropped in groups, which spares most writes a statement.
const PRUNE_EVERY: i64 = 16;

impl Edit {
    /// Boxed, since saving one session may edit others.
    pub(super) fn save(self, tx: &mut Tx) -> BoxFuture<'_, TxResult<()>> {
        Box::pin(async move {
            let Self { gateway, before, mut session, is_deleted, answered } = self;
            session.drop_unanswerable_refreshes();
            session.claim_turn(gateway.id);
            let news = session.take_news();
            debug_assert!(
                before.as_ref().is_none_or(|loaded| **loaded == session || !tx.is_outdated(loaded)),
                "this edit would undo another that was made within it"
            );
            let (before, session) = (before.as_deref(), Arc::new(session));
            if is_deleted {
                tokens::end_shares_of(&gateway, tx, &session.address.display_key()).await?;
                tx.delete_session(&session);
                wake_workers(&gateway, tx, before, &session);
                SessionEvents::new(&gateway, tx, &session).deletion(before, &news);
                let gone = Session::new(
                    session.address.clone(),
                    session.session_id.clone(),
                    session.source,
                    tx.now,
                );
                occasions::note(&gateway, tx, before, &gone, &news).await?;
                carry_to_family(&gateway, tx, before, &session, &news).await?;
            } else if before != Some(&session) {
                store(&gateway, tx, before, &session, &news);
                wake_workers(&gateway, tx, before, &session);
                SessionEvents::new(&gateway, tx, &session).changes(before, &news);
                occasions::note(&gateway, tx, before, &session, &news).await?;
                carry_to_family(&gateway, tx, before, &session, &news).await?;
            }
            if let Some((run_id, ending)) = answered {
                SessionEvents::new(&gateway, tx, &session).run_end(&run_id, &ending);
            }
            Ok(())
        })
    }
}

fn store(
    gateway: &Gateway,
    tx: &mut Tx,
    before: Option<&Session>,
    session: &Arc<Session>,
    news: &News,
) {
    tx.save_session(session.clone());
    if session.revision() != before.map_or(0, Session::revision) {
        record_revision(gateway, tx, session);
    }
    let calls_in = |session: &Session| session.outside().map_or(0, |outside| outside.tool_calls);
    let mut call_numbers = before.map_or(0, calls_in) + 1..=calls_in(session);
    for (seq, message) in news.messages.iter().filter_map(|message| Some((message.seq?, message))) {
        match message.body.tool_calls().next().and_then(|_| call_numbers.next()) {
            Some(number) => tx.add_tool_call(session, seq, number, message),
            None => tx.add_message(session, seq, message),
        }
    }
}

fn record_revision(gateway: &Gateway, tx: &mut Tx, session: &Session) {
    let number = session.revision();
    let revision = match session.card() {
        Some(card) => Revision::Written(card.clone()),
        None => Revision::Cleared { revision: number, updated_at: tx.now, cleared: true },
    };
    tx.add_revision(session, &revision);
    if number % PRUNE_EVERY == 0 {
        tx.drop_revisions_through(
            session,
            number - i64::from(gateway.config.cards.keep_revisions.get()),
        );
    }
    let gateway = gateway.clone();
    tx.after_commit(move || gateway.metrics.card_writes.inc());
}

fn wake_workers(gateway: &Gateway, tx: &mut Tx, before: Option<&Session>, session: &Arc<Session>) {
    let concerns_turn = session.turn().or(before.and_then(Session::turn)).is_some();
    if concerns_turn {
        gateway.relay(tx, || PeerMessage::Turn(session.clone()));
    }
    let (gateway, session) = (gateway.clone(), session.clone());
    tx.after_commit(move || {
        if let Some(lease_end) = session.next_lease_end() {
            gateway.lease_timer.fire_by(lease_end);
        }
        if concerns_turn {
            gateway.live_turns.observe(session, gateway.id);
        }
    });
}

async fn carry_to_family(
    gateway: &Gateway,
    tx: &mut Tx,
    before: Option<&Session>,
    session: &Session,
    news: &News,
) -> TxResult<()> {
    if let Some(parent) = session.parent.clone().map(CheckedAddress::own) {
        edit_within(gateway, tx, &parent, IfMissing::Answer(Ok(())), async |parent, tx| {
            if !parent.source.is_outside() {
                parent.follow_subagent(session, news.ended_run.as_ref(), tx.now);
            }
            Ok(())
        })
        .await?;
    }
    let is_kept = |address: &Address| {
        session.conversation().subagents.iter().any(|kept| kept.address == *address)
    };
    let subagents = before.map_or(&[][..], |before| &before.conversation().subagents);
    for dropped in subagents.iter().filter(|old| !is_kept(&old.address)) {
        let address = CheckedAddress::own(dropped.address.clone());
        edit_within(gateway, tx, &address, IfMissing::Answer(Ok(())), async |subagent, tx| {
            subagent.stop(tx);
            Ok(())
        })
        .await?;
    }
    Ok(())
}
