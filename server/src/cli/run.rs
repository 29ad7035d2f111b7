//! `headway run`: a command's life as a session's run. The command matters more than the report,
//! so it runs whatever the gateway does.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::Args;
use futures::{Stream, StreamExt};
use headway_model::address::{Address, MAIN};
use headway_model::session::{ReportedState, Source};
use headway_model::text::one_line;
use headway_model::wire::methods::{Origin, ReportRun};
use headway_model::{Millis, SECOND};
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use tokio::process::{Child, Command};
use uuid::Uuid;

use super::remote::{Remote, SessionName, working_folder};
use super::signals;

const LEASE: Millis = 90 * SECOND;
const RENEW_EVERY: Duration = Duration::from_secs(20);
const RETRY_EVERY: Duration = Duration::from_secs(2);
const REPORT_TIME: Duration = Duration::from_secs(2);
const ENDING_ATTEMPTS: u32 = 6;
const ENDING_RETRY: Duration = Duration::from_millis(500);
const STOPPING: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    name: SessionName,
    /// The session's name in lists
    #[arg(long)]
    label: Option<String>,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

struct Ending {
    state: ReportedState,
    reason: Option<String>,
    code: u8,
}

impl Run {
    pub async fn execute(self, remote: &Remote) -> Result<ExitCode> {
        let mut command = self.command(remote)?;
        let mut passed_on = [&STOPPING[..], &[Signal::USR1, Signal::USR2]].concat();
        passed_on.retain(|signal| *signal != Signal::HUP || !signals::is_hangup_ignored());
        let signals = signals::catch(&passed_on)?;
        let mut reporter = Reporter {
            remote,
            name: self.name,
            label: self.label,
            run_id: Uuid::new_v4().to_string(),
            has_warned: false,
            was_heard: false,
        };
        // Before the command starts, so that its first card joins this run.
        let is_heard = reporter.report(ReportedState::Running, None).await;
        let ending = match command.spawn() {
            Ok(child) => tokio::select! {
                ending = supervise(child, signals) => ending?,
                never = reporter.keep_alive(is_heard) => match never {},
            },
            Err(error) => {
                let reason =
                    one_line(&format!("cannot run {}: {error}", self.command[0].display()));
                eprintln!("headway: {reason}");
                Ending {
                    state: ReportedState::Failed,
                    reason: Some(reason),
                    code: if error.kind() == ErrorKind::NotFound { 127 } else { 126 },
                }
            }
        };
        reporter.report_ending(&ending).await;
        Ok(ExitCode::from(ending.code))
    }

    fn command(&self, remote: &Remote) -> Result<Command> {
        let SessionName { session, agent } = &self.name;
        let address = Address::parse(session, agent.as_deref(), Some(MAIN))?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(remote.environment()).env_remove("HEADWAY_AGENT");
        // Without `--agent` only the gateway knows whose a bare name is, so it goes on as typed.
        command.env("HEADWAY_SESSION", if agent.is_some() { address.key() } else { session });
        command
            .envs(agent.as_ref().and(address.agent_param()).map(|agent| ("HEADWAY_AGENT", agent)));
        Ok(command)
    }
}

async fn supervise(
    mut child: Child,
    mut signals: impl Stream<Item = Signal> + Unpin,
) -> Result<Ending> {
    let mut was_told_to_stop = false;
    loop {
        tokio::select! {
            biased;
            Some(signal) = signals.next() => {
                was_told_to_stop |= STOPPING.contains(&signal);
                if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).filter(|_| !came_from_terminal(signal)) {
                    _ = kill_process(pid, signal);
                }
            }
            status = child.wait() => return Ok(ending(status?, was_told_to_stop)),
        }
    }
}

/// The terminal sends Ctrl-C to the command as well, which would take a second one as impatience.
fn came_from_terminal(signal: Signal) -> bool {
    let foreground = || rustix::termios::tcgetpgrp(std::fs::File::open("/dev/tty").ok()?).ok();
    [Signal::INT, Signal::QUIT].contains(&signal) && foreground() == Some(getpgrp())
}

fn ending(status: ExitStatus, was_told_to_stop: bool) -> Ending {
    let (state, reason, code) = match (status.code(), status.signal().unwrap_or_default()) {
        (Some(0), _) => (ReportedState::Done, None, 0),
        (Some(code), _) if was_told_to_stop => {
            (ReportedState::Stopped, Some(format!("Interrupted, exit code {code}")), code)
        }
        (Some(code), _) => (ReportedState::Failed, Some(format!("Exit code {code}")), code),
        (None, signal) => {
            (ReportedState::Stopped, Some(format!("Ended by signal {signal}")), 128 + signal)
        }
    };
    Ending { state, reason, code: code as u8 }
}

struct Reporter<'a> {
    remote: &'a Remote,
    name: SessionName,
    label: Option<String>,
    run_id: String,
    has_warned: bool,
    was_heard: bool,
}

impl Reporter<'_> {
    async fn keep_alive(&mut self, mut is_heard: bool) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(if is_heard { RENEW_EVERY } else { RETRY_EVERY }).await;
            is_heard = self.report(ReportedState::Running, None).await;
        }
    }

    /// A gateway that knows of the run gets time to restart, since it would take silence for a lost run.
    async fn report_ending(&mut self, ending: &Ending) {
        for _ in 0..ENDING_ATTEMPTS {
            if self.report(ending.state, ending.reason.clone()).await || !self.was_heard {
                return;
            }
            tokio::time::sleep(ENDING_RETRY).await;
        }
    }

    /// Whether the gateway took the report.
    async fn report(&mut self, state: ReportedState, reason: Option<String>) -> bool {
        let send = async {
            let (mut client, address) = self.remote.connect_to(&self.name).await?;
            let origin = Some(Origin {
                source: Source::Cli,
                label: self.label.clone(),
                folder: working_folder(),
            });
            let report = ReportRun::new(&address, &self.run_id, state);
            anyhow::Ok(
                client
                    .call(ReportRun {
                        reason,
                        origin,
                        lease_ms: Some(LEASE),
                        r#final: Some(true),
                        ..report
                    })
                    .await?,
            )
        };
        let outcome = tokio::time::timeout(REPORT_TIME, send)
            .await
            .unwrap_or_else(|_| Err(anyhow!("the gateway does not answer")));
        match &outcome {
            // Sent once, so that a rename in the meantime stands.
            Ok(_) => self.label = None,
            Err(_) if self.has_warned => {}
            Err(error) => {
                eprintln!("headway: the run is not reported: {}", one_line(&format!("{error:#}")))
            }
        }
        self.has_warned |= outcome.is_err();
        self.was_heard |= outcome.is_ok();
        outcome.is_ok()
    }
}
