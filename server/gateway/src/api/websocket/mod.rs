//! One WebSocket connection, from challenge to close.

mod handshake;
mod socket;

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use headway_model::wire::events::{AccessChanged, Challenge, Event, Shutdown};
use headway_model::wire::frame::{self, BadFrame, Request};
use headway_model::wire::handshake::CONNECT;
use headway_model::wire::{Error, json};
use hyper::upgrade::Upgraded;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use uuid::Uuid;

use self::socket::{Close, Socket};
use crate::Gateway;
use crate::access::{Authenticator, Caller};
use crate::events::Announcement;

/// Beyond this the socket is not read, so a hasty client is slowed instead of refused.
const MAX_REQUESTS_IN_FLIGHT: usize = 64;
const HANDSHAKE_TIME: Duration = Duration::from_secs(15);
const PING_INTERVAL: Duration = Duration::from_secs(25);

pub async fn serve(
    gateway: Gateway,
    authenticator: &Authenticator,
    upgraded: Upgraded,
    cookie: Option<String>,
) {
    let mut socket = Socket::new(upgraded).await;
    let close = match gateway
        .stopping
        .run_until_cancelled(greet(&gateway, authenticator, &mut socket, cookie))
        .await
    {
        Some(Ok((caller, announcements))) => {
            let mut connection = Connection {
                gateway: &gateway,
                socket: &mut socket,
                caller: Arc::new(caller),
                announcements,
                requests: JoinSet::new(),
            };
            gateway.metrics.connections.inc();
            let Err(close) = connection.run().await;
            gateway.metrics.connections.dec();
            // A request that was taken is carried out, even if nobody waits for its answer.
            connection.requests.detach_all();
            close
        }
        Some(Err(close)) => close,
        None => Close::STOPPING,
    };
    match close {
        Close::STOPPING => socket.queue_event(&Shutdown { reason: close.1.to_owned() }),
        Close::BEHIND => gateway.metrics.slow_readers.inc(),
        _ => {}
    }
    socket.close(close).await;
}

type Announcements = Receiver<Arc<Announcement>>;

async fn greet(
    gateway: &Gateway,
    authenticator: &Authenticator,
    socket: &mut Socket,
    cookie: Option<String>,
) -> Result<(Caller, Announcements), Close> {
    let challenge = Challenge { nonce: Uuid::new_v4().to_string(), ts: gateway.clock.now() };
    socket.queue(frame::event(Challenge::NAME, &json::encode(&challenge), None));
    socket.flush().await?;
    let first_message = async {
        loop {
            if let Some(data) = socket.receive().await? {
                return Ok(data);
            }
        }
    };
    let message =
        timeout(HANDSHAKE_TIME, first_message).await.unwrap_or(Err(Close::NO_HANDSHAKE))?;
    // Listening starts before the token is looked up, so no revocation can slip between the two.
    let announcements = gateway.hub.listen();
    match handshake::accept(gateway, authenticator, &message, cookie.as_deref()).await {
        Ok((caller, hello)) => {
            socket.trust();
            socket.queue(hello);
            Ok((caller, announcements))
        }
        Err(refusal) => {
            refusal.response.into_iter().for_each(|response| socket.queue(response));
            Err(refusal.close)
        }
    }
}

struct Connection<'a> {
    gateway: &'a Gateway,
    socket: &'a mut Socket,
    caller: Arc<Caller>,
    announcements: Announcements,
    requests: JoinSet<String>,
}

impl Connection<'_> {
    async fn run(&mut self) -> Result<std::convert::Infallible, Close> {
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut is_silent = false;
        let mut stopping = std::pin::pin!(self.gateway.stopping.cancelled());
        loop {
            self.socket.flush().await?;
            tokio::select! {
                () = &mut stopping => return Err(Close::STOPPING),
                announcement = self.announcements.recv() => {
                    self.hear(&*announcement.map_err(|_| Close::BEHIND)?)?;
                    if !self.requests.is_empty() {
                        // The answer to a write is a moment behind its event, and can share its packet.
                        tokio::task::yield_now().await;
                    }
                    self.queue_ready(None)?;
                }
                Some(response) = self.requests.join_next() => self.queue_ready(response.ok())?,
                message = self.socket.receive(), if self.requests.len() < MAX_REQUESTS_IN_FLIGHT => {
                    is_silent = false;
                    if let Some(message) = message? {
                        // A revocation that is already announced applies to this request.
                        self.hear_waiting()?;
                        self.take(&message).await;
                    }
                }
                _ = pings.tick() => {
                    if std::mem::replace(&mut is_silent, true) {
                        return Err(Close::GONE);
                    }
                    self.socket.queue_ping();
                }
            }
        }
    }

    async fn take(&mut self, message: &[u8]) {
        let request = match Request::parse(message) {
            Ok(request) => request,
            Err(BadFrame::NotJson) => return,
            Err(BadFrame::Envelope { id, error }) => {
                return self.socket.queue(frame::response(&id, &Err(*error)));
            }
        };
        let (gateway, caller) = (self.gateway.clone(), self.caller.clone());
        let mut response = async move {
            let outcome = match request.method.as_str() {
                CONNECT => Err(Error::invalid("connect is only valid as the first request")),
                method => super::rpc::dispatch(&gateway, &caller, method, request.params()).await,
            };
            frame::response(&request.id, &outcome)
        }
        .boxed();
        // The first poll happens here: it answers cached reads at once, and queues writes in the
        // order they were sent. The rest runs apart, so a slow reader never holds the database.
        match futures::poll!(&mut response) {
            Poll::Ready(response) if self.announcements.is_empty() => self.socket.queue(response),
            Poll::Ready(response) => drop(self.requests.spawn(std::future::ready(response))),
            Poll::Pending => drop(self.requests.spawn(response)),
        }
    }

    /// A write's event reaches its writer before the response does.
    fn queue_ready(&mut self, first: Option<String>) -> Result<(), Close> {
        let responses: Vec<_> = first
            .into_iter()
            .chain(std::iter::from_fn(|| self.requests.try_join_next()).flatten())
            .collect();
        self.hear_waiting()?;
        responses.into_iter().for_each(|response| self.socket.queue(response));
        Ok(())
    }

    fn hear_waiting(&mut self) -> Result<(), Close> {
        for _ in 0..self.announcements.len() {
            match self.announcements.try_recv() {
                Ok(announcement) => self.hear(&announcement)?,
                Err(TryRecvError::Lagged(_)) => return Err(Close::BEHIND),
                Err(_) => break,
            }
        }
        Ok(())
    }

    fn hear(&mut self, announcement: &Announcement) -> Result<(), Close> {
        match announcement {
            Announcement::Event(event) => {
                if let Some(payload) = self.caller.payload(event) {
                    self.socket.queue_encoded_event(event.name, payload);
                }
            }
            Announcement::Gap => return Err(Close::BEHIND),
            Announcement::TokenChanged { name, token } if name == self.caller.token_name() => {
                let sessions = token.as_ref().ok_or(Close::REVOKED)?.sessions.clone();
                self.caller = Arc::new(self.caller.with_sessions(sessions));
                self.socket.queue_event(&AccessChanged {});
            }
            _ => {}
        }
        Ok(())
    }
}
