//! A model server on loopback, for Chat Completions or Anthropic's API, whose replies the test dictates.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    Anthropic,
}

pub struct ScriptedLlm {
    pub url: String,
    requests: mpsc::UnboundedReceiver<ModelRequest>,
}

pub struct ModelRequest {
    api: Api,
    pub body: Value,
    pub headers: HeaderMap,
    response: oneshot::Sender<Response>,
}

/// A reply under way. Dropping it cuts the stream.
pub struct ReplyStream {
    api: Api,
    frames: mpsc::UnboundedSender<String>,
    calls: usize,
}

impl ScriptedLlm {
    pub async fn start(api: Api) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let answer = async move |uri: Uri, headers, Json(body)| {
            assert_eq!(
                uri.path(),
                if api == Api::OpenAi { "/v1/chat/completions" } else { "/v1/messages" }
            );
            let (response, answered) = oneshot::channel();
            _ = sender.send(ModelRequest { api, body, headers, response });
            answered.await.unwrap_or(StatusCode::GONE.into_response())
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { url, requests }
    }

    pub async fn next(&mut self) -> ModelRequest {
        tokio::time::timeout(Duration::from_secs(30), self.requests.recv())
            .await
            .expect("the model is not asked")
            .unwrap()
    }

    pub fn is_unasked(&self) -> bool {
        self.requests.is_empty()
    }
}

impl ModelRequest {
    pub fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap()).collect()
    }

    pub fn system_prompt(&self) -> String {
        self.body.get("system").unwrap_or(&self.body["messages"][0]["content"]).to_string()
    }

    pub fn messages(&self) -> String {
        self.body["messages"].to_string()
    }

    pub fn last_message(&self) -> String {
        self.body["messages"].as_array().unwrap().last().unwrap().to_string()
    }

    pub fn says(self, text: &str) {
        self.stream().text(text).finish(false);
    }

    pub fn calls(self, tool: &str, arguments: Value) {
        self.stream().call(tool, &arguments.to_string()).finish(false);
    }

    pub fn fails(self, status: u16, message: &str) {
        let error = Json(json!({ "error": { "message": message } }));
        _ = self.response.send(
            (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], error).into_response(),
        );
    }

    pub fn stream(self) -> ReplyStream {
        let (frames, mut sent) = mpsc::unbounded_channel::<String>();
        let body = futures::stream::poll_fn(move |context| {
            sent.poll_recv(context).map(|frame| frame.map(Ok::<_, Infallible>))
        });
        _ = self.response.send(
            ([("content-type", "text/event-stream")], Body::from_stream(body)).into_response(),
        );
        ReplyStream { api: self.api, frames, calls: 0 }
    }
}

impl ReplyStream {
    pub fn text(self, text: &str) -> Self {
        let deltas = halves(text).map(|text| match self.api {
            Api::OpenAi => json!({ "content": text }),
            Api::Anthropic => json!({ "type": "text_delta", "text": text }),
        });
        self.block(json!({ "type": "text", "text": "" }), deltas);
        self
    }

    pub fn call(mut self, name: &str, arguments: &str) -> Self {
        let (id, index) = (format!("call_{}", uuid::Uuid::new_v4().simple()), self.calls);
        self.calls += 1;
        if self.api == Api::OpenAi {
            self.chunk(
                json!({
                    "tool_calls": [
                        { "index": index, "id": id, "function": { "name": name, "arguments": "" } },
                    ],
                }),
                Value::Null,
            );
        }
        let deltas = halves(arguments).map(|piece| match self.api {
            Api::OpenAi => {
                json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] })
            }
            Api::Anthropic => json!({ "type": "input_json_delta", "partial_json": piece }),
        });
        self.block(json!({ "type": "tool_use", "id": id, "name": name, "input": {} }), deltas);
        self
    }

    pub fn finish(self, is_cut_off: bool) {
        let reason = |[cut_off, calls, stop]: [&str; 3]| {
            json!(if is_cut_off {
                cut_off
            } else if self.calls > 0 {
                calls
            } else {
                stop
            })
        };
        if self.api == Api::OpenAi {
            self.chunk(json!({}), reason(["length", "tool_calls", "stop"]));
            _ = self.frames.send("data: [DONE]\n\n".to_owned());
        } else {
            self.event(
                "message_delta",
                json!({
                    "delta": { "stop_reason": reason(["max_tokens", "tool_use", "end_turn"]) },
                }),
            );
            self.event("message_stop", json!({}));
        }
    }

    fn block(&self, opening: Value, deltas: [Value; 2]) {
        if self.api == Api::OpenAi {
            return deltas.into_iter().for_each(|delta| self.chunk(delta, Value::Null));
        }
        self.event("content_block_start", json!({ "content_block": opening }));
        deltas
            .into_iter()
            .for_each(|delta| self.event("content_block_delta", json!({ "delta": delta })));
        self.event("content_block_stop", json!({}));
    }

    fn chunk(&self, delta: Value, finish_reason: Value) {
        _ = self.frames.send(format!(
            "data: {}\n\n",
            json!({ "choices": [{ "delta": delta, "finish_reason": finish_reason }] })
        ));
    }

    fn event(&self, name: &str, data: Value) {
        _ = self.frames.send(format!("event: {name}\ndata: {data}\n\n"));
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
