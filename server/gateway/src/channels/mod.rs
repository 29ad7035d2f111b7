//! Chat apps: drafts that follow a card, messages from the outbox, and Telegram's incoming messages.
//!
//! `supervisor` gives each chat a `delivery_loop`, which paces and retries. `drafts` and `send_outbox`
//! say what is to be sent next, `layout` how a card reads, and each of `services` adds its markup and
//! its calls.

mod alert_answers;
mod delivery_loop;
mod drafts;
pub mod follows;
pub mod last_error;
mod layout;
mod send_outbox;
mod services;
mod supervisor;
mod telegram_poller;

pub use services::probe;

use crate::Gateway;

/// Starts the id of a run that a chat message began.
const RUN_PREFIX: &str = "telegram:";

/// One gateway at a time runs this.
pub async fn run(gateway: Gateway) {
    tokio::join!(supervisor::run(&gateway), telegram_poller::run(&gateway));
}
