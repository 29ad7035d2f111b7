//! Turns a presented token into a caller, and slows down those who guess.

use std::time::Duration;

use headway_model::wire::{Cause, Error};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tracing::{Instrument, info_span};
use uuid::Uuid;

use super::Caller;
use crate::Gateway;

pub const OWNER: &str = "owner";
const FREE_FAILURES: u32 = 3;
const DELAY_STEP: Duration = Duration::from_millis(100);
const MAX_DELAY: Duration = Duration::from_secs(2);
const FORGET_AFTER: Duration = Duration::from_secs(60);

pub struct Authenticator {
    pub(super) gateway: Gateway,
    pub(super) owner_hashes: [String; 2],
    /// How many in a row, and when the last was.
    failures: Mutex<(u32, Duration)>,
}

impl Authenticator {
    pub fn new(gateway: Gateway, owner_tokens: [&str; 2]) -> Self {
        Self { gateway, owner_hashes: owner_tokens.map(hash), failures: Mutex::default() }
    }

    /// A good token is never delayed, so a flood of bad ones locks nobody out.
    pub async fn admit(&self, token: &str) -> Result<Caller, Error> {
        // Comparing hashes tells a timing observer nothing about the token.
        self.admit_by_hash(hash(token)).await
    }

    pub(super) async fn admit_by_hash(&self, hash: String) -> Result<Caller, Error> {
        if self.owner_hashes.contains(&hash) {
            return Ok(Caller::owner());
        }
        let lookup = self.gateway.store.token_with_hash(&hash);
        if let Some(token) = lookup.instrument(info_span!("token_lookup")).await? {
            return Ok(Caller::new(token.name, token.scope, token.sessions));
        }
        self.gateway.metrics.bad_tokens.inc();
        self.gateway.clock.sleep(delay(self.count_failure())).await;
        Err(Error::invalid("the token is wrong or was revoked").because(Cause::AuthTokenMismatch))
    }

    fn count_failure(&self) -> u32 {
        let (count, last) = &mut *self.failures.lock();
        let now = self.gateway.clock.monotonic();
        *count = if now - *last > FORGET_AFTER { 1 } else { count.saturating_add(1) };
        *last = now;
        *count
    }
}

/// 244 random bits.
pub fn generate_token() -> String {
    format!("hw_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

pub fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

fn delay(failures: u32) -> Duration {
    DELAY_STEP.saturating_mul(failures.saturating_sub(FREE_FAILURES)).min(MAX_DELAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_slips_are_free_and_the_delay_has_a_ceiling() {
        assert_eq!(
            [3, 4, 13, u32::MAX].map(|failures| delay(failures).as_millis()),
            [0, 100, 1000, 2000]
        );
    }
}
