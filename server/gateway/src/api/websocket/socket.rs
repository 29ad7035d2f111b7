//! A WebSocket, with the frames that wait to go out.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Bytes;
use futures::{SinkExt, StreamExt};
use headway_model::wire::events::Event;
use headway_model::wire::handshake::SIGNED_OUT;
use headway_model::wire::{frame, json};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

pub const MAX_MESSAGE_BYTES: usize = 25 << 20;
pub const MAX_FIRST_MESSAGE_BYTES: usize = 64 << 10;
/// Of events that wait for a reader.
pub const MAX_BACKLOG_BYTES: usize = 2 * MAX_MESSAGE_BYTES;
/// What an event costs beside its payload.
const EVENT_BYTES: usize = 256;
/// Small, because thousands of readers each have one; a larger message grows it.
const READ_BUFFER_BYTES: usize = 4096;
const CLOSE_TIME: Duration = Duration::from_secs(1);
/// For a reader that fell behind to come back, and learn why it was closed.
const CATCH_UP_TIME: Duration = Duration::from_secs(25);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Close(u16, pub &'static str);

impl Close {
    pub const NO_HANDSHAKE: Self = Self(1000, "no handshake");
    pub const GONE: Self = Self(1001, "no answer");
    pub const WRONG_PROTOCOL: Self = Self(1002, "protocol mismatch");
    pub const REFUSED: Self = Self(1008, "refused");
    pub const REVOKED: Self = Self(1008, "token revoked");
    pub const SIGNED_OUT: Self = Self(SIGNED_OUT, "signed out");
    pub const TOO_BIG: Self = Self(1009, "message too big");
    pub const STOPPING: Self = Self(1012, "gateway stopping");
    pub const TRY_LATER: Self = Self(1013, "try again later");
    pub const BEHIND: Self = Self(1013, "fell behind; reconnect and read again");
}

pub struct Socket {
    stream: WebSocketStream<LimitedReader>,
    unsent: VecDeque<Unsent>,
    backlog_bytes: usize,
    /// The stream holds frames that it has not written yet.
    needs_flush: bool,
    /// The reader has not made room for the next write.
    is_blocked: bool,
    seq: u64,
}

enum Unsent {
    Frame(Message),
    /// Readers that are behind share its payload.
    Event {
        name: &'static str,
        payload: Arc<str>,
        seq: u64,
    },
}

pub enum Activity {
    Message(Bytes),
    /// A ping or a pong.
    Heartbeat,
    /// A reader that was behind has taken more.
    Progress,
}

impl Socket {
    /// Until `trust`, it reads little more than a handshake needs.
    pub async fn new(upgraded: Upgraded) -> Self {
        let limit = Some(MAX_MESSAGE_BYTES);
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_message_size(limit)
            .max_frame_size(limit);
        let io = LimitedReader {
            io: TokioIo::new(upgraded),
            allowance: Some(2 * MAX_FIRST_MESSAGE_BYTES),
        };
        Self {
            stream: WebSocketStream::from_raw_socket(io, Role::Server, Some(config)).await,
            unsent: VecDeque::new(),
            backlog_bytes: 0,
            needs_flush: false,
            is_blocked: false,
            seq: 0,
        }
    }

    pub fn trust(&mut self) {
        self.stream.get_mut().allowance = None;
    }

    pub fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    /// Sends what can go without waiting, and says whether a reader that was behind took more.
    pub async fn send(&mut self) -> Result<bool, Close> {
        std::future::poll_fn(|context| Poll::Ready(self.advance(context))).await
    }

    /// Goes on sending while it waits for the other side.
    pub async fn exchange(&mut self, reads: bool) -> Result<Activity, Close> {
        std::future::poll_fn(|context| match self.advance(context)? {
            true => Poll::Ready(Ok(Activity::Progress)),
            false if reads => self.stream.poll_next_unpin(context).map(activity),
            false => Poll::Pending,
        })
        .await
    }

    fn advance(&mut self, context: &mut Context<'_>) -> Result<bool, Close> {
        let (was_blocked, before) = (self.is_blocked, self.unsent.len());
        self.is_blocked = self.poll_send(context).map_err(|_| Close::GONE)?.is_pending();
        Ok(was_blocked && (!self.is_blocked || self.unsent.len() < before))
    }

    pub fn queue(&mut self, frame: String) {
        self.unsent.push_back(Unsent::Frame(Message::text(frame)));
    }

    pub fn queue_ping(&mut self) {
        self.unsent.push_back(Unsent::Frame(Message::Ping(Bytes::new())));
    }

    pub fn queue_event<E: Event>(&mut self, event: &E) -> Result<(), Close> {
        self.queue_encoded_event(E::NAME, json::encode(event).into())
    }

    pub fn queue_encoded_event(
        &mut self,
        name: &'static str,
        payload: Arc<str>,
    ) -> Result<(), Close> {
        self.seq += 1;
        self.backlog_bytes += EVENT_BYTES + payload.len();
        self.unsent.push_back(Unsent::Event { name, payload, seq: self.seq });
        if self.backlog_bytes > MAX_BACKLOG_BYTES { Err(Close::BEHIND) } else { Ok(()) }
    }

    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        while !self.unsent.is_empty() {
            ready!(self.stream.poll_ready_unpin(context))?;
            let frame = match self.unsent.pop_front().expect("it is not empty") {
                Unsent::Frame(frame) => frame,
                Unsent::Event { name, payload, seq } => {
                    self.backlog_bytes -= EVENT_BYTES + payload.len();
                    Message::text(frame::event(name, &payload, Some(seq)))
                }
            };
            self.needs_flush = true;
            self.stream.start_send_unpin(frame)?;
        }
        if self.needs_flush {
            ready!(self.stream.poll_flush_unpin(context))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }

    pub async fn close(mut self, close: Close) {
        if close == Close::BEHIND {
            self.unsent = VecDeque::new();
        }
        let frame = CloseFrame { code: close.0.into(), reason: close.1.into() };
        self.unsent.push_back(Unsent::Frame(Message::Close(Some(frame))));
        // Dropping a socket with unread data resets it, and the client would miss the close code.
        let farewell = async {
            _ = std::future::poll_fn(|context| self.poll_send(context)).await;
            if close == Close::TOO_BIG {
                _ = tokio::io::copy(&mut self.stream.get_mut().io, &mut tokio::io::sink()).await;
            }
            while let Some(Ok(_)) = self.stream.next().await {}
        };
        _ = timeout(if close == Close::BEHIND { CATCH_UP_TIME } else { CLOSE_TIME }, farewell)
            .await;
    }
}

fn activity(received: Option<Result<Message, Error>>) -> Result<Activity, Close> {
    match received {
        Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
            Ok(Activity::Message(message.into_data()))
        }
        Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(Activity::Heartbeat),
        Some(Err(Error::Capacity(_))) => Err(Close::TOO_BIG),
        Some(Err(Error::Io(error))) if error.kind() == io::ErrorKind::QuotaExceeded => {
            Err(Close::TOO_BIG)
        }
        _ => Err(Close::GONE),
    }
}

/// A stream that fails once its allowance is read, since a WebSocket's own limit cannot change later.
struct LimitedReader {
    io: TokioIo<Upgraded>,
    allowance: Option<usize>,
}

impl AsyncRead for LimitedReader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.allowance == Some(0) {
            return Poll::Ready(Err(io::ErrorKind::QuotaExceeded.into()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.io).poll_read(context, buffer))?;
        self.allowance = self
            .allowance
            .map(|allowance| allowance.saturating_sub(buffer.filled().len() - before));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for LimitedReader {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, data)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
