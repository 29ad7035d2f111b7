//! One WebSocket connection, from challenge to close.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use futures::{FutureExt, SinkExt};
use headway_model::wire::events::{AccessChanged, Challenge, Event, Shutdown};
use headway_model::wire::frame::{self, BadFrame, Request};
use headway_model::wire::handshake::CONNECT;
use headway_model::wire::{Error, json};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tokio_tungstenite::tungstenite;
use uuid::Uuid;

use super::handshake;
use crate::access::{Caller, Doorman};
use crate::events::Announcement;
use crate::{Gateway, clock};

pub const MAX_MESSAGE_BYTES: usize = 25 << 20;
/// Beyond this the socket is not read, so a hasty client is slowed instead of refused.
const MAX_REQUESTS_IN_FLIGHT: usize = 128;
const HANDSHAKE_TIME: Duration = Duration::from_secs(15);
const PING_INTERVAL: Duration = Duration::from_secs(25);
const WRITE_TIME: Duration = Duration::from_secs(25);
const CLOSE_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Close(u16, &'static str);

impl Close {
    pub const NO_HANDSHAKE: Self = Self(1000, "no handshake");
    pub const WRONG_PROTOCOL: Self = Self(1002, "protocol mismatch");
    pub const REFUSED: Self = Self(1008, "refused");
    pub const TOO_BIG: Self = Self(1009, "message too big");
    pub const TRY_LATER: Self = Self(1013, "try again later");
    const GONE: Self = Self(1001, "no answer");
    const REVOKED: Self = Self(1008, "token revoked");
    const STOPPING: Self = Self(1012, "gateway stopping");
    const BEHIND: Self = Self(1013, "fell behind; reconnect and read again");
}

pub async fn serve(gateway: Gateway, doorman: &Doorman, socket: WebSocket, cookie: Option<String>) {
    let mut link = Link { socket, outbox: Vec::new(), seq: 0 };
    let close = match gateway
        .stopping
        .run_until_cancelled(greet(&gateway, doorman, &mut link, cookie))
        .await
    {
        Some(Ok((caller, announcements))) => {
            let mut connection = Connection {
                gateway: &gateway,
                link: &mut link,
                caller: Arc::new(caller),
                announcements,
                requests: JoinSet::new(),
            };
            let Err(close) = connection.run().await;
            // A request that was taken is carried out, even if nobody waits for its answer.
            connection.requests.detach_all();
            close
        }
        Some(Err(close)) => close,
        None => Close::STOPPING,
    };
    match close {
        Close::STOPPING => link.queue_event(&Shutdown { reason: close.1.to_owned() }),
        Close::BEHIND => gateway.counters.slow_readers.increment(),
        _ => {}
    }
    link.close(close).await;
}

type Announcements = Receiver<Arc<Announcement>>;

async fn greet(
    gateway: &Gateway,
    doorman: &Doorman,
    link: &mut Link,
    cookie: Option<String>,
) -> Result<(Caller, Announcements), Close> {
    let challenge = Challenge { nonce: Uuid::new_v4().to_string(), ts: clock::now() };
    link.queue(frame::event(Challenge::NAME, &json::encode(&challenge), None));
    link.flush().await?;
    let first_message = async {
        loop {
            if let Some(data) = link.receive().await? {
                return Ok(data);
            }
        }
    };
    let message =
        timeout(HANDSHAKE_TIME, first_message).await.unwrap_or(Err(Close::NO_HANDSHAKE))?;
    // Listening starts before the token is looked up, so no revocation can slip between the two.
    let announcements = gateway.hub.listen();
    match handshake::accept(gateway, doorman, &message, cookie.as_deref()).await {
        Ok((caller, hello)) => {
            link.queue(hello);
            Ok((caller, announcements))
        }
        Err(refusal) => {
            refusal.response.into_iter().for_each(|response| link.queue(response));
            Err(refusal.close)
        }
    }
}

struct Connection<'a> {
    gateway: &'a Gateway,
    link: &'a mut Link,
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
            self.link.flush().await?;
            tokio::select! {
                () = &mut stopping => return Err(Close::STOPPING),
                announcement = self.announcements.recv() => {
                    self.hear(&*announcement.map_err(|_| Close::BEHIND)?)?;
                    self.hear_waiting()?;
                }
                Some(response) = self.requests.join_next() => {
                    let mut responses = vec![response];
                    responses.extend(std::iter::from_fn(|| self.requests.try_join_next()));
                    // A write's event reaches its writer before the response does.
                    self.hear_waiting()?;
                    responses.into_iter().flatten().for_each(|response| self.link.queue(response));
                }
                message = self.link.receive(), if self.requests.len() < MAX_REQUESTS_IN_FLIGHT => {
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
                    self.link.outbox.push(Message::Ping(Bytes::new()));
                }
            }
        }
    }

    async fn take(&mut self, message: &[u8]) {
        let request = match Request::parse(message) {
            Ok(request) => request,
            Err(BadFrame::NotJson) => return,
            Err(BadFrame::Envelope { id, error }) => {
                return self.link.queue(frame::response(&id, &Err(error)));
            }
        };
        let (gateway, caller) = (self.gateway.clone(), self.caller.clone());
        let mut response = async move {
            let outcome = match request.method.as_str() {
                CONNECT => Err(Error::invalid("connect is only valid as the first request")),
                method => super::dispatch(&gateway, &caller, method, request.params()).await,
            };
            frame::response(&request.id, &outcome)
        }
        .boxed();
        // The first poll happens here: it answers cached reads at once, and queues writes in the
        // order they were sent. The rest runs apart, so a slow reader never holds the database.
        match futures::poll!(&mut response) {
            Poll::Ready(response) if self.announcements.is_empty() => self.link.queue(response),
            Poll::Ready(response) => drop(self.requests.spawn(std::future::ready(response))),
            Poll::Pending => drop(self.requests.spawn(response)),
        }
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
            Announcement::Event(event) if self.caller.hears(event) => {
                self.link.queue_encoded_event(event.name, &event.payload)
            }
            Announcement::TokenChanged { name, token } if name == self.caller.token_name() => {
                let sessions = token.as_ref().ok_or(Close::REVOKED)?.sessions.clone();
                self.caller = Arc::new(self.caller.with_sessions(sessions));
                self.link.queue_event(&AccessChanged {});
            }
            _ => {}
        }
        Ok(())
    }
}

/// The socket, with the frames that wait to go out in one write.
struct Link {
    socket: WebSocket,
    outbox: Vec<Message>,
    seq: u64,
}

impl Link {
    /// The next message's data, or `None` for a ping or pong.
    async fn receive(&mut self) -> Result<Option<Bytes>, Close> {
        match self.socket.recv().await {
            Some(Ok(Message::Text(text))) => Ok(Some(text.into())),
            Some(Ok(Message::Binary(data))) => Ok(Some(data)),
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(None),
            Some(Ok(Message::Close(_))) | None => Err(Close::GONE),
            Some(Err(error)) => match error.into_inner().downcast_ref() {
                Some(tungstenite::Error::Capacity(_)) => Err(Close::TOO_BIG),
                _ => Err(Close::GONE),
            },
        }
    }

    fn queue(&mut self, frame: String) {
        self.outbox.push(Message::Text(frame.into()));
    }

    fn queue_event<E: Event>(&mut self, event: &E) {
        self.queue_encoded_event(E::NAME, &json::encode(event));
    }

    fn queue_encoded_event(&mut self, name: &str, payload: &str) {
        self.seq += 1;
        self.queue(frame::event(name, payload, Some(self.seq)));
    }

    async fn flush(&mut self) -> Result<(), Close> {
        if self.outbox.is_empty() {
            return Ok(());
        }
        let mut frames = futures::stream::iter(self.outbox.drain(..).map(Ok));
        timeout(WRITE_TIME, self.socket.send_all(&mut frames))
            .await
            .map_err(|_| Close::BEHIND)?
            .map_err(|_| Close::GONE)
    }

    async fn close(mut self, close: Close) {
        self.outbox
            .push(Message::Close(Some(CloseFrame { code: close.0, reason: close.1.into() })));
        // Dropping a socket with unread data resets it, and the client would miss the close code.
        let farewell = async {
            _ = self.flush().await;
            while let Some(Ok(_)) = self.socket.recv().await {}
            if close == Close::TOO_BIG {
                std::future::pending::<()>().await;
            }
        };
        _ = timeout(CLOSE_TIME, farewell).await;
    }
}
