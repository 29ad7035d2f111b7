//! A method's answer, read again whenever it may have changed.

use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use headway_model::wire::Error;
use headway_model::wire::methods::Method;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Connection;
use super::browser::sleep;

/// However often the answer changes, it is read at most once in this time.
const PAUSE: Duration = Duration::from_millis(200);

pub struct Query<T: 'static> {
    /// The last answer. It outlives a failure that may pass, but not a refusal.
    pub value: RwSignal<Option<T>>,
    pub error: RwSignal<Option<Error>>,
    stale: Trigger,
}

impl<T: Send + Sync> Query<T> {
    /// Reads with `params`, and again when a signal that it used changes or after a reconnect.
    /// One read is in flight at a time, so answers arrive in order. `None` asks nothing.
    pub fn new<M: Method<Output = T>>(
        initial: Option<T>,
        params: impl Fn() -> Option<M> + Clone + 'static,
    ) -> Self {
        let connection = expect_context::<Connection>();
        let query = Self {
            value: RwSignal::new(initial),
            error: RwSignal::new(None),
            stale: Trigger::new(),
        };
        Effect::new(move |wanted: Option<mpsc::UnboundedSender<Option<M>>>| {
            let wanted = wanted.unwrap_or_else(|| {
                let (wanted, wishes) = mpsc::unbounded();
                spawn_local(query.serve(connection, wishes));
                wanted
            });
            query.stale.track();
            if connection.is_ready() {
                _ = wanted.unbounded_send(params());
            }
            wanted
        });
        query
    }

    pub fn read_again(self) {
        if !self.stale.is_disposed() {
            self.stale.notify();
        }
    }

    async fn serve<M: Method<Output = T>>(
        self,
        connection: Connection,
        wishes: mpsc::UnboundedReceiver<Option<M>>,
    ) {
        let mut wishes = wishes.ready_chunks(usize::from(u16::MAX));
        while let Some(mut waiting) = wishes.next().await {
            let (value, error) = match waiting.pop().flatten() {
                Some(params) => connection
                    .call(params)
                    .await
                    .map_or_else(|error| (None, Some(error)), |value| (Some(value), None)),
                None => (None, None),
            };
            if !error.as_ref().is_some_and(|error| error.retryable) {
                self.value.try_set(value);
            }
            self.error.try_set(error);
            sleep(PAUSE).await;
        }
    }
}

impl<T> Clone for Query<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Query<T> {}
