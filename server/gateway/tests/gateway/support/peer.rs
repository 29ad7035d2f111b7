use std::time::Duration;

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use super::KEY;

/// Only ends a test that would hang.
const PATIENCE: Duration = Duration::from_secs(30);

/// A client that speaks plain JSON, so that it shares no type with the gateway.
pub struct Peer {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// Event frames that nobody has taken yet.
    pub events: Vec<Value>,
    sent: u64,
}

pub fn connect_params(auth: Value) -> Value {
    let mut params = json!({
        "minProtocol": 4, "maxProtocol": 4,
        "client": { "id": "test", "version": "1", "platform": "test", "mode": "test" },
        "scopes": ["operator.read", "operator.write", "operator.admin"],
    });
    if !auth.is_null() {
        params["auth"] = auth;
    }
    params
}

impl Peer {
    pub async fn open(url: &str, headers: &[(&'static str, &str)]) -> Self {
        let mut request = url.replacen("http", "ws", 1).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let mut peer =
            Self { socket: connect_async(request).await.unwrap().0, events: Vec::new(), sent: 0 };
        assert_eq!(peer.frame().await.unwrap()["event"], "connect.challenge");
        peer
    }

    pub async fn connect(url: &str, token: &str) -> Self {
        let mut peer = Self::open(url, &[]).await;
        peer.ok("connect", connect_params(json!({ "token": token }))).await;
        peer
    }

    pub async fn send_text(&mut self, text: impl Into<String>) {
        _ = self.socket.send(Message::text(text.into())).await;
    }

    pub async fn send(&mut self, method: &str, params: Value) {
        self.sent += 1;
        self.send_text(
            json!({
                "type": "req",
                "id": self.sent.to_string(),
                "method": method,
                "params": params,
            })
            .to_string(),
        )
        .await;
    }

    pub async fn close(&mut self) {
        self.socket.close(None).await.unwrap();
    }

    pub async fn response(&mut self) -> Value {
        loop {
            match self.frame().await.unwrap() {
                frame if frame["type"] == "res" => return frame,
                event => self.events.push(event),
            }
        }
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.response().await
    }

    pub async fn ok(&mut self, method: &str, params: Value) -> Value {
        let response = self.request(method, params).await;
        assert_eq!(response["ok"], true, "{method}: {response}");
        response["payload"].clone()
    }

    pub async fn refused(&mut self, method: &str, params: Value) -> Value {
        let response = self.request(method, params).await;
        assert_eq!(response["ok"], false, "{method}: {response}");
        response["error"].clone()
    }

    /// The card of `KEY`.
    pub async fn card(&mut self) -> Value {
        self.ok("progressCard.get", json!({ "sessionKey": KEY })).await["card"].clone()
    }

    /// The row of `KEY`.
    pub async fn row(&mut self) -> Value {
        self.ok("sessions.list", json!({ "key": KEY })).await["sessions"][0].clone()
    }

    /// Takes the payload of the first such event, past or future.
    pub async fn event(&mut self, name: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self
                .events
                .iter()
                .position(|frame| frame["event"] == name && is_wanted(&frame["payload"]))
            {
                return self.events.remove(index)["payload"].clone();
            }
            let frame = self.frame().await.unwrap();
            self.events.push(frame);
        }
    }

    /// Takes the payloads of all such events that were committed before this call.
    pub async fn heard(&mut self, name: &str) -> Value {
        self.ok("health", json!({})).await;
        self.events
            .extract_if(.., |frame| frame["event"] == name)
            .map(|frame| frame["payload"].clone())
            .collect()
    }

    pub async fn close_code(&mut self) -> u16 {
        loop {
            match self.frame().await {
                Ok(frame) => self.events.push(frame),
                Err(code) => return code,
            }
        }
    }

    /// The next frame, or the close code.
    async fn frame(&mut self) -> Result<Value, u16> {
        loop {
            match tokio::time::timeout(PATIENCE, self.socket.next())
                .await
                .expect("the gateway says nothing")
            {
                Some(Ok(Message::Text(text))) => return Ok(serde_json::from_str(&text).unwrap()),
                Some(Ok(Message::Close(close))) => {
                    return Err(close.map_or(1005, |close| close.code.into()));
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return Err(1006),
            }
        }
    }
}
