//! One WebSocket connection, from challenge to close.

mod handshake;
mod requests;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use headway_model::wire::events::{AccessChanged, Challenge, Event, Shutdown};
use headway_model::wire::{frame, json};
use hyper::upgrade::Upgraded;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until, timeout};
use uuid::Uuid;

use self::requests::Requests;
use self::socket::{Activity, Close, Socket};
use crate::Gateway;
use crate::access::{Authenticator, Caller};
use crate::events::Announcement;

const HANDSHAKE_TIME: Duration = Duration::from_secs(15);
/// For a reader to take any of what waits for it.
const STALL_TIME: Duration = Duration::from_secs(25);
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
                requests: Requests::default(),
            };
            gateway.metrics.connections.inc();
            let Err(close) = connection.run().await;
            gateway.metrics.connections.dec();
            if close == Close::GONE {
                gateway.stopping.run_until_cancelled(connection.start_the_rest()).await;
            }
            connection.requests.detach();
            close
        }
        Some(Err(close)) => close,
        None => Close::STOPPING,
    };
    match close {
        Close::STOPPING => _ = socket.queue_event(&Shutdown { reason: close.1.to_owned() }),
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
    let first_message = async {
        loop {
            if let Activity::Message(data) = socket.exchange(true).await? {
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
    requests: Requests,
}

impl Connection<'_> {
    async fn run(&mut self) -> Result<std::convert::Infallible, Close> {
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut is_silent, mut stalled_since) = (false, None);
        let mut stopping = std::pin::pin!(self.gateway.stopping.cancelled());
        loop {
            if self.socket.send().await? {
                (is_silent, stalled_since) = (false, None);
            }
            if self.socket.is_blocked() {
                stalled_since.get_or_insert_with(Instant::now);
            }
            // Answers that are not read must not pile up.
            let can_start = self.requests.can_start() && !self.socket.is_blocked();
            tokio::select! {
                () = std::future::ready(()), if can_start => {
                    // A revocation that is already announced applies to this request.
                    self.hear_waiting()?;
                    let response = self.requests.start(self.gateway, &self.caller).await;
                    self.respond(response)?;
                }
                () = &mut stopping => return Err(Close::STOPPING),
                Some(()) = OptionFuture::from(stalled_since.map(|since| sleep_until(since + STALL_TIME))) => {
                    return Err(Close::BEHIND);
                }
                _ = pings.tick() => {
                    let (is_blocked, is_heard) = (self.socket.is_blocked(), self.requests.has_room());
                    if std::mem::replace(&mut is_silent, is_heard) && is_heard {
                        return Err(if is_blocked { Close::BEHIND } else { Close::GONE });
                    }
                    self.socket.queue_ping();
                }
                activity = self.socket.exchange(self.requests.has_room()) => match activity? {
                    Activity::Message(message) => {
                        is_silent = false;
                        self.requests.add(message);
                    }
                    Activity::Heartbeat => is_silent = false,
                    Activity::Progress => (is_silent, stalled_since) = (false, None),
                },
                announcement = self.announcements.recv() => {
                    self.hear(&*announcement.map_err(|_| Close::BEHIND)?)?;
                    if self.requests.is_any_under_way() {
                        // The answer to a write is a moment behind its event, and can share its packet.
                        tokio::task::yield_now().await;
                    }
                    let responses = self.requests.ready_responses();
                    self.respond(responses)?;
                }
                Some(responses) = self.requests.responses() => self.respond(responses)?,
            }
        }
    }

    /// A client may close right after it has sent its writes.
    async fn start_the_rest(&mut self) -> Result<(), Close> {
        while self.requests.is_any_waiting() {
            self.hear_waiting()?;
            match self.requests.can_start() {
                true => drop(self.requests.start(self.gateway, &self.caller).await),
                false => drop(self.requests.responses().await),
            }
        }
        Ok(())
    }

    /// A write's event reaches its writer before the response does.
    fn respond(&mut self, responses: impl IntoIterator<Item = String>) -> Result<(), Close> {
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
                    self.socket.queue_encoded_event(event.name, payload.clone())?;
                }
            }
            Announcement::Gap => return Err(Close::BEHIND),
            Announcement::TokenChanged { name, token } if name == self.caller.token_name() => {
                let sessions = token.as_ref().ok_or(Close::REVOKED)?.sessions.clone();
                self.caller = Arc::new(self.caller.with_sessions(sessions));
                self.socket.queue_event(&AccessChanged {})?;
            }
            Announcement::SignedOut(id) if self.caller.sign_in() == Some(id) => {
                return Err(Close::SIGNED_OUT);
            }
            _ => {}
        }
        Ok(())
    }
}
