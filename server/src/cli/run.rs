//! `headway run`.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Args;
use headway_companion::script::{self, Pattern, STOPPING, Script};
use headway_model::address::{Address, MAIN};
use rustix::process::Signal;

use super::remote::Remote;
use super::signals;

#[derive(Args)]
pub struct Run {
    /// A name such as `build`, or a full key [default: one made from the command and the folder]
    #[arg(long, short, env = "HEADWAY_SESSION")]
    session: Option<String>,
    /// The agent that a bare name or the raw key `global` belongs to
    #[arg(long, env = "HEADWAY_AGENT")]
    agent: Option<String>,
    /// The session's name in lists [default: the command]
    #[arg(long)]
    label: Option<String>,
    /// Read progress from lines that match this, by its groups `done` and `total`, or `percent`
    #[arg(long, value_name = "REGEX")]
    progress: Option<Pattern>,
    /// Send only the state and the bar: not the command, nor any of its output
    #[arg(long)]
    no_text: bool,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Run {
    pub async fn execute(self, remote: &Remote) -> Result<ExitCode> {
        let folder = std::env::current_dir().ok();
        let given = self.session.clone().filter(|session| !session.is_empty());
        let made_up = || script::session_name(&self.command, &folder.clone().unwrap_or_default());
        let session = given.clone().unwrap_or_else(made_up);
        let command = self.command(&session, remote)?;
        let mut caught = [&STOPPING[..], &[Signal::USR1, Signal::USR2, Signal::WINCH]].concat();
        caught.retain(|signal| !signals::is_ignored(*signal));
        let script = Script {
            session,
            agent: self.agent,
            label: self.label,
            title: given.is_none().then(|| script::title(&self.command)),
            folder,
            pattern: self.progress,
            sends_text: !self.no_text,
        };
        let connect = async || remote.connect().await;
        Ok(ExitCode::from(script::run(command, script, connect, signals::catch(&caught)?).await?))
    }

    fn command(&self, session: &str, remote: &Remote) -> Result<Command> {
        let agent = self.agent.as_deref();
        let address = Address::parse(session, agent, Some(MAIN))?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(remote.environment()).env_remove("HEADWAY_AGENT");
        // Without `--agent` only the gateway knows whose a bare name is, so it goes on as typed.
        command.env("HEADWAY_SESSION", if agent.is_some() { address.key() } else { session });
        command.envs(agent.and(address.agent_param()).map(|agent| ("HEADWAY_AGENT", agent)));
        Ok(command)
    }
}
