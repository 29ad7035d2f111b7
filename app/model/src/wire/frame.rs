//! The envelopes around requests, responses and events.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Error;
use super::json::encode;

const MAX_ID_BYTES: usize = 1024;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Request {
    #[serde(rename = "type")]
    _kind: RequestKind,
    pub id: String,
    pub method: String,
    params: Option<Box<RawValue>>,
    #[serde(rename = "traceparent")]
    _traceparent: Option<String>,
    #[serde(rename = "expectedProfileId")]
    _expected_profile_id: Option<String>,
}

#[derive(Debug, Deserialize)]
enum RequestKind {
    #[serde(rename = "req")]
    Request,
}

/// Why a message is no request.
#[derive(Debug)]
pub enum BadFrame {
    NotJson,
    /// To be answered under `id`.
    Envelope {
        id: String,
        error: Box<Error>,
    },
}

impl Request {
    pub fn parse(message: &[u8]) -> Result<Self, BadFrame> {
        #[derive(Deserialize)]
        struct Identified {
            id: String,
        }
        let is_usable = |id: &str| (1..=MAX_ID_BYTES).contains(&id.len());
        let fault = match serde_json::from_slice::<Self>(message) {
            Ok(request) if is_usable(&request.id) => return Ok(request),
            Ok(_) => format!("id must be 1 to {MAX_ID_BYTES} bytes"),
            Err(error) => error.to_string(),
        };
        serde_json::from_slice::<IgnoredAny>(message).map_err(|_| BadFrame::NotJson)?;
        let id = serde_json::from_slice(message)
            .ok()
            .map(|Identified { id }| id)
            .filter(|id| is_usable(id));
        let error = Box::new(Error::invalid(format!("invalid request frame: {fault}")));
        Err(BadFrame::Envelope { id: id.unwrap_or_else(|| "invalid".to_owned()), error })
    }

    pub fn params(&self) -> &str {
        self.params.as_deref().map_or("{}", RawValue::get)
    }
}

pub fn request(id: &str, method: &str, params: &impl Serialize) -> String {
    format!(
        r#"{{"type":"req","id":{},"method":{},"params":{}}}"#,
        encode(&id),
        encode(&method),
        encode(params)
    )
}

/// `outcome` holds a payload that is already JSON.
pub fn response(id: &str, outcome: &Result<String, Error>) -> String {
    match outcome {
        Ok(payload) => {
            format!(r#"{{"type":"res","id":{},"ok":true,"payload":{payload}}}"#, encode(&id))
        }
        Err(error) => {
            format!(r#"{{"type":"res","id":{},"ok":false,"error":{}}}"#, encode(&id), encode(error))
        }
    }
}

/// `payload` is already JSON, so that it is encoded once for all connections.
pub fn event(name: &str, payload: &str, seq: Option<u64>) -> String {
    match seq {
        Some(seq) => {
            format!(r#"{{"type":"event","event":"{name}","payload":{payload},"seq":{seq}}}"#)
        }
        None => format!(r#"{{"type":"event","event":"{name}","payload":{payload}}}"#),
    }
}

/// What a client receives.
#[derive(Debug, Deserialize)]
#[serde(tag = "type")]
pub enum Incoming {
    #[serde(rename = "res")]
    Response(Response),
    #[serde(rename = "event")]
    Event(Notice),
}

#[derive(Debug, Deserialize)]
pub struct Response {
    pub id: String,
    #[serde(default)]
    payload: Value,
    error: Option<Error>,
}

/// An event as a client receives it.
#[derive(Debug, Clone, Deserialize)]
pub struct Notice {
    pub event: String,
    #[serde(default)]
    pub payload: Value,
}

impl Response {
    pub fn outcome<T: DeserializeOwned>(self) -> Result<T, Error> {
        match self.error {
            Some(error) => Err(error),
            None => T::deserialize(&self.payload).map_err(|error| {
                Error::new(
                    super::Code::Unavailable,
                    format!("the gateway's answer is not understood: {error}"),
                )
            }),
        }
    }
}

impl Notice {
    /// The payload, if this is an `E`.
    pub fn decode<E: super::events::Event>(&self) -> Option<E> {
        (self.event == E::NAME).then(|| E::deserialize(&self.payload).ok()).flatten()
    }
}
