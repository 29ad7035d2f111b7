//! A WebSocket, with the frames that wait to go out in one write.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Bytes;
use futures::{SinkExt, StreamExt};
use headway_model::wire::events::Event;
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
/// Small, because thousands of readers each have one; a larger message grows it.
const READ_BUFFER_BYTES: usize = 4096;
const WRITE_TIME: Duration = Duration::from_secs(25);
const CLOSE_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Close(u16, pub &'static str);

impl Close {
    pub const NO_HANDSHAKE: Self = Self(1000, "no handshake");
    pub const GONE: Self = Self(1001, "no answer");
    pub const WRONG_PROTOCOL: Self = Self(1002, "protocol mismatch");
    pub const REFUSED: Self = Self(1008, "refused");
    pub const REVOKED: Self = Self(1008, "token revoked");
    pub const TOO_BIG: Self = Self(1009, "message too big");
    pub const STOPPING: Self = Self(1012, "gateway stopping");
    pub const TRY_LATER: Self = Self(1013, "try again later");
    pub const BEHIND: Self = Self(1013, "fell behind; reconnect and read again");
}

pub struct Socket {
    stream: WebSocketStream<LimitedReader>,
    unsent: Vec<Message>,
    seq: u64,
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
            unsent: Vec::new(),
            seq: 0,
        }
    }

    pub fn trust(&mut self) {
        self.stream.get_mut().allowance = None;
    }

    /// The next message's data, or `None` for a ping or pong.
    pub async fn receive(&mut self) -> Result<Option<Bytes>, Close> {
        match self.stream.next().await {
            Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
                Ok(Some(message.into_data()))
            }
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(None),
            Some(Err(Error::Capacity(_))) => Err(Close::TOO_BIG),
            Some(Err(Error::Io(error))) if error.kind() == io::ErrorKind::QuotaExceeded => {
                Err(Close::TOO_BIG)
            }
            _ => Err(Close::GONE),
        }
    }

    pub fn queue(&mut self, frame: String) {
        self.unsent.push(Message::text(frame));
    }

    pub fn queue_ping(&mut self) {
        self.unsent.push(Message::Ping(Bytes::new()));
    }

    pub fn queue_event<E: Event>(&mut self, event: &E) {
        self.queue_encoded_event(E::NAME, &json::encode(event));
    }

    pub fn queue_encoded_event(&mut self, name: &str, payload: &str) {
        self.seq += 1;
        self.queue(frame::event(name, payload, Some(self.seq)));
    }

    pub async fn flush(&mut self) -> Result<(), Close> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let mut frames = futures::stream::iter(self.unsent.drain(..).map(Ok));
        timeout(WRITE_TIME, self.stream.send_all(&mut frames))
            .await
            .map_err(|_| Close::BEHIND)?
            .map_err(|_| Close::GONE)
    }

    pub async fn close(mut self, close: Close) {
        self.unsent.push(Message::Close(Some(CloseFrame {
            code: close.0.into(),
            reason: close.1.into(),
        })));
        // Dropping a socket with unread data resets it, and the client would miss the close code.
        let farewell = async {
            _ = self.flush().await;
            if close == Close::TOO_BIG {
                _ = tokio::io::copy(&mut self.stream.get_mut().io, &mut tokio::io::sink()).await;
            }
            while let Some(Ok(_)) = self.stream.next().await {}
        };
        _ = timeout(CLOSE_TIME, farewell).await;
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
