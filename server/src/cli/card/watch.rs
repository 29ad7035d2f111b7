//! `headway card watch`: redrawn in place on a terminal, printed once per change anywhere else.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use headway_client::Client;
use headway_model::address::Address;
use headway_model::session::SessionRow;
use headway_model::text::escape_invisible;
use headway_model::wire::events::{AccessChanged, CardChanged, SessionChanged, Tick};
use headway_model::wire::frame::Notice;
use headway_model::wire::methods::{GetCard, ListSessions, Subscribe};
use headway_model::wire::{Error, json};
use headway_system::clock;

use super::live_area::LiveArea;
use super::text;
use crate::cli::output::{self, Format};
use crate::cli::remote::{Remote, SessionName};

const RETRY_AFTER: Duration = Duration::from_millis(500);

pub async fn watch(remote: &Remote, name: &SessionName, format: Format) -> Result<()> {
    let (client, address) = remote.connect_to(name).await?;
    let mut screen = Screen::new(format);
    let mut connected = Ok(client);
    loop {
        let Err(error) = async { follow(connected?, &address, &mut screen).await }.await;
        if !error.downcast_ref::<Error>().is_some_and(|error| error.retryable) {
            return Err(error);
        }
        screen.show_connection_lost();
        tokio::time::sleep(RETRY_AFTER).await;
        connected = remote.connect().await;
    }
}

/// `None` for a missing session, and from a gateway that has no such rows.
pub async fn row_of(client: &mut Client, address: &Address) -> Option<SessionRow> {
    client.call(ListSessions::only(address)).await.ok()?.sessions.pop()
}

async fn follow(mut client: Client, address: &Address, screen: &mut Screen) -> Result<Infallible> {
    client.call(Subscribe {}).await?;
    let key = address.display_key();
    let is_relevant = |notice: &Notice| {
        notice.decode().is_some_and(|hint: CardChanged| hint.session_key == key)
            || notice.decode().is_some_and(|change: SessionChanged| change.session_key == key)
            || notice.decode::<AccessChanged>().is_some()
            || notice.decode::<Tick>().is_some()
    };
    loop {
        client.forget_events();
        let answer = client.call(GetCard::of(address)).await?;
        screen.show(match screen.format.json {
            true => escape_invisible(&json::encode(&answer)),
            false => text::card(
                address,
                answer.card.as_ref(),
                row_of(&mut client, address).await.as_ref(),
                clock::now(),
            ),
        })?;
        while !is_relevant(&client.next_event().await?) {}
    }
}

struct Screen {
    format: Format,
    live: Option<LiveArea>,
    shown: String,
    is_lost: bool,
}

impl Screen {
    fn new(format: Format) -> Self {
        Self {
            format,
            live: LiveArea::on_stdout().filter(|_| !format.json),
            shown: String::new(),
            is_lost: false,
        }
    }

    fn show(&mut self, text: String) -> Result<()> {
        match &self.live {
            Some(live) => live.show(text.clone()),
            None if text == self.shown => {}
            None if self.format.json => output::print(&text)?,
            None => output::print(&format!("{text}\n"))?,
        }
        (self.shown, self.is_lost) = (text, false);
        Ok(())
    }

    fn show_connection_lost(&mut self) {
        const NOTICE: &str = "Reconnecting. This is the last known state.";
        match &self.live {
            Some(live) => live.show(format!("{}\n{NOTICE}", self.shown)),
            None if self.is_lost => {}
            None => eprintln!("headway: {NOTICE}"),
        }
        self.is_lost = true;
    }
}
