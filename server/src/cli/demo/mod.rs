//! `headway demo`: a throwaway gateway, and a made-up day that reaches it as real work would.

mod agent;
mod automation;
mod script;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use futures::StreamExt;
use headway_client::Client;
use headway_gateway::config::Config;
use headway_gateway::{Options, Server};
use headway_model::wire::{Code, Error};
use headway_system::state_dir::StateDir;
use rustix::process::Signal;
use serde::Deserialize;

use self::agent::{Agent, Story};
use self::script::Training;
use super::{output, signals};
use crate::web;

/// Well within the time after which an answer that nobody fetched is void.
const TICK: Duration = Duration::from_secs(1);
const HOST: &str = "devbox";

#[derive(Args)]
pub struct Demo {
    /// The port to listen on [default: a free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

#[derive(Deserialize)]
struct Day {
    agents: Vec<Story>,
    schedules: Vec<automation::Schedule>,
}

impl Demo {
    pub async fn execute(self) -> Result<()> {
        // Before the folder exists, so that no signal leaves it behind.
        let mut ends = signals::catch(&[Signal::INT, Signal::TERM, Signal::HUP])?;
        let stop = async move { _ = ends.next().await };
        let folder = tempfile::Builder::new().prefix("headway-demo-").tempdir()?;
        let mut config = Config::usual();
        config.is_demo = true;
        let options = Options {
            address: SocketAddr::from((Ipv4Addr::LOCALHOST, self.port)),
            state_dir: StateDir::locate(Some(folder.path().join("state")))?,
            config,
            database_url: None,
            owner_token: None,
        };
        let server = Server::start(options).await?;
        let (url, token) = (server.url(), server.owner_token().to_owned());
        let mut outcome = Ok(());
        let until_stopped = async {
            tokio::select! {
                () = stop => {}
                played = play(&url, &token, folder.path()) => outcome = played,
            }
        };
        server.run(web::router(), until_stopped).await?;
        outcome
    }
}

/// Returns only if it fails.
async fn play(url: &str, token: &str, folder: &Path) -> Result<()> {
    let day: Day = serde_json::from_str(include_str!("day.json"))?;
    let mut client = Client::connect(url, token).await?;
    automation::schedule(&mut client, day.schedules, folder)
        .await
        .context("cannot add the jobs")?;
    automation::release(&mut client, folder).await.context("cannot run the pipeline")?;
    script::report_failure(&mut client).await?;
    let mut agents: Vec<_> = day.agents.into_iter().map(Agent::new).collect();
    let mut training = Training::begin();
    for agent in &mut agents {
        agent.tick(&mut client).await?;
    }
    training.tick(&mut client).await?;
    output::print(&format!(
        "Headway is listening on {url}\nSign in: {url}/#token={token}\n\
         This is a demo with made-up work. Ctrl-C ends it, and nothing is kept."
    ))?;

    loop {
        tokio::time::sleep(TICK).await;
        // What a visitor does to one session must not hold up the others.
        let mut faults: Vec<Error> = Vec::new();
        for agent in &mut agents {
            faults.extend(agent.tick(&mut client).await.err());
        }
        faults.extend(training.tick(&mut client).await.err());
        client.forget_events();
        for fault in &faults {
            tracing::debug!("the demo's report was not taken: {}", fault.message);
        }
        // As after the machine has slept.
        if faults.iter().any(|fault| fault.code == Code::Unavailable) {
            client = Client::connect(url, token).await?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_day_can_be_read() {
        let day: Day = serde_json::from_str(include_str!("day.json")).expect("it fits its types");
        assert!(!day.agents.is_empty() && !day.schedules.is_empty());
    }
}
