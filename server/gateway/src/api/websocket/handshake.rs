//! Judges a connection's first message.

use headway_model::chat::Via;
use headway_model::wire::frame::{self, BadFrame, Request};
use headway_model::wire::handshake::*;
use headway_model::wire::{Cause, Code, Error, events, json, methods};
use serde_json::json;
use uuid::Uuid;

use super::socket::{Close, MAX_BACKLOG_BYTES, MAX_FIRST_MESSAGE_BYTES, MAX_MESSAGE_BYTES};
use crate::access::{Authenticator, Caller};
use crate::cards::first_viewer;
use crate::{Gateway, health};

pub struct Refusal {
    pub response: Option<String>,
    pub close: Close,
}

/// The caller and the `hello-ok` response. `cookie` stands in for a missing `auth`.
pub async fn accept(
    gateway: &Gateway,
    authenticator: &Authenticator,
    message: &[u8],
    cookie: Option<&str>,
) -> Result<(Caller, String), Refusal> {
    let silently = |close| Refusal { response: None, close };
    if message.len() > MAX_FIRST_MESSAGE_BYTES {
        return Err(silently(Close::TOO_BIG));
    }
    let request = Request::parse(message).map_err(|fault| match fault {
        BadFrame::NotJson => silently(Close::NO_HANDSHAKE),
        BadFrame::Envelope { .. } => silently(Close::REFUSED),
    })?;
    match admit(gateway, authenticator, &request, cookie).await {
        Ok((caller, scopes)) => {
            let hello = hello(gateway, &caller, scopes);
            Ok((caller, frame::response(&request.id, &Ok(hello))))
        }
        Err(error) => {
            let close = match error.cause() {
                Some(Cause::ProtocolMismatch) => Close::WRONG_PROTOCOL,
                _ if error.retryable => Close::TRY_LATER,
                _ => Close::REFUSED,
            };
            Err(Refusal { response: Some(frame::response(&request.id, &Err(error))), close })
        }
    }
}

async fn admit(
    gateway: &Gateway,
    authenticator: &Authenticator,
    request: &Request,
    cookie: Option<&str>,
) -> Result<(Caller, Vec<String>), Error> {
    if request.method != CONNECT {
        return Err(Error::invalid("invalid handshake: the first request must be connect"));
    }
    let connect: Connect = json::params(CONNECT, request.params())?;
    if let Some(field) = connect.unknown_field() {
        return Err(Error::invalid(format!("invalid connect params: unknown field `{field}`")));
    }
    if !(connect.min_protocol..=connect.max_protocol).contains(&PROTOCOL) {
        let mismatch = Error::invalid(format!("this gateway speaks protocol {PROTOCOL}"));
        return Err(mismatch.because(Cause::ProtocolMismatch).with("expectedProtocol", PROTOCOL));
    }
    if connect.role == Role::Node {
        return Err(Error::new(
            Code::NotPaired,
            "this gateway has no nodes; connect with the role operator",
        ));
    }
    let Auth { token, password, sign_in_keys } = connect.auth.unwrap_or_default();
    let missing = || {
        Error::new(Code::NotPaired, "a token is required in auth.token")
            .because(Cause::DeviceIdentityRequired)
    };
    let caller = match token.or(password) {
        Some(token) => authenticator.admit(&token).await?,
        None => authenticator.admit_socket(cookie.ok_or_else(missing)?, &sign_in_keys).await?,
    };
    let via = match connect.client.mode {
        ClientMode::Ui | ClientMode::Webchat => Via::Page,
        ClientMode::Cli => Via::CommandLine,
        _ => Via::Api,
    };
    if via == Via::Page {
        first_viewer::note(gateway).await;
    }
    let mut caller = caller.coming(via);
    let scopes = caller.narrow(&connect.scopes);
    Ok((caller, scopes))
}

fn hello(gateway: &Gateway, caller: &Caller, scopes: Vec<String>) -> String {
    let features = Features {
        methods: methods::ALL.iter().map(|(name, _)| (*name).to_owned()).collect(),
        events: events::NAMES.iter().map(|name| (*name).to_owned()).collect(),
        capabilities: vec![AGENT_SCOPE_CAPABILITY.to_owned()],
    };
    json::encode(&json!({
        "type": "hello-ok",
        "protocol": PROTOCOL,
        "server": { "version": env!("CARGO_PKG_VERSION"), "connId": Uuid::new_v4().to_string() },
        "features": features,
        "snapshot": {
            "presence": [],
            "health": health::snapshot(gateway),
            "stateVersion": { "presence": 0, "health": 0 },
            "uptimeMs": gateway.started.elapsed().as_millis() as u64,
        },
        "auth": Granted { role: Role::Operator, scopes, token_name: caller.token_name().to_owned(), level: caller.scope() },
        "policy": { "maxPayload": MAX_MESSAGE_BYTES, "maxBufferedBytes": MAX_BACKLOG_BYTES, "tickIntervalMs": TICK_INTERVAL },
    }))
}
