//! The one way in which a session changes: load it, apply the model's rules, save it.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use futures::future::BoxFuture;
use headway_model::session::{Ending, MAX_FOLDER_BYTES, MAX_LABEL_BYTES, Session, Source};
use headway_model::text::short_field;
use headway_model::wire::Error;
use headway_model::wire::methods::Origin;
use headway_store::{CheckedAddress, SendCall, Tx, TxResult};
use uuid::Uuid;

use crate::Gateway;

/// Applies `change` to a session and saves it, in a write of its own. A refusal undoes all of it.
pub fn edit<T: Clone + Send + Sync + 'static>(
    gateway: &Gateway,
    address: CheckedAddress,
    if_missing: IfMissing<T>,
    change: impl Change<T> + Clone + Sync + 'static,
) -> BoxFuture<'static, Result<T, Error>> {
    gateway.write(async move |gateway, tx| {
        edit_within(gateway, tx, &address, if_missing, change).await
    })
}

/// As `edit`, within a write that does more. A `change` that leads to another edit of the same
/// session, as a subagent's does, must leave its own copy alone.
///
/// Boxed, since the compiler cannot otherwise tell that the caller is `Send` when `change` borrows
/// from it.
pub fn edit_within<'a, T: Send + 'a>(
    gateway: &'a Gateway,
    tx: &'a mut Tx,
    address: &'a CheckedAddress,
    if_missing: IfMissing<T>,
    change: impl Change<T> + 'a,
) -> BoxFuture<'a, TxResult<T>> {
    Box::pin(async move {
        let mut session = match (tx.session(address).await?, if_missing) {
            (None, IfMissing::Refuse) => Err(Error::session_not_found(&address.display_key()))?,
            (None, IfMissing::Answer(answer)) => return Ok(answer?),
            (None, IfMissing::Create(origin) | IfMissing::CreateElseRelabel(origin)) => {
                Edit::create(gateway, tx, address, origin)?
            }
            (Some(stored), IfMissing::CreateElseRelabel(origin)) => {
                Edit::of(gateway, stored).labelled(tx, &checked(origin)?)
            }
            (Some(stored), _) => Edit::of(gateway, stored),
        };
        let value = change.start(&mut session, tx).await?;
        session.save(tx).await.map(|()| value)
    })
}

/// What an edit does about a session that does not exist.
#[derive(Clone)]
pub enum IfMissing<T> {
    /// With the protocol's error for that.
    Refuse,
    /// Changes nothing, and gives this outcome.
    Answer(Result<T, Error>),
    Create(Origin),
    /// A session that exists takes the origin's label, if it has one.
    CreateElseRelabel(Origin),
}

/// The origin of a session that is made through the gateway's own methods.
pub fn from_gateway(label: Option<String>) -> Origin {
    Origin { source: Source::Gateway, label, folder: None }
}

/// `async move |session, tx| { … }`
pub trait Change<T>:
    for<'t> AsyncFnOnce(&'t mut Edit, &'t mut Tx) -> TxResult<T>
    + for<'t> SendCall<&'t mut Edit, &'t mut Tx, TxResult<T>>
{
}

impl<Closure, T> Change<T> for Closure where
    Closure: for<'t> AsyncFnOnce(&'t mut Edit, &'t mut Tx) -> TxResult<T>
        + for<'t> SendCall<&'t mut Edit, &'t mut Tx, TxResult<T>>
{
}

/// A session while it is being changed.
pub struct Edit {
    pub gateway: Gateway,
    pub(super) before: Option<Arc<Session>>,
    pub(super) session: Session,
    pub(super) is_deleted: bool,
    pub(super) answered: Option<(String, Ending)>,
}

impl Edit {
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
        self.session.stop(self.gateway.live_turns.unrecorded(&self.session), tx.now);
    }

    pub fn delete(&mut self, tx: &Tx) {
        self.session.reset(tx.now);
        self.is_deleted = true;
    }

    /// Ends a message that starts no run. Its sender hears of that after the change itself.
    pub fn answer_at_once(&mut self, run_id: &str, ending: Ending) {
        self.answered = Some((run_id.to_owned(), ending));
    }

    fn of(gateway: &Gateway, stored: Arc<Session>) -> Self {
        Self::new(gateway, Session::clone(&stored), Some(stored))
    }

    fn create(
        gateway: &Gateway,
        tx: &Tx,
        address: &CheckedAddress,
        origin: Origin,
    ) -> Result<Self, Error> {
        let origin = checked(origin)?;
        gateway.config.agent(address.agent_id())?;
        let id = Uuid::new_v4().to_string();
        let mut session = Session::new((**address).clone(), id, origin.source, tx.now);
        session.folder = origin.folder.clone();
        Ok(Self::new(gateway, session, None).labelled(tx, &origin))
    }

    fn new(gateway: &Gateway, session: Session, before: Option<Arc<Session>>) -> Self {
        Self { gateway: gateway.clone(), before, session, is_deleted: false, answered: None }
    }

    fn labelled(mut self, tx: &Tx, origin: &Origin) -> Self {
        if origin.label.is_some() {
            self.session.rename(origin.label.clone(), tx.now);
        }
        self
    }
}

fn checked(origin: Origin) -> Result<Origin, Error> {
    Ok(Origin {
        label: short_field("label", origin.label.as_deref(), MAX_LABEL_BYTES)?,
        folder: short_field("folder", origin.folder.as_deref(), MAX_FOLDER_BYTES)?,
        source: origin.source,
    })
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
