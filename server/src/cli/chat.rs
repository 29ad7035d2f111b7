//! `headway chat`: one message to the built-in agent. The reply goes to stdout; the card, tool
//! calls and questions go to stderr, so that the reply can be piped.

use std::io::{IsTerminal, Write};
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use console::style;
use headway_client::Client;
use headway_model::address::{Address, MAIN};
use headway_model::card::tool;
use headway_model::chat::{Body, Prompt, StopReason};
use headway_model::session::SessionRow;
use headway_model::text::{one_line, shorten, strip_invisible};
use headway_model::wire::events::*;
use headway_model::wire::frame::Notice;
use headway_model::wire::methods::*;
use headway_system::{clock, text_file};
use tokio::io::{AsyncBufReadExt, BufReader};
use uuid::Uuid;

use super::card::{text, watch};
use super::remote::{Remote, SessionName};
use super::{output, request, signals};

const STOPPED: &str = "the run was stopped";
const TOOL_LINE_BYTES: usize = 120;
const DELIVERY_TIME: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct ChatCommand {
    /// The session to talk in; it is created if missing
    #[arg(long, short, env = "HEADWAY_SESSION", default_value = MAIN)]
    session: String,
    /// The agent that a bare name or the raw key `global` belongs to
    #[arg(long, env = "HEADWAY_AGENT")]
    agent: Option<String>,
    /// The message; - reads it from stdin
    #[arg(required = true)]
    message: Vec<String>,
}

impl ChatCommand {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let message = if self.message == ["-"] {
            text_file::read(std::io::stdin())?
        } else {
            self.message.join(" ")
        };
        let (mut client, address) =
            remote.connect_to(&SessionName { session: self.session, agent: self.agent }).await?;
        let mut stop = pin!(signals::stop_request()?);
        let row = watch::row_of(&mut client, &address).await;
        if row.is_some_and(|row| row.source.is_outside() && row.can_message) {
            return pass_on(client, &address, message).await;
        }
        client.call(Subscribe {}).await?;
        let mut prompts = client.call(ListQuestions::of(&address)).await?.questions;
        prompts.extend(client.call(ListApprovals::of(&address)).await?.approvals);
        let is_reset = message.trim().to_lowercase().split_whitespace().next() == Some("/reset");
        client.call(SendChat::new(&address, message, Uuid::new_v4().to_string())).await?;

        let mut chat = Conversation {
            client,
            address,
            is_mid_line: false,
            has_replied: false,
            is_over: false,
            is_reset,
            awaits_subagents: false,
            prompts,
            asked_at: Instant::now(),
        };
        if let Some(open) = chat.prompts.first().filter(|_| !is_reset) {
            chat.aside(&describe(open));
        }
        let mut typed = BufReader::new(tokio::io::stdin()).lines();
        while !chat.is_over {
            tokio::select! {
                notice = chat.client.next_event() => chat.hear(notice?).await?,
                Ok(Some(line)) = typed.next_line(), if !chat.prompts.is_empty() && std::io::stdin().is_terminal() => chat.answer(&line).await,
                () = &mut stop => {
                    chat.client.call(AbortChat::of(&chat.address)).await?;
                    chat.end_line();
                    bail!(STOPPED);
                }
            }
        }
        Ok(())
    }
}

/// A coding agent replies in its own terminal, so this only says whether it has the message.
async fn pass_on(mut client: Client, address: &Address, message: String) -> Result<()> {
    let sent = client.call(SendChat::new(address, message, Uuid::new_v4().to_string())).await?;
    let end = async {
        loop {
            match client.next_event().await?.decode::<Chat>().filter(|it| it.run_id == sent.run_id)
            {
                Some(Chat { state: ChatState::Error { error_message }, .. }) => {
                    bail!("not delivered: {error_message}")
                }
                Some(_) => return Ok("Delivered."),
                None => {}
            }
        }
    };
    let outcome = tokio::time::timeout(DELIVERY_TIME, end).await;
    output::print(outcome.unwrap_or(Ok("Waiting for the agent's next step."))?)
}

struct Conversation {
    client: Client,
    address: Address,
    is_mid_line: bool,
    has_replied: bool,
    is_over: bool,
    /// A reset stops the active run, which is no failure of its own.
    is_reset: bool,
    awaits_subagents: bool,
    /// Open questions and approvals; a typed line answers the first.
    prompts: Vec<Prompt>,
    asked_at: Instant,
}

impl Conversation {
    async fn hear(&mut self, notice: Notice) -> Result<()> {
        let key = self.address.display_key();
        let prompt = notice
            .decode()
            .map(|QuestionChanged(change)| change)
            .or_else(|| notice.decode().map(|ApprovalChanged(change)| change));
        if let Some(chat) =
            notice.decode::<Chat>().filter(|chat| chat.about.address == self.address)
        {
            self.hear_run(&chat.run_id, chat.state).await?;
        } else if let Some(added) =
            notice.decode::<MessageAdded>().filter(|added| added.about.address == self.address)
        {
            self.show_tools(&added.message.body);
        } else if notice.decode::<CardChanged>().is_some_and(|hint| hint.session_key == key) {
            let (card, row) =
                (self.client.call(GetCard::of(&self.address)).await?.card, self.row().await);
            self.aside(&format!(
                "\n{}\n",
                text::card(&self.address, card.as_ref(), row.as_ref(), clock::now())
            ));
        } else if let Some(change) =
            notice.decode::<SessionChanged>().filter(|change| change.row.address == self.address)
        {
            // A parent that is stopped while it waits for its subagents has no run to end.
            self.awaits_subagents &= !change.row.has_active_run;
            if self.awaits_subagents && !change.row.can_stop {
                bail!(STOPPED);
            }
        } else if let Some(change) = prompt.filter(|change| {
            change.prompt.session_key == key || change.prompt.parent_session_key == Some(key)
        }) {
            let first = self.prompts.first().cloned();
            self.prompts.retain(|open| open.id != change.prompt.id);
            match (change.action, change.prompt.is_gate()) {
                (PromptAction::Resolved, _) => {}
                (PromptAction::Requested, false) => self.prompts.push(change.prompt),
                // Only the list has what there is to judge a gate by.
                (PromptAction::Requested, true) => {
                    let open = self.client.call(ListApprovals::of(&self.address)).await?.approvals;
                    let inputs =
                        self.client.call(ListQuestions::of(&self.address)).await?.questions;
                    self.prompts.extend(
                        open.into_iter().chain(inputs).find(|it| it.id == change.prompt.id),
                    );
                }
            }
            if let Some(next) = self.prompts.first().filter(|next| Some(*next) != first.as_ref()) {
                self.aside(&describe(next));
                self.asked_at = Instant::now();
            }
        }
        Ok(())
    }

    async fn hear_run(&mut self, run_id: &str, state: ChatState) -> Result<()> {
        if let ChatState::Delta { delta_text, .. } = &state {
            return self.print(delta_text);
        }
        self.end_line();
        match state {
            ChatState::Status { .. } | ChatState::Delta { .. } => {}
            ChatState::Aborted { .. } if self.is_reset => {}
            ChatState::Aborted { .. } => bail!(STOPPED),
            ChatState::Error { error_message } => bail!(error_message),
            ChatState::Final { message, stop_reason } => {
                if !self.has_replied {
                    self.print(&message.text())?;
                    self.end_line();
                }
                if stop_reason == StopReason::Length {
                    self.aside("headway: the reply was cut off by the model's length limit");
                }
                // A message that came too late for this run, or a subagent's result, starts another.
                let row = self.row().await;
                self.awaits_subagents =
                    row.as_ref().is_some_and(|row| row.can_stop && !row.has_active_run);
                self.is_over = row.is_none_or(|row| {
                    !row.can_stop
                        && !self.client.has_waiting::<Chat>(|chat| {
                            chat.about.address == self.address && chat.run_id != run_id
                        })
                });
            }
        }
        Ok(())
    }

    fn show_tools(&mut self, message: &Body) {
        self.end_line();
        for call in message.tool_calls().filter(|call| call.name != tool::NAME) {
            let line =
                shorten(&one_line(&format!("· {} {}", call.name, call.arguments)), TOOL_LINE_BYTES);
            self.aside(&style(line).for_stderr().dim().to_string());
        }
        if let Body::ToolResult { is_error: true, tool_name, .. } = message {
            self.aside(&one_line(&format!("· {tool_name}: {}", message.text())));
        }
    }

    async fn answer(&mut self, line: &str) {
        if self.asked_at.elapsed() < request::READING_TIME {
            return;
        }
        if let Err(error) = request::answer(&mut self.client, &self.prompts[0], line).await {
            self.aside(&one_line(&format!("headway: {error}")));
        }
    }

    async fn row(&mut self) -> Option<SessionRow> {
        watch::row_of(&mut self.client, &self.address).await
    }

    fn print(&mut self, text: &str) -> Result<()> {
        let text = strip_invisible(text).replace('\r', "");
        if !text.is_empty() {
            (self.is_mid_line, self.has_replied) = (!text.ends_with('\n'), true);
        }
        let mut stdout = std::io::stdout();
        Ok(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())?)
    }

    fn end_line(&mut self) {
        if self.is_mid_line {
            _ = self.print("\n");
        }
    }

    fn aside(&mut self, text: &str) {
        self.end_line();
        eprintln!("{text}");
    }
}

fn describe(prompt: &Prompt) -> String {
    let how = match prompt.ask.is_approval() {
        _ if !std::io::stdin().is_terminal() => "Waiting for an answer in the web UI.",
        true => "Allow it? [y/N]",
        false => "Your answer (nothing skips):",
    };
    format!("{}\n{how}", request::describe(prompt, None))
}
