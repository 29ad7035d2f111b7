//! A browser's sign-in has two secrets, and neither is the token. Browsers send the cookie to every
//! port of the host, so it only reads. The key is in the page's own storage, and adds the rest.

use headway_model::access::Scope;
use headway_model::wire::{Cause, Error};
use headway_store::{SignIn, Tx, TxResult};

use super::authenticator::{OWNER, hash};
use super::{Authenticator, Caller, generate_token, pairing};
use crate::Gateway;
use crate::events::Announcement;

const COOKIE_PREFIX: &str = "signin_";

pub struct SignInSecrets {
    pub cookie: String,
    pub key: String,
}

impl Authenticator {
    /// Ends the sign-in that the browser has, unless that is for the same token.
    pub async fn sign_in(&self, token: &str, cookie: Option<&str>) -> Result<SignInSecrets, Error> {
        let paired = pairing::redeem(&self.gateway, token).await?;
        let token = paired.as_deref().unwrap_or(token);
        let token_name = self.admit(token).await?.token_name;
        let secrets_of = |cookie: &str| SignInSecrets {
            cookie: cookie.to_owned(),
            key: hash(&format!("key {cookie} {token}")),
        };
        let earlier = match cookie {
            Some(cookie) => self.gateway.store.sign_in(&hash(cookie)).await.ok().flatten(),
            None => None,
        };
        if let Some((cookie, earlier)) = cookie.zip(earlier)
            && earlier.token_proof == proof(cookie, &hash(token))
        {
            return Ok(secrets_of(cookie));
        }
        let secrets = secrets_of(&generate_token().replace("hw_", COOKIE_PREFIX));
        let sign_in = SignIn {
            id: hash(&secrets.cookie),
            token_name,
            token_proof: proof(&secrets.cookie, &hash(token)),
            key_hash: hash(&secrets.key),
        };
        let ended = cookie.map(hash);
        let stored = self.gateway.write(async move |gateway, tx| {
            if let Some(id) = ended {
                end(gateway, tx, id).await?;
            }
            tx.add_sign_in(&sign_in);
            Ok(())
        });
        stored.await.map(|()| secrets)
    }

    pub async fn sign_out(&self, cookie: &str) -> Result<(), Error> {
        let id = hash(cookie);
        // Anyone can ask for this, and only a sign-in is worth a write.
        if self.gateway.store.sign_in(&id).await?.is_none() {
            return Ok(());
        }
        self.gateway.write(async move |gateway, tx| end(gateway, tx, id).await).await
    }

    /// For a page, which only reads, and shows the controls that its socket will have.
    pub async fn admit_page(&self, cookie: &str) -> Result<Caller, Error> {
        Ok(self.admit_cookie(cookie, &[]).await?.0)
    }

    pub async fn admit_socket(&self, cookie: &str, keys: &[String]) -> Result<Caller, Error> {
        Ok(match self.admit_cookie(cookie, keys).await? {
            (caller, true) => caller,
            (caller, false) => Caller { scope: caller.scope.min(Some(Scope::Read)), ..caller },
        })
    }

    /// Also says whether it has proved all of the token's rights.
    async fn admit_cookie(&self, cookie: &str, keys: &[String]) -> Result<(Caller, bool), Error> {
        if SignInSecrets::is_token(cookie) {
            return Ok((self.admit(cookie).await?, true));
        }
        let ended = || Error::invalid("the sign-in has ended").because(Cause::AuthTokenMismatch);
        let store = &self.gateway.store;
        let SignIn { id, token_name, token_proof, key_hash } =
            store.sign_in(&hash(cookie)).await?.ok_or_else(ended)?;
        let token_hashes = match token_name == OWNER {
            true => self.owner_hashes.to_vec(),
            false => Vec::from_iter(store.token_hash(&token_name).await?),
        };
        let token_hash = token_hashes.into_iter().find(|it| proof(cookie, it) == token_proof);
        let caller = self.admit_by_hash(token_hash.ok_or_else(ended)?).await?;
        Ok((Caller { sign_in: Some(id), ..caller }, keys.iter().any(|key| hash(key) == key_hash)))
    }
}

impl SignInSecrets {
    /// Whether a cookie is in the first release's form, which was the token itself.
    pub fn is_token(cookie: &str) -> bool {
        !cookie.starts_with(COOKIE_PREFIX)
    }
}

/// Without the cookie, the store's copy of this is no help in guessing a token that a person chose.
fn proof(cookie: &str, token_hash: &str) -> String {
    hash(&format!("proof {cookie} {token_hash}"))
}

async fn end(gateway: &Gateway, tx: &mut Tx, id: String) -> TxResult<()> {
    tx.delete_sign_in(&id);
    for kept in tx.alert_rules().await?.iter().filter(|it| it.sign_in.as_ref() == Some(&id)) {
        tx.delete_alert_rule(&kept.rule.id).await?;
    }
    gateway.announce_after(tx, Announcement::SignedOut(id));
    Ok(())
}
