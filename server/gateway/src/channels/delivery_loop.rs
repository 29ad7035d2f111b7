//! The one delivery loop of a chat. It reads what is due only when it may send, so that however many
//! changes came meanwhile, one call carries the last.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use headway_model::address::Address;
use headway_model::channel::Chat;
use headway_model::wire::Error;
use headway_model::wire::events::{self, ChatState};
use headway_model::{Millis, SECOND};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::services::{self, Call, Fault};
use super::{drafts, last_error, send_outbox};
use crate::Gateway;

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub struct DeliveryLoop {
    pub gateway: Gateway,
    pub name: String,
    /// What each draft last showed in vain, which is tried again only when the loops are next read.
    pub refused: Mutex<HashMap<String, String>>,
    woken: Notify,
    is_at_rest: AtomicBool,
    /// The answers that are being written, which are not stored yet.
    replies: Mutex<HashMap<Address, String>>,
    pacing: Mutex<Pacing>,
}

#[derive(Default)]
struct Pacing {
    /// The wait that the latest call has earned.
    pause: Option<Duration>,
    failures: u32,
}

/// What a delivery loop finds when it looks for work.
pub enum Found {
    /// It did something, and there may be more.
    Work,
    Nothing,
    NothingUntil(Millis),
}

impl DeliveryLoop {
    pub fn new(gateway: Gateway, name: String) -> Self {
        Self {
            gateway,
            name,
            refused: Mutex::default(),
            woken: Notify::new(),
            is_at_rest: false.into(),
            replies: Mutex::default(),
            pacing: Mutex::default(),
        }
    }

    pub async fn run(self: Arc<Self>) {
        let (clock, mut turn) = (&self.gateway.clock, 0);
        loop {
            let found = self
                .step(&mut turn)
                .await
                .unwrap_or_else(|_| Found::NothingUntil(clock.now() + SECOND));
            let pause = self.pacing.lock().pause.take();
            if let Some(pause) = pause {
                clock.sleep(pause).await;
            }
            match found {
                Found::Work => {}
                Found::NothingUntil(time) => tokio::select! {
                    () = clock.sleep_until(time) => {}
                    () = self.woken.notified() => {}
                },
                Found::Nothing => {
                    self.is_at_rest.store(true, Ordering::Relaxed);
                    self.woken.notified().await;
                    self.is_at_rest.store(false, Ordering::Relaxed);
                }
            }
        }
    }

    pub fn wake(&self) {
        self.woken.notify_one();
    }

    pub fn is_at_rest(&self) -> bool {
        self.is_at_rest.load(Ordering::Relaxed)
    }

    pub fn note_reply(&self, event: &events::Chat) {
        match &event.state {
            ChatState::Delta { message, .. } => {
                drop(self.replies.lock().insert(event.about.address.clone(), message.text()))
            }
            ChatState::Status { .. } => {}
            _ => drop(self.replies.lock().remove(&event.about.address)),
        }
    }

    pub fn reply_so_far(&self, address: &Address) -> Option<String> {
        self.replies.lock().get(address).cloned()
    }

    pub async fn call(&self, chat: &Chat, call: Call<'_>) -> Result<Option<String>, Fault> {
        let outcome = services::call(&self.gateway.config, chat, call).await;
        self.pace(services::pace(chat), outcome.as_ref().err());
        last_error::note(&self.gateway, chat.channel, Some(chat), outcome.as_ref().err()).await;
        outcome
    }

    pub fn pace(&self, usual: Duration, fault: Option<&Fault>) {
        let mut pacing = self.pacing.lock();
        pacing.failures =
            if matches!(fault, Some(Fault::Passing(_))) { pacing.failures + 1 } else { 0 };
        pacing.pause = Some(usual.max(hold_after(fault, pacing.failures)));
    }

    /// The outbox goes first, since only its messages notify anyone. Drafts take turns.
    async fn step(&self, turn: &mut usize) -> Result<Found, Error> {
        match self.gateway.store.first_outgoing(&self.name).await? {
            Some(outgoing) => send_outbox::send(self, outgoing).await.map(|()| Found::Work),
            None => drafts::update_one(self, turn).await,
        }
    }
}

/// How long to leave a service alone after the latest of so many failures in a row.
pub fn hold_after(fault: Option<&Fault>, failures: u32) -> Duration {
    match fault {
        Some(Fault::RateLimited(wait)) => *wait,
        Some(_) if failures > 0 => {
            Duration::from_secs(1 << (failures - 1).min(5)).min(LONGEST_BACKOFF)
        }
        _ => Duration::ZERO,
    }
}
