//! Making, limiting and revoking tokens.

use headway_model::access::{Scope, SessionPatterns};
use headway_model::text::check_identifier;
use headway_model::wire::Error;
use headway_model::wire::methods::{
    CreateToken, CreatedToken, ListTokens, RevokeToken, RevokedToken, TokenInfo, TokenList,
    UpdateToken,
};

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
    gateway
        .write(async move |_, tx| {
            let token = generate_token();
            let info = TokenInfo { name, scope, sessions, created_at: tx.now };
            if tx.token(&info.name).await?.is_some() {
                Err(Error::invalid(format!("a token named {:?} already exists", info.name)))?;
            }
            tx.add_token(&info, &hash(&token));
            Ok(CreatedToken { token })
        })
        .await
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
            tx.token(&name).await?.ok_or_else(|| unknown(&name))?;
            tx.delete_token(&name);
            gateway.announce_after(tx, Announcement::TokenChanged { name, token: None });
            Ok(RevokedToken { revoked: true })
        })
        .await
}

fn check_name(name: &str) -> Result<(), Error> {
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
