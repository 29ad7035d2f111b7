//! Sending a request, and reading the events of its answer.

use std::pin::pin;

use futures::future::BoxFuture;
use futures::{StreamExt, stream};
use headway_model::time::exact_duration;
use headway_model::wire::json::replace_lone_surrogates;
use headway_system::clock;
use parking_lot::Mutex;
use reqwest::{Method, Response};
use serde_json::Value;
use sse_stream::SseStream;
use tokio::time::timeout;

use crate::Endpoint;
use crate::apis::Outgoing;
use crate::failure::Failure;
use crate::reply::Gathered;

/// Its text and tool calls.
const MAX_REPLY_BYTES: usize = 1 << 20;
/// With reasoning, and all that surrounds each token.
const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_EVENT_BYTES: usize = 8 << 20;

/// The bytes that have come, which the parser of events neither bounds nor keeps.
#[derive(Default)]
struct Received {
    total: usize,
    since_event: Vec<u8>,
    failure: Option<Failure>,
}

/// Boxed, so that it is compiled here and not in each caller.
pub fn read<'a>(
    endpoint: &'a Endpoint<'a>,
    outgoing: &'a Outgoing,
    gathered: &'a mut Gathered,
    on_text: &'a mut (dyn FnMut(&str) + Send),
) -> BoxFuture<'a, Result<(), Failure>> {
    Box::pin(async move {
        let request = endpoint.request(Method::POST, &outgoing.path)?.json(&outgoing.body);
        let response = patiently(endpoint, request.send()).await?;
        if !response.status().is_success() {
            return Err(
                patiently(endpoint, async { Ok(Failure::of_response(response).await) }).await?
            );
        }
        let received = Mutex::new(Received::default());
        let chunks = stream::unfold(response, async |mut response| {
            let chunk = patiently(endpoint, response.chunk()).await.transpose()?;
            let chunk = chunk.and_then(|chunk| received.lock().add(&chunk).map(|()| chunk));
            let chunk = chunk.map_err(|failure| received.lock().failure = Some(failure)).ok()?;
            Some((Ok::<_, std::convert::Infallible>(chunk), response))
        });
        let mut events = pin!(SseStream::from_bytes_stream(chunks));
        while !gathered.is_closed
            && let Some(Ok(event)) = events.next().await
        {
            received.lock().since_event.clear();
            let shown = gathered.text.len();
            take(
                endpoint,
                gathered,
                event.event.as_deref(),
                event.data.as_deref().unwrap_or_default(),
            )?;
            if gathered.text.len() > shown {
                on_text(&gathered.text[shown..]);
            }
        }
        if gathered.has_ended { Ok(()) } else { Err(received.lock().why_it_ended()) }
    })
}

fn take(
    endpoint: &Endpoint,
    gathered: &mut Gathered,
    name: Option<&str>,
    data: &str,
) -> Result<(), Failure> {
    if data.trim() == "[DONE]" {
        (gathered.has_ended, gathered.is_closed) = (true, true);
    }
    if gathered.is_closed || data.trim().is_empty() {
        return Ok(());
    }
    // To skip it could leave a gap in a call's arguments.
    let data: Value = serde_json::from_str(&replace_lone_surrogates(data))
        .map_err(|_| Failure::passing("it sent an event that is no JSON".to_owned()))?;
    let name = data["type"].as_str().or(name).unwrap_or_default();
    if name == "error" || !data["error"].is_null() {
        return Err(Failure::of_body(None, &data));
    }
    endpoint.api.dialect().read(gathered, name, &data)?;
    if gathered.size() > MAX_REPLY_BYTES { Err(too_much(MAX_REPLY_BYTES)) } else { Ok(()) }
}

async fn patiently<T>(
    endpoint: &Endpoint<'_>,
    work: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Failure> {
    let silent =
        |_| Failure::lasting(format!("it sent nothing for {}", exact_duration(endpoint.timeout)));
    Ok(timeout(clock::duration(endpoint.timeout), work).await.map_err(silent)??)
}

/// At most about `limit` bytes of it.
pub async fn body_of(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(body)
}

impl Received {
    fn add(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        self.total += chunk.len();
        self.since_event.extend(chunk);
        match (self.total > MAX_STREAM_BYTES, self.since_event.len() > MAX_EVENT_BYTES) {
            (true, _) => Err(too_much(MAX_STREAM_BYTES)),
            (_, true) => Err(too_much(MAX_EVENT_BYTES)),
            _ => Ok(()),
        }
    }

    /// Gemini and some local servers send an error as bare JSON.
    fn why_it_ended(&mut self) -> Failure {
        let bare = serde_json::from_slice::<Value>(&self.since_event)
            .ok()
            .filter(|it| !it["error"].is_null());
        let failure = self.failure.take().or(bare.map(|body| Failure::of_body(None, &body)));
        failure
            .unwrap_or_else(|| Failure::passing("its stream ended before the reply did".to_owned()))
    }
}

fn too_much(limit: usize) -> Failure {
    Failure::lasting(format!("its reply exceeds {limit} bytes"))
}
