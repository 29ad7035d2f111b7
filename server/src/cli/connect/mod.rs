//! `headway connect`: registers the MCP server and the hooks with coding agents.

mod entries;
pub mod examination;

use anyhow::{Result, bail, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use headway_companion::clients::setup::Edit;
use headway_companion::clients::{CLIENTS, Client};
use headway_model::text::one_line;

use self::entries::{Choices, Entries};
use super::output;
use super::remote::Remote;

#[derive(Args)]
pub struct Connect {
    /// [default: every one that is installed]
    #[arg(value_parser = client_parser(), ignore_case = true)]
    client: Option<&'static Client>,
    /// Send only states and plans: no prompts, titles, replies, tool calls, requests or diffs
    #[arg(long)]
    no_text: bool,
    /// Let nobody answer, message or stop the agents from afar
    #[arg(long)]
    watch_only: bool,
    /// When the agent stops with its checklist open, ask it once to go on or to say why not
    #[arg(long)]
    self_check: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take Headway out of the client's configuration
    #[arg(long)]
    remove: bool,
}

pub fn client_parser() -> impl TypedValueParser<Value = &'static Client> {
    PossibleValuesParser::new(CLIENTS.map(|client| client.name))
        .try_map(|name| Client::named(&name).ok_or("no such client"))
}

impl Connect {
    pub fn execute(self, remote: &Remote) -> Result<()> {
        remote.given_url()?;
        let choices = Choices {
            sends_text: !self.no_text,
            has_self_check: self.self_check,
            takes_orders: !self.watch_only,
        };
        if let Some(client) = self.client {
            return output::print(&self.connect(&Entries::new(client, choices, remote)?)?);
        }
        let (mut found, mut failed) = (0, Vec::new());
        for client in CLIENTS {
            let outcome = Entries::new(client, choices, remote).and_then(|entries| {
                entries.is_client_installed().then(|| self.connect(&entries)).transpose()
            });
            let report = outcome.unwrap_or_else(|error| {
                failed.push(client.name);
                Some(one_line(&format!("{error:#}")))
            });
            if let Some(report) = report {
                let gap = if found == 0 { "" } else { "\n" };
                output::print(&format!("{gap}{}\n{report}", console::style(client.title).bold()))?;
                found += 1;
            }
        }
        if found == 0 {
            let names = CLIENTS.map(|client| client.name).join(", ");
            bail!("no coding agent is installed here; to connect one anyway, name it: {names}");
        }
        ensure!(failed.is_empty(), "could not change the files of {}", failed.join(", "));
        Ok(())
    }

    fn connect(&self, entries: &Entries) -> Result<String> {
        // Every file is edited in memory first, so that a broken one leaves all as they were.
        let edited = entries.edit(!self.remove)?;
        for file in edited.files.iter().filter(|file| file.is_changed() && !self.dry_run) {
            file.save()?;
        }
        let mut lines = Vec::new();
        for ((path, edit), is_changed) in entries.setup.edits.iter().zip(edited.changes) {
            let what = match edit {
                Edit::Server { .. } => "the MCP server",
                Edit::Hooks(_) | Edit::HookFile(_) => "the hooks",
                Edit::AllowedItem { .. } | Edit::AllowedField { .. } => "the permission",
                Edit::Version(_) => continue,
            };
            let done = match (is_changed, self.dry_run, self.remove) {
                (false, ..) => format!("Nothing to change for {what} in"),
                (true, true, true) => format!("Would remove {what} from"),
                (true, true, false) => format!("Would add {what} to"),
                (true, false, true) => format!("Removed {what} from"),
                (true, false, false) => format!("Added {what} to"),
            };
            lines.push(one_line(&format!("{done} {}", path.display())));
        }
        if !self.remove {
            lines.extend(self.consequences(entries));
        }
        Ok(lines.join("\n"))
    }

    fn consequences(&self, Entries { client, setup, .. }: &Entries) -> Vec<String> {
        let (allows, sends) =
            if self.dry_run { ("Would allow", "would get") } else { ("Allowed", "gets") };
        let grant =
            setup.grant.map(|how| format!("{allows} progress_card, and no other tool, {how}."));
        let text = match self.no_text {
            true => format!("The gateway {sends} only states and plans."),
            false => format!(
                "The gateway {sends} prompts, replies, tool calls, requests and diffs; --no-text keeps them here."
            ),
        };
        let can = if self.dry_run { "could" } else { "can" };
        let control = match self.watch_only {
            true => format!("Nobody {can} answer, message or stop it from afar."),
            false => format!(
                "An admin of the gateway {can} control it from afar; --watch-only forbids that."
            ),
        };
        let mut lines: Vec<_> = grant.into_iter().chain([text, control]).collect();
        if self.dry_run {
            lines.extend(setup.edits.iter().filter_map(|(_, edit)| match edit {
                Edit::Server { entry, .. } => Some(format!("\nThe server's entry: {entry}")),
                _ => None,
            }));
        } else {
            lines.push(format!(
                "\nNext: keep `headway serve` running, and restart {}.",
                client.title
            ));
            lines.extend(setup.advice.iter().map(|advice| format!("- {advice}")));
        }
        lines
    }
}
