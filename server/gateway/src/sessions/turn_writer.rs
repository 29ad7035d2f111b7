//! How an agent changes its session. During a turn every write is checked, in its own
//! transaction, against the turn still being the session's: so nothing from before a reset, a stop
//! or a delete can land.

use std::sync::Arc;
use std::time::Duration;

use headway_llm::Thoughts;
use headway_model::address::Address;
use headway_model::chat::{Body, Prompt, Request, Resolution};
use headway_model::session::{Session, TurnKind};
use headway_model::usage::Spending;
use headway_model::wire::Error;
use headway_model::{DAY, Millis};
use headway_store::{CheckedAddress, until_stored};
use headway_system::clock;
use parking_lot::Mutex;
use uuid::Uuid;

use super::edit::{Change, IfMissing, edit};
use crate::Gateway;
use crate::runtime::live_turns::LiveTurn;

const LONGEST_WAIT_FOR_A_PERSON: Millis = DAY;

pub struct TurnWriter {
    pub gateway: Gateway,
    pub address: CheckedAddress,
    /// `None` for a tool that is invoked with no run.
    pub turn: Option<Arc<LiveTurn>>,
    /// In the clock's monotonic time. It moves back by the time spent waiting for a person.
    deadline: Mutex<Duration>,
}

impl TurnWriter {
    pub fn new(gateway: Gateway, address: CheckedAddress, turn: Option<Arc<LiveTurn>>) -> Self {
        let deadline =
            Mutex::new(gateway.clock.monotonic() + clock::duration(gateway.config.runs.max_time));
        Self { gateway, address, turn, deadline }
    }

    pub fn kind(&self) -> TurnKind {
        self.turn.as_ref().map_or(TurnKind::Reply, |turn| turn.kind)
    }

    /// The session as last committed, while the turn lasts.
    pub fn session(&self) -> Option<Arc<Session>> {
        self.turn.as_ref()?.session.borrow().clone()
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.lock().saturating_sub(self.gateway.clock.monotonic())
    }

    /// Applies a rule of the model to the session, and saves it.
    pub async fn edit<T: Clone + Send + Sync + 'static>(
        &self,
        change: impl FnOnce(&mut Session, Millis) -> T + Clone + Send + Sync + 'static,
    ) -> Result<T, Error> {
        self.write(async move |session, tx| Ok(change(session, tx.now))).await
    }

    /// Adds the run's own messages, and returns the place of the last. Work that is done must not be
    /// lost to an outage of the database, so that is waited out.
    pub async fn record(&self, bodies: Vec<Body>) -> Result<Option<i64>, Error> {
        self.record_with(bodies, None, None).await
    }

    /// As `record`, with the thoughts behind the last message and what its request used.
    pub async fn record_with(
        &self,
        bodies: Vec<Body>,
        thoughts: Option<Thoughts>,
        spending: Option<Spending>,
    ) -> Result<Option<i64>, Error> {
        let count = |session: &Session| session.turn().map(|turn| turn.recorded);
        let before = self.session().and_then(|session| count(&session));
        until_stored(|| {
            let (bodies, thoughts) = (bodies.clone(), thoughts.clone());
            self.write(async move |session, tx| {
                // A commit that seemed to fail has landed.
                if count(session) != before {
                    return Ok(Some(session.conversation().length));
                }
                let seq = bodies.into_iter().fold(None, |_, body| session.record(body, tx.now));
                seq.zip(thoughts)
                    .into_iter()
                    .for_each(|(seq, it)| tx.add_thoughts(session, seq, &it));
                session.spend(spending);
                Ok(seq)
            })
        })
        .await
    }

    /// As `edit`, for a change that needs the transaction or may refuse.
    pub async fn write<T: Clone + Send + Sync + 'static>(
        &self,
        change: impl Change<T> + Clone + Sync + 'static,
    ) -> Result<T, Error> {
        let turn = self.turn.clone();
        edit(&self.gateway, self.address.clone(), IfMissing::Refuse, async move |session, tx| {
            if turn.is_some_and(|turn| !turn.is_held_in(session)) {
                Err(Error::invalid("the run was stopped or its session reset"))?;
            }
            change.start(session, tx).await
        })
        .await
    }

    /// Waits for a person. With no answer in a day, it counts as skipped.
    pub async fn ask(&self, request: Request) -> Result<Resolution, Error> {
        let turn = self.turn.as_ref().ok_or_else(|| {
            Error::invalid(
                "this needs a person's answer or approval, which only a run can wait for",
            )
        })?;
        let (id, now) = (Uuid::new_v4().to_string(), self.gateway.clock.now());
        let prompt = Prompt {
            parent_session_key: turn.opening.parent.as_ref().map(Address::display_key),
            ..Prompt::new(id, self.address.display_key(), turn.id.clone(), now, request)
        };
        self.edit(|session, now| session.open_prompt(prompt, now)).await?;

        let longest = clock::duration(LONGEST_WAIT_FOR_A_PERSON);
        let remaining = self.time_left();
        *self.deadline.lock() = self.gateway.clock.monotonic() + longest + remaining;
        let resolution_in =
            |session: &Option<Arc<Session>>| session.as_ref()?.turn()?.resolution.clone();
        let mut session = turn.session.subscribe();
        let resolved = async {
            resolution_in(
                &*session.wait_for(|session| resolution_in(session).is_some()).await.ok()?,
            )
        };
        let resolution = self.gateway.clock.timeout(longest, resolved).await.flatten();
        *self.deadline.lock() = self.gateway.clock.monotonic() + remaining;
        match resolution {
            Some(resolution) => Ok(resolution),
            None => self
                .edit(|session, now| session.resolve_prompt(Resolution::Skipped, now))
                .await
                .map(|()| Resolution::Skipped),
        }
    }
}
