//! Who is calling, and what they may see and do.

mod authenticator;
pub(crate) mod pairing;
mod sign_in;
pub(crate) mod tokens;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use authenticator::{Authenticator, generate_token};
use headway_model::access::{Scope, SessionPatterns};
use headway_model::address::Address;
use headway_model::chat::{Answerer, Via};
use headway_model::session::SessionRow;
use headway_model::wire::Error;
use headway_model::wire::events::Audience;
use headway_store::CheckedAddress;
pub use sign_in::SignInSecrets;

use crate::Gateway;
use crate::events::{Published, Subject};

#[derive(Debug, Clone)]
pub struct Caller {
    token_name: String,
    /// `None` for a connection that asked for no scope.
    scope: Option<Scope>,
    sessions: Option<SessionPatterns>,
    /// The browser's sign-in that it came by.
    sign_in: Option<String>,
    via: Via,
    is_subscribed: Arc<AtomicBool>,
}

impl Caller {
    pub(crate) fn owner() -> Self {
        Self::new(authenticator::OWNER.to_owned(), Scope::Admin, None)
    }

    fn new(token_name: String, scope: Scope, sessions: Option<SessionPatterns>) -> Self {
        let (scope, is_subscribed) = (Some(scope), Arc::default());
        Self { token_name, scope, sessions, sign_in: None, via: Via::Api, is_subscribed }
    }

    /// For someone who acts under a rule that this admin's token made, and that ends with the token.
    pub(crate) fn deputy_of(token_name: String, via: Via) -> Self {
        Self::new(token_name, Scope::Admin, None).coming(via)
    }

    pub(crate) fn coming(self, via: Via) -> Self {
        Self { via, ..self }
    }

    pub(crate) fn answerer(&self) -> Answerer {
        Answerer { token_name: self.token_name.clone(), via: self.via }
    }

    pub fn token_name(&self) -> &str {
        &self.token_name
    }

    pub fn scope(&self) -> Option<Scope> {
        self.scope
    }

    pub(crate) fn sign_in(&self) -> Option<&String> {
        self.sign_in.as_ref()
    }

    /// `None` if the caller participates in every session.
    pub(crate) fn sessions(&self) -> Option<&SessionPatterns> {
        self.sessions.as_ref()
    }

    pub(crate) fn require(&self, scope: Scope) -> Result<(), Error> {
        match self.scope {
            Some(held) if held >= scope => Ok(()),
            Some(Scope::View) if scope == Scope::Read => Err(Error {
                message: "a view token can only read current cards and list sessions".to_owned(),
                ..Error::missing_scope(scope)
            }),
            _ => Err(Error::missing_scope(scope)),
        }
    }

    /// Whether it may have what people and agents said, ran and printed.
    pub(crate) fn reads_text(&self) -> bool {
        self.scope >= Some(Scope::Read)
    }

    pub(crate) fn shown(&self, row: SessionRow) -> SessionRow {
        if self.reads_text() { row } else { row.for_viewers() }
    }

    /// The event's payload as this caller may have it, if it hears the event at all.
    pub(crate) fn payload<'a>(&self, event: &'a Published) -> Option<&'a Arc<str>> {
        let payload =
            || if self.reads_text() { Some(&*event.payload) } else { event.for_viewers() };
        self.hears(event).then(payload)?
    }

    /// Resolves a session that the caller names, and refuses one in which it does not participate.
    pub(crate) async fn address(
        &self,
        gateway: &Gateway,
        key: &str,
        agent_id: Option<&str>,
    ) -> Result<CheckedAddress, Error> {
        if let Some(id) = agent_id {
            gateway.config.agent(&id.trim().to_lowercase())?;
        }
        let address = Address::parse(key, agent_id, gateway.config.default_agent())?;
        gateway.store.check_address(address, self.sessions()).await
    }

    fn hears(&self, event: &Published) -> bool {
        let is_addressed = match event.audience {
            Audience::Everyone => true,
            Audience::Holders(scope) => self.scope >= Some(scope),
            Audience::Subscribers(scope) => {
                self.scope >= Some(scope) && self.is_subscribed.load(Ordering::Relaxed)
            }
        };
        is_addressed && event.about.as_ref().is_none_or(|subject| self.participates(subject))
    }

    pub(crate) fn subscribe(&self) {
        self.is_subscribed.store(true, Ordering::Relaxed);
    }

    /// Narrows the caller to the scopes that its connection asks for, and returns their names.
    pub(crate) fn narrow(&mut self, asked: &[String]) -> Vec<String> {
        let (names, scope) = self.scope.map(|held| held.grant(asked)).unwrap_or_default();
        self.scope = scope;
        names
    }

    pub(crate) fn with_sessions(&self, sessions: Option<SessionPatterns>) -> Self {
        Self { sessions, ..self.clone() }
    }

    pub(crate) fn participates(&self, subject: &Subject) -> bool {
        let mut keys = std::iter::once(&subject.display_key).chain(&subject.parent_key);
        self.sessions.as_ref().is_none_or(|patterns| keys.any(|key| patterns.matches(key)))
    }
}
