//! Leads the session of a command that has a stand-in for its terminal. If the command led it
//! itself, the system would take its group for an orphan, and ignore Ctrl-Z.
//!
//! The monitor's stdout is the stand-in, and its stdin a socket to `headway run`.

use std::ffi::OsString;
use std::io::{self, Read, Write, stdin, stdout};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{SigSet, Signal::SIGTTOU};
use rustix::process::*;
use rustix::termios::tcsetpgrp;
use serde::{Deserialize, Serialize};

/// The hidden command that runs [`lead`].
pub const COMMAND: &str = "lead-terminal";

/// A line to `headway run`, which answers a suspension with any byte when it is over.
#[derive(Serialize, Deserialize)]
pub(super) enum News {
    Started { pid: i32 },
    NotStarted { errno: i32 },
    Suspended,
    Ended { status: i32 },
}

pub fn lead(command: &[OsString]) -> anyhow::Result<()> {
    let mut run = UnixStream::from(stdin().as_fd().try_clone_to_owned()?);
    let tell = |mut run: &UnixStream, news: News| writeln!(run, "{}", serde_json::json!(news));
    let start = || -> io::Result<Pid> {
        setsid()?;
        ioctl_tiocsctty(stdout())?;
        let terminal = stdout().as_fd().try_clone_to_owned()?;
        let child = Command::new(&command[0])
            .args(&command[1..])
            .stdin(terminal)
            .process_group(0)
            .spawn()?;
        Ok(Pid::from_child(&child))
    };
    let pid = match start() {
        Ok(pid) => pid,
        Err(error) => {
            return Ok(tell(&run, News::NotStarted { errno: error.raw_os_error().unwrap_or(0) })?);
        }
    };
    _ = tcsetpgrp(stdout(), pid);
    // It is stopped if it was at the terminal before the line above.
    _ = kill_process_group(pid, Signal::CONT);
    tell(&run, News::Started { pid: pid.as_raw_pid() })?;
    loop {
        let waited = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::UNTRACED))?;
        match waited.map(|(_, status)| status) {
            Some(status) if !status.stopped() => {
                // When a leader ends, the group in the foreground is hung up on, with all that the
                // command left running.
                SigSet::from(SIGTTOU).thread_block()?;
                _ = tcsetpgrp(stdout(), getpgrp());
                return Ok(tell(&run, News::Ended { status: status.as_raw() })?);
            }
            _ => {
                tell(&run, News::Suspended)?;
                run.read_exact(&mut [0])?;
                _ = kill_process_group(pid, Signal::CONT);
            }
        }
    }
}
