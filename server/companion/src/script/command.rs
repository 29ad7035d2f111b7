//! Runs a command with its output passing through us, so that it cannot tell.
//!
//! A command that has the user's terminal for both input and output gets a stand-in for all of it.
//! Any other keeps its input and its process group, and only its output is stood in for.

use std::io::{self, IsTerminal, stderr, stdin, stdout};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_current_process_group, kill_process, kill_process_group};
use rustix::termios::tcgetpgrp;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::process::Child;

use super::keyboard::{Claim, Keyboard};
use super::monitor::{self, News};
use super::relay::{Printed, Relay};
use super::terminal::{StandIn, is_in_foreground};

const WIND_DOWN_TIME: Duration = Duration::from_secs(60);

pub struct Running {
    /// The command, or its monitor.
    child: Child,
    pid: Option<Pid>,
    relays: Vec<Relay>,
    stand_ins: Vec<StandIn>,
    monitor: Option<Lines<BufReader<UnixStream>>>,
    keyboard: Option<Keyboard>,
    /// When the real terminal last sent our group an interrupt.
    interrupted_at: Option<Instant>,
}

pub enum Change {
    Suspended,
    Ended(ExitStatus),
}

impl Running {
    pub async fn start(command: Command) -> io::Result<Self> {
        let has_keyboard = tcgetpgrp(stdin()).is_ok() && is_same_file(stdin(), stdout());
        let mut command = if has_keyboard { under_monitor(&command)? } else { command };
        let (mut relays, mut stand_ins) = (Vec::new(), Vec::new());
        let mut stand_in_for = |real: OwnedFd, is_output_only| -> io::Result<OwnedFd> {
            let (source, end) = if real.is_terminal() {
                let (stand_in, end) = StandIn::open(real.try_clone()?, is_output_only)?;
                (stand_ins.push_mut(stand_in).master.try_clone()?, end)
            } else {
                wide_pipe()?
            };
            relays.push(Relay::start(source, real));
            Ok(end)
        };
        let output = stand_in_for(stdout().as_fd().try_clone_to_owned()?, !has_keyboard)?;
        // Two streams that go to one place keep their order only on one way there.
        command.stderr(match is_same_file(stdout(), stderr()) {
            true => output.try_clone()?,
            false => stand_in_for(stderr().as_fd().try_clone_to_owned()?, true)?,
        });
        command.stdout(output);

        let claim = if has_keyboard { Claim::Always } else { Claim::OnDemand };
        // A command that has the real terminal as its input reads its keys there.
        let needs_keys = has_keyboard || !stdin().is_terminal();
        let keyboard = stand_ins
            .first()
            .filter(|_| needs_keys)
            .map(|it| Keyboard::connect(it, claim))
            .transpose()?;
        let mut monitor = None;
        if has_keyboard {
            let (ours, theirs) = UnixStream::pair()?;
            let theirs = theirs.into_std()?;
            theirs.set_nonblocking(false)?;
            command.stdin(OwnedFd::from(theirs));
            monitor = Some(BufReader::new(ours).lines());
        }
        // The command holds our copies of the child's ends, and goes with this statement.
        let child = tokio::process::Command::from(command).spawn()?;
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let mut running =
            Self { child, pid, relays, stand_ins, monitor, keyboard, interrupted_at: None };
        match running.hear_monitor().await {
            Some(News::Started { pid }) => running.pid = Pid::from_raw(pid),
            Some(News::NotStarted { errno }) => return Err(io::Error::from_raw_os_error(errno)),
            _ => {}
        }
        Ok(running)
    }

    /// stdout's, then stderr's if that goes elsewhere.
    pub fn printed(&self) -> Vec<Arc<Mutex<Printed>>> {
        self.relays.iter().map(|relay| relay.printed.clone()).collect()
    }

    pub async fn next_change(&mut self) -> io::Result<Change> {
        let change = match self.hear_monitor().await {
            Some(News::Suspended) => Change::Suspended,
            Some(News::Ended { status }) => Change::Ended(ExitStatus::from_raw(status)),
            _ => Change::Ended(self.child.wait().await?),
        };
        // Its id is free for another process now.
        self.pid.take_if(|_| matches!(change, Change::Ended(_)));
        Ok(change)
    }

    pub fn pass_on(&mut self, signal: Signal) {
        if signal == Signal::WINCH {
            self.stand_ins.iter().for_each(StandIn::copy_size);
        }
        let has_it_already = match (signal, &self.monitor) {
            // It would take a second Ctrl-C as impatience.
            (Signal::INT | Signal::QUIT, None) => {
                std::fs::File::open("/dev/tty").is_ok_and(is_in_foreground)
            }
            (Signal::WINCH, monitor) => monitor.is_some() || self.stand_ins.is_empty(),
            _ => false,
        };
        if signal == Signal::INT && has_it_already {
            self.interrupted_at = Some(Instant::now());
        }
        // What ends our job does not reach the command's own group, where its children are.
        let is_for_group =
            self.monitor.is_some() && ![Signal::USR1, Signal::USR2].contains(&signal);
        if let Some(pid) = self.pid.filter(|_| !has_it_already) {
            _ = if is_for_group {
                kill_process_group(pid, signal)
            } else {
                kill_process(pid, signal)
            };
        }
    }

    /// Stops our own job as the command was stopped, and continues the command when we are.
    pub async fn suspend(&mut self) -> io::Result<()> {
        let Some((monitor, keyboard)) = self.monitor.as_mut().zip(self.keyboard.as_ref()) else {
            return Ok(());
        };
        keyboard.set_aside(|| _ = kill_current_process_group(Signal::TSTP));
        self.stand_ins.iter().for_each(StandIn::copy_size);
        monitor.get_mut().write_all(b"\n").await
    }

    /// Whether Ctrl-C was pressed a short while ago. A command may get over one, and fail later.
    pub fn was_interrupted(&self) -> bool {
        let at = self.keyboard.as_ref().and_then(Keyboard::interrupted_at).or(self.interrupted_at);
        at.is_some_and(|at| at.elapsed() < WIND_DOWN_TIME)
    }

    /// Once the command has ended. An error means that some of its output is lost.
    pub async fn drain(&mut self) -> Result<(), Errno> {
        let drained = futures::future::join_all(self.relays.iter_mut().map(Relay::drain)).await;
        drained.into_iter().collect()
    }

    pub fn give_back_terminal(&mut self) {
        self.keyboard = None;
    }

    /// Ends us as Ctrl-C ended the command. A shell leaves its loop only if it has had the signal
    /// too, and its child died of it.
    pub fn end_by_interrupt(&self) {
        let whom = if self.monitor.is_some() { "0" } else { "$$" };
        // Only a new program is rid of our handler for it.
        _ = Command::new("/bin/sh").args(["-c", &format!("kill -INT {whom}")]).exec();
    }

    async fn hear_monitor(&mut self) -> Option<News> {
        serde_json::from_str(&self.monitor.as_mut()?.next_line().await.ok()??).ok()
    }
}

fn under_monitor(command: &Command) -> io::Result<Command> {
    let mut monitor = Command::new(std::env::current_exe()?);
    monitor.args([monitor::COMMAND, "--"]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => monitor.env(name, value),
            None => monitor.env_remove(name),
        };
    }
    Ok(monitor)
}

fn wide_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (source, end) = io::pipe()?;
    // Fewer turns between the command and us make up for our look at its bytes.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&source, 1 << 20);
    Ok((source.into(), end.into()))
}

fn is_same_file(one: impl AsFd, other: impl AsFd) -> bool {
    let identity = |file: rustix::fs::Stat| (file.st_dev, file.st_ino);
    let (one, other) =
        (rustix::fs::fstat(one).map(identity), rustix::fs::fstat(other).map(identity));
    one.is_ok() && one == other
}
