//! The one way in which a session changes: load it, apply the model's rules, save it. Saving stores
//! what the change added, announces what differs, and carries it to the parent and the subagents.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use headway_model::address::Address;
use headway_model::card::Revision;
use headway_model::session::{MAX_FOLDER_BYTES, MAX_LABEL_BYTES, News, Session, Source};
use headway_model::text::short_field;
use headway_model::wire::Error;
use headway_model::wire::methods::Origin;
use headway_store::{Tx, TxResult};
use uuid::Uuid;

use super::events::SessionEvents;
use crate::Gateway;
use crate::events::PeerMessage;

/// Old revisions are dropped in groups, which spares most writes a statement.
const PRUNE_EVERY: i64 = 16;

pub struct Edit {
    gateway: Gateway,
    before: Option<Arc<Session>>,
    session: Session,
}

impl Edit {
    pub async fn find(gateway: &Gateway, tx: &mut Tx, address: &Address) -> TxResult<Option<Self>> {
        let before = tx.session(address).await?;
        Ok(before.map(|before| Self {
            gateway: gateway.clone(),
            session: Session::clone(&before),
            before: Some(before),
        }))
    }

    pub async fn existing(gateway: &Gateway, tx: &mut Tx, address: &Address) -> TxResult<Self> {
        Ok(Self::find(gateway, tx, address)
            .await?
            .ok_or_else(|| Error::session_not_found(&address.display_key()))?)
    }

    /// Finds or creates the session. A label that `origin` gives is applied either way.
    pub async fn ensure(
        gateway: &Gateway,
        tx: &mut Tx,
        address: &Address,
        origin: Origin,
    ) -> TxResult<Self> {
        let label = short_field("label", origin.label.as_deref(), MAX_LABEL_BYTES)?;
        let folder = short_field("folder", origin.folder.as_deref(), MAX_FOLDER_BYTES)?;
        let mut edit = match Self::find(gateway, tx, address).await? {
            Some(edit) => edit,
            None => {
                gateway.config.agent(address.agent_id())?;
                let mut session = Session::new(
                    address.clone(),
                    Uuid::new_v4().to_string(),
                    origin.source,
                    tx.now,
                );
                session.folder = folder;
                Self { gateway: gateway.clone(), before: None, session }
            }
        };
        if label.is_some() {
            edit.rename(label, tx.now);
        }
        Ok(edit)
    }

    /// Refuses a change that gives the session a turn while the gateway has no room for one.
    pub async fn check_room(&self, tx: &mut Tx) -> TxResult<()> {
        let limit = self.gateway.config.runs.max_concurrent.get();
        let is_starting = self.turn().is_some()
            && self.before.as_ref().is_none_or(|before| before.turn().is_none());
        if is_starting && tx.count_turns().await? >= i64::from(limit) {
            Err(Error::temporary(format!(
                "{limit} runs are active, which is runs.maxConcurrent; try again when one has ended"
            )))?;
        }
        Ok(())
    }

    /// Stops the turn and the subagents, and keeps what was already shown of the reply.
    pub fn stop(&mut self, tx: &Tx) {
        self.session.stop(self.gateway.live_turns.take_unrecorded(&self.session.address), tx.now);
    }

    pub async fn save(self, tx: &mut Tx) -> TxResult<Arc<Session>> {
        let Self { gateway, before, mut session } = self;
        session.drop_unanswerable_refreshes();
        session.claim_turn(gateway.id);
        let news = session.take_news();
        let session = Arc::new(session);
        if before.as_ref() == Some(&session) {
            return Ok(session);
        }
        tx.save_session(session.clone());
        if session.revision() != before.as_ref().map_or(0, |before| before.revision()) {
            record_revision(&gateway, tx, &session);
        }
        for (seq, message) in
            news.messages.iter().filter_map(|message| Some((message.seq?, message)))
        {
            tx.add_message(&session, seq, message);
        }
        wake_workers(&gateway, tx, before.as_deref(), &session);
        SessionEvents::new(&gateway, tx, &session).changes(before.as_deref(), &news);
        carry_to_family(&gateway, tx, before.as_deref(), &session, &news).await?;
        Ok(session)
    }

    pub async fn delete(mut self, tx: &mut Tx) -> TxResult<()> {
        self.reset(tx.now);
        let Self { gateway, before, mut session } = self;
        let news = session.take_news();
        let session = Arc::new(session);
        tx.delete_session(&session);
        wake_workers(&gateway, tx, before.as_deref(), &session);
        SessionEvents::new(&gateway, tx, &session).deletion(before.as_deref(), &news);
        carry_to_family(&gateway, tx, before.as_deref(), &session, &news).await
    }
}

/// The origin of a session that is made through the gateway's own methods.
pub fn from_gateway(label: Option<String>) -> Origin {
    Origin { source: Source::Gateway, label, folder: None }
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
    tx.after_commit(move || gateway.counters.card_writes.increment());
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
    if let Some(parent) = &session.parent
        && let Some(mut parent) =
            Edit::find(gateway, tx, parent).await?.filter(|parent| !parent.source.is_outside())
    {
        parent.follow_subagent(session, news.ended_run.as_ref(), tx.now);
        Box::pin(parent.save(tx)).await?;
    }
    let is_kept = |address: &Address| {
        session.conversation().subagents.iter().any(|kept| kept.address == *address)
    };
    for dropped in before
        .iter()
        .flat_map(|before| &before.conversation().subagents)
        .filter(|old| !is_kept(&old.address))
    {
        if let Some(mut subagent) = Edit::find(gateway, tx, &dropped.address).await? {
            subagent.stop(tx);
            Box::pin(subagent.save(tx)).await?;
        }
    }
    Ok(())
}

impl Deref for Edit {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl DerefMut for Edit {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.session
    }
}
