//! A WebSocket client of the protocol. It knows nothing of the gateway behind it.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Context;
use futures::{SinkExt, StreamExt};
use headway_model::address::Address;
use headway_model::wire::events::Event;
use headway_model::wire::frame::{self, Incoming, Notice, Response};
use headway_model::wire::handshake::{
    AGENT_SCOPE_CAPABILITY, CONNECT, ClientMode, Connect, Hello, TICK_INTERVAL,
};
use headway_model::wire::methods::{Method, SyncJob, SyncedJob};
use headway_model::wire::{Code, Error};
use headway_system::clock;
use headway_system::state_dir::StateDir;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

pub const DEFAULT_PORT: u16 = 18790;
const MAX_ANSWER_BYTES: usize = 256 << 20;
const CONNECT_TIME: Duration = Duration::from_secs(5);
const ANSWER_TIME: Duration = Duration::from_secs(30);
/// Events that arrive during a call wait for `next_event`; beyond this the oldest are dropped.
const MAX_WAITING_EVENTS: usize = 4096;

pub struct Client {
    pub hello: Hello,
    /// As it was given.
    pub url: String,
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    events: VecDeque<Notice>,
    requests_sent: u64,
}

impl Client {
    /// What is not given comes from the state directory. That is read each time, since a restarted
    /// gateway may have another port.
    pub async fn find(
        state_dir: &StateDir,
        url: Option<&str>,
        token: Option<&str>,
    ) -> anyhow::Result<Self> {
        let url = match url {
            Some(url) => url.to_owned(),
            None => state_dir
                .gateway_url()?
                .unwrap_or_else(|| format!("http://127.0.0.1:{DEFAULT_PORT}")),
        };
        let token = match token {
            Some(token) => token.to_owned(),
            None => state_dir.token_for(&url)?.with_context(|| {
                format!("no token for a gateway at {url}; start `headway serve` on this machine, or set HEADWAY_TOKEN")
            })?,
        };
        Ok(Self::connect(&url, &token).await?)
    }

    /// `url` starts with `http`, `https`, `ws` or `wss`.
    pub async fn connect(url: &str, token: &str) -> Result<Self, Error> {
        let unreachable = |cause: String| {
            Error::temporary(format!(
                "cannot reach the gateway at {url} ({cause}); is `headway serve` running?"
            ))
        };
        let socket_url =
            url.strip_prefix("http").map_or(url.to_owned(), |rest| format!("ws{rest}"));
        let limits = WebSocketConfig::default()
            .max_frame_size(Some(MAX_ANSWER_BYTES))
            .max_message_size(Some(MAX_ANSWER_BYTES));
        let connect = async {
            let (socket, _) = connect_async_with_config(socket_url, Some(limits), true)
                .await
                .map_err(|error| unreachable(error.to_string()))?;
            let mut client = Self {
                hello: Hello::default(),
                url: url.to_owned(),
                socket,
                events: VecDeque::new(),
                requests_sent: 0,
            };
            let _challenge = client.receive().await?;
            let params =
                Connect::own("cli", ClientMode::Cli, std::env::consts::OS, Some(token.to_owned()));
            client.hello = client.request(CONNECT, &params).await?;
            Ok(client)
        };
        timeout(CONNECT_TIME, connect).await.map_err(|_| unreachable("no answer".to_owned()))?
    }

    pub async fn call<M: Method>(&mut self, params: M) -> Result<M::Output, Error> {
        self.request(M::NAME, &params).await
    }

    /// The report's `session_key` and `agent_id` are as a user types them.
    pub async fn sync_job(&mut self, report: SyncJob) -> Result<SyncedJob, Error> {
        if !self.offers::<SyncJob>() {
            let message = "the gateway is older than this headway, and needs an update";
            return Err(Error::new(Code::Unavailable, message));
        }
        let address = self.address(&report.session_key, report.agent_id.as_deref())?;
        let (session_key, agent_id) = (address.key().to_owned(), address.agent_param());
        self.call(SyncJob { session_key, agent_id, ..report }).await
    }

    pub async fn request<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: &impl Serialize,
    ) -> Result<T, Error> {
        self.requests_sent += 1;
        let id = self.requests_sent.to_string();
        let request = frame::request(&id, method, params);
        self.exchange(method, &id, request).await?.outcome()
    }

    /// Apart from `request`, so that it is compiled once and not for each method.
    async fn exchange(
        &mut self,
        method: &str,
        id: &str,
        request: String,
    ) -> Result<Response, Error> {
        let exchange = async {
            self.socket.send(Message::text(request)).await.map_err(|_| closed(""))?;
            loop {
                match self.receive().await? {
                    Incoming::Response(response) if response.id == id => return Ok(response),
                    Incoming::Response(_) => {}
                    Incoming::Event(event) => {
                        if self.events.len() == MAX_WAITING_EVENTS {
                            self.events.pop_front();
                        }
                        self.events.push_back(event);
                    }
                }
            }
        };
        timeout(ANSWER_TIME, exchange)
            .await
            .map_err(|_| Error::temporary(format!("the gateway did not answer {method}")))?
    }

    pub async fn next_event(&mut self) -> Result<Notice, Error> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            let frame = timeout(clock::duration(2 * TICK_INTERVAL), self.receive()).await;
            if let Incoming::Event(event) =
                frame.map_err(|_| Error::temporary("the gateway fell silent"))??
            {
                return Ok(event);
            }
        }
    }

    /// Whether such an event has arrived and waits for `next_event`.
    pub fn has_waiting<E: Event>(&self, is_wanted: impl Fn(E) -> bool) -> bool {
        self.events.iter().filter_map(Notice::decode).any(is_wanted)
    }

    /// Drops the events that wait, for a caller that is about to read everything again.
    pub fn forget_events(&mut self) {
        self.events.clear();
    }

    /// Resolves a name as a user types it: a bare one belongs to `agent`, else to the home agent.
    pub fn address(&self, session: &str, agent: Option<&str>) -> Result<Address, Error> {
        let address =
            Address::parse(session, agent, Some(self.hello.snapshot.health.home_agent()))?;
        let can_scope =
            self.hello.features.capabilities.iter().any(|name| name == AGENT_SCOPE_CAPABILITY);
        if address.agent_param().is_some() && !can_scope {
            let message = format!(
                "the gateway needs an update before the session {session:?} can be addressed by agent"
            );
            return Err(Error::new(Code::Unavailable, message));
        }
        Ok(address)
    }

    pub fn offers<M: Method>(&self) -> bool {
        self.hello.features.methods.iter().any(|name| name == M::NAME)
    }

    async fn receive(&mut self) -> Result<Incoming, Error> {
        loop {
            match self.socket.next().await {
                Some(Ok(Message::Text(text))) => match serde_json::from_str(&text) {
                    Ok(frame) => return Ok(frame),
                    Err(error) => {
                        return Err(Error::new(
                            Code::Unavailable,
                            format!("the gateway sent a bad frame: {error}"),
                        ));
                    }
                },
                Some(Ok(Message::Close(Some(close)))) => {
                    return Err(closed(&format!(" ({} {})", close.code, close.reason)));
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return Err(closed("")),
            }
        }
    }
}

fn closed(detail: &str) -> Error {
    Error::temporary(format!("the connection to the gateway was closed{detail}"))
}
