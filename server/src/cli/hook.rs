//! `headway hook`: passes a coding agent's hook event to the companion, and its answer back.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use headway_companion::clients::Client;
use headway_companion::hook::messages::{HookCall, Request, Response};
use headway_companion::hook::{self, Line, input};
use headway_gateway::HOSTED_VARIABLE;
use headway_model::text::one_line;
use serde_json::Value;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};

use super::connect::client_parser;
use super::output;
use super::remote::{OptionalSession, Remote};

/// The agent waits for its hooks, so this one gives up early.
const PATIENCE: Duration = Duration::from_millis(2500);

#[derive(Args)]
pub struct Hook {
    #[arg(value_parser = client_parser(), ignore_case = true)]
    client: &'static Client,
    /// Also send prompts, replies, tool calls, requests and diffs
    #[arg(long)]
    text: bool,
    /// When the agent stops with its checklist open, ask it once to go on or to say why not
    #[arg(long)]
    self_check: bool,
    /// Let an admin of the gateway answer, message and stop the agent
    #[arg(long)]
    control: bool,
    #[command(flatten)]
    named: OptionalSession,
}

impl Hook {
    /// Never fails: an exit code could block the agent's action.
    pub async fn execute(self, remote: &Remote) {
        if std::env::var_os(HOSTED_VARIABLE).is_none()
            && let Err(error) = self.answer(remote).await
        {
            eprintln!("headway: {}", one_line(&format!("{error:#}")));
        }
    }

    async fn answer(&self, remote: &Remote) -> Result<()> {
        let started = Instant::now();
        let bytes = timeout(PATIENCE, spawn_blocking(read_stdin)).await;
        let bytes = bytes.context("the event on stdin does not end")???;
        // Only waiting counts, so that a slow machine does not lose a large event.
        let patience = PATIENCE.saturating_sub(started.elapsed());
        let event = input::parse(&bytes).context("stdin holds no hook event of at most 256 MiB")?;
        drop(bytes);
        let response = timeout(patience, self.pass_on(&event, remote)).await;
        let (response, line) = match response.context("the companion does not answer").flatten() {
            Ok(Some((response, line))) => (response, Some(line)),
            Ok(None) => (Response::default(), None),
            Err(error) => {
                (Response { warning: Some(format!("{error:#}")), ..Response::default() }, None)
            }
        };
        let usual = || (self.client.answer)(&event, response.words.as_deref());
        if let Some(answer) = response.output.or_else(usual) {
            output::print(&answer.to_string())?;
        }
        match line.filter(|_| response.is_held) {
            Some(line) => print_orders(line).await,
            None => response.warning.map_or(Ok(()), |warning| Err(anyhow::Error::msg(warning))),
        }
    }

    /// `None` for an event that is another client's.
    async fn pass_on(&self, event: &Value, remote: &Remote) -> Result<Option<(Response, Line)>> {
        let Some(mut heading) = (self.client.heading)(event) else { return Ok(None) };
        heading.inbox.take_if(|_| !self.control);
        ensure!(!heading.conversation.is_empty(), "the hook event has no session_id");
        let call = HookCall {
            client: self.client.name.to_owned(),
            heading,
            event: event.clone(),
            target: remote.target()?,
            name: self.named.given(),
            sends_text: self.text,
            has_self_check: self.self_check,
            takes_orders: self.control,
        };
        hook::tell(&remote.companion_dir()?, &Request::Hook(Box::new(call))).await.map(Some)
    }
}

/// If the companion lets go or dies, this prints nothing, which allows nothing.
async fn print_orders(mut line: Line) -> Result<()> {
    while let Some(response) = line.next().await {
        response.output.iter().try_for_each(|order| output::print(&order.to_string()))?;
        if !response.is_held {
            break;
        }
    }
    Ok(())
}

/// In one go: Tokio's stdin would hand each small read to a thread, while the agent waits.
fn read_stdin() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::stdin().take(input::MAX_EVENT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
