//! `headway connect`: registers the MCP server and the hooks with a coding agent.

use anyhow::{Context, Result};
use clap::Args;
use headway_model::text::one_line;
use serde_json::json;

use super::clients::{Client, Hooks, Launch, SERVER_NAME};
use super::config_file::ConfigFile;
use super::output;
use super::remote::{Remote, token_from_environment};

/// Codex refuses more for the hooks that end a conversation.
const HOOK_TIMEOUT_SECONDS: u32 = 3;

#[derive(Args)]
pub struct Connect {
    #[arg(ignore_case = true)]
    client: Client,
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

impl Connect {
    pub fn execute(self, remote: &Remote) -> Result<()> {
        remote.given_url()?;
        let program = std::env::current_exe()?
            .to_str()
            .context("the path of headway is not UTF-8")?
            .to_owned();
        let arguments = std::iter::once("mcp".to_owned()).chain(remote.flags()).collect();
        let launch = Launch { program, arguments, names_token: token_from_environment().is_some() };
        let setup = self.client.setup(&launch)?;

        // Every file is edited in memory first, so that a broken one leaves all as they were.
        let mut server_file = ConfigFile::read(&setup.server_file)?;
        server_file.set_table(
            setup.servers_path,
            SERVER_NAME,
            Some(&setup.server).filter(|_| !self.remove),
        )?;
        let hooks_file = setup
            .hooks
            .as_ref()
            .map(|hooks| self.edit_hooks(hooks, &launch.program, remote))
            .transpose()?;
        let mut lines = Vec::new();
        for (what, file) in [("the MCP server", Some(server_file)), ("the hooks", hooks_file)] {
            let Some(file) = file else { continue };
            if file.is_changed() && !self.dry_run {
                file.save()?;
            }
            let done = match (file.is_changed(), self.dry_run, self.remove) {
                (false, ..) => format!("Nothing to change for {what} in"),
                (true, true, true) => format!("Would remove {what} from"),
                (true, true, false) => format!("Would add {what} to"),
                (true, false, true) => format!("Removed {what} from"),
                (true, false, false) => format!("Added {what} to"),
            };
            lines.push(one_line(&format!("{done} {}", file.path.display())));
        }
        if self.dry_run && !self.remove {
            lines.push(format!("\nThe server's entry: {}", setup.server));
        } else if !self.remove {
            lines.push(format!(
                "\nNext: keep `headway serve` running, and restart {}.",
                setup.title
            ));
            lines.extend(setup.advice.iter().map(|advice| format!("- {advice}")));
            if self.self_check && setup.hooks.is_none() {
                lines.push("- --self-check has no effect: it needs hooks, which only claude and codex get.".to_owned());
            }
        }
        output::print(&lines.join("\n"))
    }

    fn edit_hooks(&self, hooks: &Hooks, program: &str, remote: &Remote) -> Result<ConfigFile> {
        let (name, flags) = (hooks.client.name(), remote.flags());
        let words = [program, "hook", name]
            .into_iter()
            .chain(self.self_check.then_some("--self-check"))
            .chain(flags.iter().map(String::as_str));
        let command = shlex::try_join(words)?;
        let is_ours = |command: &str| {
            let words = shlex::split(command).unwrap_or_default();
            matches!(&words[..], [binary, hook, client, ..] if (binary == program || binary.ends_with("headway")) && hook == "hook" && client == name)
        };
        let mut file = ConfigFile::read(&hooks.file)?;
        for (event, matcher) in hooks.events {
            let mut group = json!({
                "hooks": [
                    { "type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS },
                ],
            });
            if let Some(matcher) = matcher {
                group["matcher"] = (*matcher).into();
            }
            file.set_hook(event, Some(&group).filter(|_| !self.remove), is_ours)?;
        }
        Ok(file)
    }
}
