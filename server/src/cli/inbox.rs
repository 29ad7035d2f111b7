//! `headway inbox`.

use std::io::IsTerminal;

use anyhow::Result;
use clap::{Args, Subcommand};
use console::style;
use headway_client::Client;
use headway_model::chat::{Decision, Prompt};
use headway_model::text::one_line;
use headway_model::time::age_words;
use headway_model::wire::methods::*;
use headway_system::clock;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::Instant;

use super::card::watch;
use super::output::{self, Format};
use super::remote::Remote;
use super::request;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Inbox {
    #[command(subcommand)]
    answer: Option<Answer>,
    /// Only list them, also in a terminal
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Answer {
    /// Allow a command, or approve a gate
    Allow { id: String },
    /// Deny a command, or refuse a gate
    Deny {
        id: String,
        /// Words for the agent
        #[arg(long, short)]
        message: Option<String>,
    },
    /// Answer a question; with no text, skip it, which cancels a pipeline that asks
    #[command(name = "answer")]
    Say { id: String, text: Vec<String> },
}

impl Inbox {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let mut client = remote.connect().await?;
        let decide = |id, decision, message| ResolveApproval { id, decision, message };
        match self.answer {
            Some(Answer::Allow { id }) => client.call(decide(id, Decision::Allow, None)).await?,
            Some(Answer::Deny { id, message }) => {
                client.call(decide(id, Decision::Deny, message)).await?
            }
            Some(Answer::Say { id, text }) => {
                client.call(AnswerQuestion { id, answer: Some(text.join(" ")) }).await?
            }
            None => return self.go_through(&mut client).await,
        };
        output::print("Sent.")
    }

    async fn go_through(self, client: &mut Client) -> Result<()> {
        let approvals = client.call(ListApprovals::default()).await?.approvals;
        let questions = client.call(ListQuestions::default()).await?.questions;
        if self.format.json {
            return output::print_json(&json!({ "approvals": approvals, "questions": questions }));
        }
        let mut prompts = [approvals, questions].concat();
        prompts.sort_by_key(|prompt| prompt.created_at);
        if prompts.is_empty() {
            return output::print("No request is open.");
        }
        let can_ask =
            !self.list && std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
        let mut typed = BufReader::new(tokio::io::stdin()).lines();
        for prompt in &prompts {
            output::print(&describe(client, prompt).await?)?;
            if can_ask && prompt.can_answer {
                let [yes, _] = prompt.decision_labels();
                output::print(&match prompt.ask.is_approval() {
                    true => format!("{yes} it? [y/n, or nothing to leave it open]"),
                    false => "Your answer, or nothing to leave it open:".to_owned(),
                })?;
                let asked_at = Instant::now();
                let line = loop {
                    let Some(line) = typed.next_line().await? else { return Ok(()) };
                    let is_clear = !prompt.ask.is_approval()
                        || ["", "y", "yes", "n", "no"]
                            .contains(&line.trim().to_lowercase().as_str());
                    match (asked_at.elapsed() >= request::READING_TIME, is_clear) {
                        (true, true) => break line,
                        (false, _) => {
                            output::print("That came before the request; type it again.")?
                        }
                        (true, false) => output::print("Type y, n or nothing.")?,
                    }
                };
                if !line.trim().is_empty() {
                    let outcome = request::answer(client, prompt, &line).await;
                    output::print(&outcome.map_or_else(|it| it.message, |()| "Sent.".to_owned()))?;
                }
            }
            output::print("")?;
        }
        Ok(())
    }
}

async fn describe(client: &mut Client, prompt: &Prompt) -> Result<String> {
    let address = client.address(&prompt.session_key, None)?;
    let row = watch::row_of(client, &address).await;
    let name = row.as_ref().map_or(&prompt.session_key, |row| &row.display_name);
    let identity = row.as_ref().map(|row| row.identity.clone()).unwrap_or_default();
    let age = age_words(clock::now() - prompt.created_at);
    let way = match prompt.can_answer {
        true => format!("Id: {}", prompt.id),
        false => identity.terminal_hint(),
    };
    Ok(format!(
        "{} {}\n{}\n{}",
        style(one_line(name)).bold(),
        style(one_line(&format!("{} · {age}", prompt.session_key))).dim(),
        request::describe(prompt, identity.client_name.as_deref()),
        style(one_line(&way)).dim()
    ))
}
