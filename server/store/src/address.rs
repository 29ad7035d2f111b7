//! The only kind of address that the store takes, so that none reaches it unchecked.

use std::ops::Deref;

use headway_model::access::SessionPatterns;
use headway_model::address::Address;
use headway_model::session::Session;
use headway_model::wire::{Cause, Code, Error};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Store;

/// A session that whoever named it may reach. It need not exist.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct CheckedAddress(Address);

impl CheckedAddress {
    /// For the gateway's own work, which has no caller to check. Never for a key from a request.
    pub fn own(address: Address) -> Self {
        Self(address)
    }

    /// Whoever holds a session has reached it.
    pub fn of(session: &Session) -> Self {
        Self(session.address.clone())
    }

    /// For stored records. There is no `Deserialize`, which would let a request's params hold one.
    pub(crate) fn from_record<'de, D: Deserializer<'de>>(record: D) -> Result<Self, D::Error> {
        Address::deserialize(record).map(Self)
    }
}

impl Store {
    /// Checks an address for a caller who is limited to `patterns`, and to the subagents of those
    /// sessions. The refusal is the same whether or not the session exists.
    pub async fn check_address(
        &self,
        address: Address,
        patterns: Option<&SessionPatterns>,
    ) -> Result<CheckedAddress, Error> {
        let is_listed = |address: &Address| {
            patterns.is_none_or(|patterns| patterns.matches(&address.display_key()))
        };
        let address = CheckedAddress(address);
        if is_listed(&address) {
            return Ok(address);
        }
        if address.is_subagent()
            && let Some(subagent) = self.session(&address).await?
            && subagent.parent.as_ref().is_some_and(is_listed)
        {
            return Ok(address);
        }
        let message =
            format!("this token does not participate in the session {:?}", address.display_key());
        Err(Error::new(Code::Forbidden, message).because(Cause::SessionParticipationRequired))
    }
}

impl Deref for CheckedAddress {
    type Target = Address;

    fn deref(&self) -> &Address {
        &self.0
    }
}
