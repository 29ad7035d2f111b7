//! Making, limiting and revoking tokens.

use headway_model::access::{Scope, SessionPatterns};
use headway_model::text::check_identifier;
use headway_model::wire::Error;
use headway_model::wire::methods::{
    CreateToken, CreatedToken, ListTokens, RevokeToken, RevokedToken, TokenInfo, TokenList,
    UpdateToken,
};
use headway_store::{KeptRule, Tx, TxResult};

use super::Caller;
use super::authenticator::{OWNER, generate_token, hash};
use crate::Gateway;
use crate::events::Announcement;

const MAX_NAME_BYTES: usize = 128;

pub async fn create(
    gateway: &Gateway,
    _: &Caller,
    params: CreateToken,
) -> Result<CreatedToken, Error> {
    let CreateToken { name, scope, sessions } = params;
    check_name(&name)?;
    let sessions = sessions.map(|sessions| limit(scope, &sessions)).transpose()?;
    let info = TokenInfo { name, scope, sessions, created_at: 0 };
    let token = gateway.write(async move |_, tx| add(tx, info).await).await?;
    Ok(CreatedToken { token })
}

/// Returns its secret.
pub(super) async fn add(tx: &mut Tx, info: TokenInfo) -> TxResult<String> {
    check_unused(tx, &info.name).await?;
    let token = generate_token();
    tx.add_token(&TokenInfo { created_at: tx.now, ..info }, &hash(&token));
    Ok(token)
}

pub(super) async fn check_unused(tx: &mut Tx, name: &str) -> TxResult<()> {
    if tx.token(name).await?.is_some() {
        Err(Error::invalid(format!("a token named {name:?} already exists")))?;
    }
    Ok(())
}

pub async fn list(gateway: &Gateway, _: &Caller, _: ListTokens) -> Result<TokenList, Error> {
    Ok(TokenList { tokens: gateway.store.tokens().await? })
}

pub async fn update(
    gateway: &Gateway,
    _: &Caller,
    UpdateToken { name, sessions }: UpdateToken,
) -> Result<TokenInfo, Error> {
    check_name(&name)?;
    gateway
        .write(async move |gateway, tx| {
            let mut token = tx.token(&name).await?.ok_or_else(|| unknown(&name))?;
            token.sessions = Some(limit(token.scope, &sessions)?);
            tx.update_token(&token);
            gateway.announce_after(
                tx,
                Announcement::TokenChanged { name, token: Some(token.clone()) },
            );
            Ok(token)
        })
        .await
}

pub async fn revoke(
    gateway: &Gateway,
    _: &Caller,
    RevokeToken { name }: RevokeToken,
) -> Result<RevokedToken, Error> {
    check_name(&name)?;
    gateway
        .write(async move |gateway, tx| {
            // One whose record cannot be read can still be revoked.
            if matches!(tx.token(&name).await, Ok(None)) {
                Err(unknown(&name))?;
            }
            tx.delete_token(&name);
            for KeptRule { rule, .. } in tx.alert_rules().await? {
                if rule.token_name == name && rule.ends_with_token() {
                    tx.delete_alert_rule(&rule.id).await?;
                }
            }
            gateway.announce_after(tx, Announcement::TokenChanged { name, token: None });
            Ok(RevokedToken { revoked: true })
        })
        .await
}

/// What shows a session to others must not show a later one that has the same key.
pub async fn end_shares_of(gateway: &Gateway, tx: &mut Tx, display_key: &str) -> TxResult<()> {
    for mut token in tx.tokens_naming(display_key).await? {
        let Some(sessions) = token.sessions.as_mut().filter(|_| token.scope == Scope::View) else {
            continue;
        };
        if !sessions.remove_key(display_key) {
            continue;
        }
        let (name, is_left) = (token.name.clone(), !sessions.as_slice().is_empty());
        if is_left {
            tx.update_token(&token)
        } else {
            tx.delete_token(&name)
        }
        let token = is_left.then_some(token);
        gateway.announce_after(tx, Announcement::TokenChanged { name, token });
    }
    Ok(())
}

pub(super) fn check_name(name: &str) -> Result<(), Error> {
    if name.trim().eq_ignore_ascii_case(OWNER) {
        return Err(Error::invalid("the name \"owner\" is reserved for the owner token"));
    }
    check_identifier("name", name, MAX_NAME_BYTES)
}

fn limit(scope: Scope, sessions: &[String]) -> Result<SessionPatterns, Error> {
    if scope == Scope::Admin {
        return Err(Error::invalid("a token limited to sessions cannot be admin"));
    }
    SessionPatterns::parse(sessions)
}

fn unknown(name: &str) -> Error {
    Error::invalid(format!("there is no token named {name:?}"))
}
