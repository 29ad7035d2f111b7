//! Keeps a delivery loop for each chat that has a draft or an outgoing message, and wakes those that a change concerns.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use headway_model::wire::Error;
use headway_model::wire::events::Chat;
use tokio::sync::broadcast::error::RecvError;
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, info_span};

use super::delivery_loop::DeliveryLoop;
use crate::Gateway;
use crate::events::{Announcement, Published};

/// Also closes the loops that have nothing left to do.
const LOOK_AGAIN: Duration = Duration::from_secs(60);
const AFTER_AN_OUTAGE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Loops {
    open: HashMap<String, (Arc<DeliveryLoop>, AbortOnDropHandle<()>)>,
    /// The loops that show each session, by its display key.
    showing: HashMap<String, HashSet<String>>,
}

pub async fn run(gateway: &Gateway) {
    let (mut announcements, mut loops) = (gateway.hub.listen(), Loops::default());
    loop {
        let pause = if loops.read(gateway).await.is_ok() { LOOK_AGAIN } else { AFTER_AN_OUTAGE };
        let mut next_look = pin!(gateway.clock.sleep(pause));
        loop {
            let heard = tokio::select! {
                heard = announcements.recv() => heard,
                () = &mut next_look => break,
            };
            match heard.as_deref() {
                Ok(Announcement::Event(event)) => loops.hear(event),
                Err(RecvError::Closed) => return,
                Ok(Announcement::TokenChanged { .. } | Announcement::SignedOut(_)) => {}
                _ => break,
            }
        }
    }
}

impl Loops {
    async fn read(&mut self, gateway: &Gateway) -> Result<(), Error> {
        let mut wanted: HashSet<String> =
            gateway.store.outbox_queues().await?.into_iter().collect();
        let drafts = gateway.store.drafts().await?;
        self.showing.clear();
        for draft in drafts {
            wanted.insert(draft.chat.queue());
            self.showing.entry(draft.address.display_key()).or_default().insert(draft.chat.queue());
        }
        self.open.retain(|name, (delivery, _)| wanted.contains(name) || !delivery.is_at_rest());
        for name in wanted {
            let (delivery, _) = self.open.entry(name.clone()).or_insert_with(|| {
                let delivery = Arc::new(DeliveryLoop::new(gateway.clone(), name));
                // The queue stays out of the span: a webhook's is its URL, which may hold a secret.
                let work = delivery.clone().run().instrument(info_span!("delivery"));
                (delivery, AbortOnDropHandle::new(tokio::spawn(work)))
            });
            delivery.refused.lock().clear();
            delivery.wake();
        }
        Ok(())
    }

    fn hear(&self, event: &Published) {
        let Some(names) =
            event.about.as_ref().and_then(|subject| self.showing.get(&subject.display_key))
        else {
            return;
        };
        let chat = event.decode::<Chat>();
        for (delivery, _) in names.iter().filter_map(|name| self.open.get(name)) {
            chat.iter().for_each(|chat| delivery.note_reply(chat));
            delivery.wake();
        }
    }
}
