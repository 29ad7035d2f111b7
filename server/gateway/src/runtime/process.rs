//! Child processes. Each runs in a process group of its own, which never outlives the gateway.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::future::{join, join3, maybe_done};
use headway_model::Millis;
use headway_model::time::duration_words;
use headway_system::clock;
use headway_system::clock::Clock;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// Set for an agent that the gateway hosts, whose hooks then have nothing to report.
pub const HOSTED_VARIABLE: &str = "HEADWAY_HOSTED";
const TERM_GRACE: Duration = Duration::from_secs(5);
/// A process that left the group can hold a pipe open for ever.
const DRAIN_TIME: Duration = Duration::from_secs(1);
const MAX_STDERR_BYTES: usize = 4096;
/// Leads the group, and kills it when its input closes: also when the gateway itself is killed.
const KEEPER: &str = "trap '' TERM; read -r _; kill -KILL 0";

/// Dropping it kills every process in it.
pub struct Group {
    id: Pid,
    _keeper: Child,
}

#[derive(Default)]
pub struct RunOptions {
    pub input: Option<String>,
    pub timeout: Option<Millis>,
    pub max_stdout_bytes: usize,
    /// More output than that ends the process, instead of being left out.
    pub needs_whole_output: bool,
    pub stop: CancellationToken,
}

pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Millis),
    Overflowed(usize),
    Stopped,
}

/// A command with the gateway's environment, less its secrets.
pub fn command(config: &Config, program: &str) -> Command {
    let mut command = Command::new(program);
    config.secret_variables().for_each(|name| _ = command.env_remove(name));
    command
}

/// A login shell, so that a script finds the tools that its author's terminal has.
pub fn shell(config: &Config, program: Option<&str>, script: &str) -> Command {
    let mut shell = command(config, program.unwrap_or("sh"));
    shell.args(["-lc", script]);
    shell
}

pub async fn run(
    clock: &Clock,
    command: &mut Command,
    options: RunOptions,
) -> io::Result<Finished> {
    let stdin = if options.input.is_some() { Stdio::piped() } else { Stdio::null() };
    let (group, mut child) =
        Group::spawn(command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (mut stdout, mut stderr) =
        (Excerpt::new(options.max_stdout_bytes), Excerpt::new(MAX_STDERR_BYTES));
    let overflow = CancellationToken::new();
    let mut ending = {
        let input = child.stdin.take().zip(options.input);
        let feed = async {
            if let Some((mut stdin, input)) = input {
                // A command need not read its input.
                _ = stdin.write_all(input.as_bytes()).await;
            }
        };
        let streams = join3(
            feed,
            stdout.collect(child.stdout.take(), Some(&overflow)),
            stderr.collect(child.stderr.take(), None),
        );
        let mut streams = pin!(maybe_done(streams));
        let limit = options.timeout.unwrap_or_default();
        let ending = tokio::select! {
            status = child.wait() => Ending::Exited(status?),
            () = clock.sleep(clock::duration(limit)), if options.timeout.is_some() => Ending::TimedOut(limit),
            () = overflow.cancelled(), if options.needs_whole_output => Ending::Overflowed(options.max_stdout_bytes),
            ((), ending) = join(&mut streams, std::future::pending()) => ending,
            () = options.stop.cancelled() => Ending::Stopped,
        };
        if !matches!(ending, Ending::Exited(_)) {
            _ = kill_process_group(group.id, Signal::TERM);
            _ = clock.timeout(TERM_GRACE, join(child.wait(), &mut streams)).await;
        }
        drop(group);
        _ = timeout(DRAIN_TIME, streams).await;
        ending
    };
    if options.needs_whole_output && overflow.is_cancelled() && ending.is_success() {
        ending = Ending::Overflowed(options.max_stdout_bytes);
    }
    Ok(Finished { ending, stdout: stdout.text(), stderr: stderr.text() })
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut keeper = Command::new("/bin/sh");
        keeper
            .args(["-c", KEEPER])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let keeper = keeper.process_group(0).spawn()?;
        let id = keeper
            .id()
            .and_then(|id| Pid::from_raw(id.cast_signed()))
            .expect("a child that was not awaited has an id");
        let group = Self { id, _keeper: keeper };
        Ok((group, command.process_group(id.as_raw_pid()).spawn()?))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = kill_process_group(self.id, Signal::KILL);
    }
}

impl Finished {
    /// Why it failed, with what it said about that; `None` if it succeeded.
    pub fn failure(&self) -> Option<String> {
        let said = Some(self.stderr.trim())
            .filter(|said| !said.is_empty())
            .map(|said| format!(": {said}"));
        (!self.ending.is_success()).then(|| format!("{}{}", self.ending, said.unwrap_or_default()))
    }
}

impl Ending {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "Exit code {code}"),
                None => write!(f, "Ended by {status}"),
            },
            Self::TimedOut(limit @ ..1000) => {
                write!(f, "Killed after {limit} ms, which is the time limit")
            }
            Self::TimedOut(limit) => {
                write!(f, "Killed after {}, which is the time limit", duration_words(*limit))
            }
            Self::Overflowed(limit) => write!(f, "Its output exceeds {limit} bytes"),
            Self::Stopped => f.write_str("Stopped on request"),
        }
    }
}

/// The start and the end of an output of any length.
pub struct Excerpt {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Excerpt {
    pub fn new(max_bytes: usize) -> Self {
        Self { half: max_bytes.div_ceil(2), head: Vec::new(), tail: VecDeque::new(), left_out: 0 }
    }

    pub async fn collect(
        &mut self,
        source: Option<impl AsyncRead + Unpin>,
        overflow: Option<&CancellationToken>,
    ) {
        let (Some(mut source), mut chunk) = (source, vec![0; 8192]) else { return };
        while let Ok(read @ 1..) = source.read(&mut chunk).await {
            let (head, tail) = chunk[..read].split_at(read.min(self.half - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            self.left_out += self.tail.drain(..self.tail.len().saturating_sub(self.half)).len();
            overflow.filter(|_| self.left_out > 0).inspect(|overflow| overflow.cancel());
        }
    }

    pub fn text(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes are left out.]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
