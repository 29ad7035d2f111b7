//! The one way in which a session changes: load it, apply the model's rules, save it. Saving
//! records the card's history and announces whatever differs.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use headway_model::address::Address;
use headway_model::card::Revision;
use headway_model::session::{MAX_FOLDER_BYTES, MAX_LABEL_BYTES, Session, SessionRow, Source};
use headway_model::text::short_field;
use headway_model::wire::Error;
use headway_model::wire::events::{CardChanged, ChangeReason, Event, SessionChanged};
use headway_model::wire::methods::Origin;
use uuid::Uuid;

use crate::Gateway;
use crate::events::{Announcement, Subject};
use crate::store::{Tx, TxResult};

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

    pub async fn save(self, tx: &mut Tx) -> TxResult<Arc<Session>> {
        let Self { gateway, before, session } = self;
        let session = Arc::new(session);
        if before.as_ref() == Some(&session) {
            return Ok(session);
        }
        tx.save_session(session.clone()).await?;
        let is_new_revision =
            session.revision() != before.as_ref().map_or(0, |before| before.revision());
        if is_new_revision {
            record_revision(&gateway, tx, &session).await?;
        }
        let row = row(&gateway, &session);
        match before {
            None => announce_row(&gateway, tx, &session, ChangeReason::Create, row),
            Some(before) if is_new_revision || self::row(&gateway, &before) != row => {
                announce_row(&gateway, tx, &session, ChangeReason::Update, row);
            }
            Some(_) => {}
        }
        if let Some(lease_end) = session.next_lease_end() {
            tx.after_commit(move || gateway.lease_alarm.ring_by(lease_end));
        }
        Ok(session)
    }

    pub async fn delete(mut self, tx: &mut Tx) -> TxResult<()> {
        tx.delete_session(&self).await?;
        if self.revision() > 0 {
            announce(
                &self.gateway,
                tx,
                &self,
                CardChanged { session_key: self.address.display_key(), revision: None },
            );
        }
        self.clear_card(tx.now);
        announce_row(&self.gateway, tx, &self, ChangeReason::Delete, row(&self.gateway, &self));
        Ok(())
    }
}

/// The origin of a session that is made through the gateway's own session methods.
pub fn from_gateway(label: Option<String>) -> Origin {
    Origin { source: Source::Gateway, label, folder: None }
}

pub fn row(gateway: &Gateway, session: &Session) -> SessionRow {
    session.row(gateway.config.cards.quiet_after)
}

/// Tells the session's participants, once `tx` has committed.
pub fn announce(gateway: &Gateway, tx: &mut Tx, session: &Session, event: impl Event) {
    let subject = Subject { display_key: session.address.display_key() };
    gateway.announce_after(tx, Announcement::event(Some(subject), event));
}

fn announce_row(
    gateway: &Gateway,
    tx: &mut Tx,
    session: &Session,
    reason: ChangeReason,
    row: SessionRow,
) {
    announce(
        gateway,
        tx,
        session,
        SessionChanged { session_key: session.address.display_key(), reason, row },
    );
}

async fn record_revision(gateway: &Gateway, tx: &mut Tx, session: &Session) -> TxResult<()> {
    let (number, card) = (session.revision(), session.card());
    let revision = match card {
        Some(card) => Revision::Written(card.clone()),
        None => Revision::Cleared { revision: number, updated_at: tx.now, cleared: true },
    };
    tx.add_revision(session, &revision).await?;
    if number % PRUNE_EVERY == 0 {
        tx.drop_revisions_through(
            session,
            number - i64::from(gateway.config.cards.keep_revisions.get()),
        )
        .await?;
    }
    announce(
        gateway,
        tx,
        session,
        CardChanged { session_key: session.address.display_key(), revision: card.map(|_| number) },
    );
    let gateway = gateway.clone();
    tx.after_commit(move || gateway.counters.card_writes.increment());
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
