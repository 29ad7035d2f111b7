//! The browser's WebSocket as requests with answers, and a stream of everything else.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::channel::{mpsc, oneshot};
use headway_model::wire::Error;
use headway_model::wire::frame::{self, Incoming, Notice, Response};
use leptos::prelude::window;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{CloseEvent, MessageEvent, WebSocket};

pub enum Arrival {
    Event(Notice),
    Closed(u16),
}

type Waiting = Rc<RefCell<HashMap<String, oneshot::Sender<Response>>>>;

/// Dropping it closes the socket and fails the requests that wait.
pub struct Socket {
    socket: WebSocket,
    waiting: Waiting,
    requests_sent: Cell<u64>,
    _on_message: Closure<dyn Fn(MessageEvent)>,
    _on_close: Closure<dyn Fn(CloseEvent)>,
}

impl Socket {
    /// Connects to the gateway that served the page.
    pub fn open() -> Option<(Self, mpsc::UnboundedReceiver<Arrival>)> {
        let socket =
            WebSocket::new(&window().location().origin().ok()?.replacen("http", "ws", 1)).ok()?;
        // Unbounded, but drained in the task that fills it.
        let (arrivals, arrived) = mpsc::unbounded();
        let waiting = Waiting::default();
        let on_message = Closure::<dyn Fn(_)>::new({
            let (arrivals, waiting) = (arrivals.clone(), waiting.clone());
            move |message: MessageEvent| match serde_json::from_str(
                &message.data().as_string().unwrap_or_default(),
            ) {
                Ok(Incoming::Event(event)) => _ = arrivals.unbounded_send(Arrival::Event(event)),
                Ok(Incoming::Response(response)) => {
                    if let Some(reply) = waiting.borrow_mut().remove(&response.id) {
                        _ = reply.send(response);
                    }
                }
                Err(_) => {}
            }
        });
        let on_close = Closure::<dyn Fn(_)>::new({
            let waiting = waiting.clone();
            move |close: CloseEvent| {
                waiting.borrow_mut().clear();
                _ = arrivals.unbounded_send(Arrival::Closed(close.code()));
            }
        });
        socket.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
        socket.set_onclose(Some(on_close.as_ref().unchecked_ref()));
        Some((
            Self {
                socket,
                waiting,
                requests_sent: Cell::new(0),
                _on_message: on_message,
                _on_close: on_close,
            },
            arrived,
        ))
    }

    /// Sends at once. The answer does not borrow the socket.
    pub fn request<T: DeserializeOwned, P: Serialize>(
        &self,
        method: &str,
        params: &P,
    ) -> impl Future<Output = Result<T, Error>> + use<T, P> {
        let id = self.requests_sent.replace(self.requests_sent.get() + 1).to_string();
        let (reply, answer) = oneshot::channel();
        if self.socket.ready_state() == WebSocket::OPEN
            && self.socket.send_with_str(&frame::request(&id, method, params)).is_ok()
        {
            self.waiting.borrow_mut().insert(id, reply);
        }
        async { answer.await.map_err(|_| disconnected())?.outcome() }
    }
}

pub fn disconnected() -> Error {
    Error::temporary("The connection to the gateway is down.")
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.socket.set_onmessage(None);
        self.socket.set_onclose(None);
        _ = self.socket.close();
    }
}
