//! Chat apps: drafts that follow a card, letters from the outbox, and Telegram's incoming messages.
//!
//! `dispatcher` gives each chat a `lane`, which paces and retries. `drafts` and `letters` say what is
//! to be sent next, `layout` how a card reads, and each of `services` adds its markup and its calls.

mod dispatcher;
mod drafts;
pub mod follows;
mod inbound;
mod lane;
mod layout;
mod letters;
mod services;
pub mod trouble;

pub use services::probe;

use crate::Gateway;

/// Starts the id of a run that a chat message began.
const RUN_PREFIX: &str = "telegram:";

/// One gateway at a time runs this.
pub async fn run(gateway: Gateway) {
    tokio::join!(dispatcher::run(&gateway), inbound::run(&gateway));
}
