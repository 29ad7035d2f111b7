//! The page's one connection to the gateway, which reconnects by itself.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures::future::{Either, select};
use futures::{Stream, StreamExt};
use headway_model::access::Scope;
use headway_model::wire::events::{AccessChanged, Event};
use headway_model::wire::frame::Notice;
use headway_model::wire::handshake::{
    self, Auth, CONNECT, ClientMode, Connect, Hello, TICK_INTERVAL,
};
use headway_model::wire::methods::{Method, Subscribe, Subscribed};
use headway_model::wire::{Code, Error};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Clock;
use super::browser::sleep;
use super::browser::socket::{Arrival, Socket, disconnected};
use crate::Viewer;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(4);
const HANDSHAKE_TIME: Duration = Duration::from_secs(15);
const SILENCE: Duration = Duration::from_millis(2 * TICK_INTERVAL.unsigned_abs());
const POLICY_CLOSE: u16 = 1008;
const BAD_TOKEN: Status = Status::Refused("The token is no longer accepted.");
const SIGNED_OUT: Status =
    Status::Refused("This browser has signed out, or signed in with another token.");
const NO_COOKIE: Status = Status::Refused(
    "No token reached the gateway: you signed out, or a proxy does not pass on the Host header.",
);

type Listener = dyn Fn(&Notice);

thread_local! {
    static SOCKET: RefCell<Option<Socket>> = const { RefCell::new(None) };
    static LISTENERS: RefCell<Vec<Weak<Listener>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Connecting,
    Live,
    Reconnecting,
    /// Trying again is pointless, for this reason.
    Refused(&'static str),
}

#[derive(Clone, Copy)]
pub struct Connection {
    pub status: RwSignal<Status>,
    pub viewer: RwSignal<Viewer>,
    /// The browser has kept its sign-in's cookie and lost the key, so it can only read.
    pub lacks_key: RwSignal<bool>,
    generation: RwSignal<u64>,
}

impl Connection {
    pub(super) fn start(viewer: Viewer, token: Option<String>, clock: Clock) -> Self {
        let connection = Self {
            status: RwSignal::new(Status::Connecting),
            viewer: RwSignal::new(viewer),
            lacks_key: RwSignal::new(false),
            generation: RwSignal::new(0),
        };
        connection.on(move |AccessChanged {}| {
            connection.generation.update(|generation| *generation += 1)
        });
        Effect::new(move || spawn_local(connection.keep_connected(token.clone(), clock)));
        connection
    }

    /// Whether reads can be made. An effect that asks runs again whenever events may have been
    /// missed: after each reconnect, and each change of access.
    pub fn is_ready(self) -> bool {
        self.generation.get() > 0
    }

    pub fn may(self, scope: Scope) -> bool {
        self.viewer.read().scope >= Some(scope)
    }

    /// A call made while the page is still connecting for the first time waits for that.
    pub async fn call<M: Method>(self, params: M) -> Result<M::Output, Error> {
        while self.status.get_untracked() == Status::Connecting {
            sleep(FIRST_RETRY / 10).await;
        }
        SOCKET
            .with_borrow(|socket| socket.as_ref().map(|socket| socket.request(M::NAME, &params)))
            .ok_or_else(disconnected)?
            .await
    }

    /// Hears each `E` for as long as the current owner lives.
    pub fn on<E: Event>(self, handler: impl Fn(E) + 'static) {
        let listener: Rc<Listener> = Rc::new(move |notice| notice.decode().map_or((), &handler));
        // The effect owns the listener; the list only points to it.
        Effect::new(move || {
            LISTENERS.with_borrow_mut(|listeners| listeners.push(Rc::downgrade(&listener)))
        });
    }

    async fn keep_connected(self, token: Option<String>, clock: Clock) {
        let mut retry = FIRST_RETRY;
        loop {
            let outcome = self.connect_and_listen(token.clone(), clock).await;
            SOCKET.take();
            if let Some(refused) = outcome {
                return self.status.set(refused);
            }
            let was_live = self.status.get_untracked() == Status::Live;
            retry = if was_live { FIRST_RETRY } else { SLOWEST_RETRY.min(retry * 2) };
            self.status.set(Status::Reconnecting);
            // Jitter keeps every open page from returning in the same instant.
            sleep(retry.mul_f64(0.75 + js_sys::Math::random() / 4.0)).await;
        }
    }

    /// Returns when the connection is over, with `Refused` if trying again is pointless.
    async fn connect_and_listen(self, token: Option<String>, clock: Clock) -> Option<Status> {
        let (socket, mut arrivals) = Socket::open()?;
        let handshake = async {
            let _challenge = arrivals.next().await;
            let mut connect = Connect::own("openclaw-control-ui", ClientMode::Ui, "web", token);
            connect
                .auth
                .get_or_insert_with(|| Auth { sign_in_keys: sign_in_keys(), ..Auth::default() });
            let hello: Hello = socket.request(CONNECT, &connect).await?;
            let _: Subscribed = socket.request(Subscribe::NAME, &Subscribe {}).await?;
            Ok::<_, Error>(hello)
        };
        let hello = match select(pin!(handshake), pin!(sleep(HANDSHAKE_TIME))).await {
            Either::Left((Ok(hello), _)) => hello,
            Either::Left((Err(error), _)) if error.code == Code::NotPaired => {
                return Some(NO_COOKIE);
            }
            Either::Left((Err(error), _)) if error.code != Code::Unavailable => {
                return Some(BAD_TOKEN);
            }
            _ => return None,
        };
        clock.synchronize(hello.snapshot.health.ts);
        let page = self.viewer.get_untracked();
        if page.token_name == hello.auth.token_name && page.scope != hello.auth.level {
            self.lacks_key.set(hello.auth.level < page.scope);
        }
        let viewer = Viewer::new(hello.auth.token_name, hello.auth.level, &hello.snapshot.health);
        // Whatever asks about the viewer is drawn anew by a write, and so loses the focus.
        if viewer != page {
            self.viewer.set(viewer);
        }
        SOCKET.set(Some(socket));
        self.status.set(Status::Live);
        self.generation.update(|generation| *generation += 1);
        match listen(arrivals).await? {
            POLICY_CLOSE => Some(BAD_TOKEN),
            handshake::SIGNED_OUT => Some(SIGNED_OUT),
            _ => None,
        }
    }
}

/// The boot script keeps them.
fn sign_in_keys() -> Vec<String> {
    let stored = || window().local_storage().ok()??.get_item("headway.signInKeys").ok()?;
    stored().unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

/// Passes events on until the socket closes, and returns its code; `None` if it fell silent.
async fn listen(mut arrivals: impl Stream<Item = Arrival> + Unpin) -> Option<u16> {
    loop {
        let (mut period, mut was_heard) = (pin!(sleep(SILENCE)), false);
        while let Either::Left((arrival, _)) = select(arrivals.next(), &mut period).await {
            was_heard = true;
            match arrival? {
                Arrival::Closed(code) => return Some(code),
                Arrival::Event(notice) => {
                    LISTENERS.with_borrow_mut(|listeners| {
                        listeners.retain(|listener| listener.strong_count() > 0)
                    });
                    let listeners = LISTENERS.with_borrow(Vec::clone);
                    listeners
                        .iter()
                        .filter_map(Weak::upgrade)
                        .for_each(|listener| listener(&notice));
                }
            }
        }
        if !was_heard {
            return None;
        }
    }
}
