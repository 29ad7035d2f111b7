//! Running a command to its end.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::future::{join, join3, maybe_done, select};
use headway_model::Millis;
use headway_model::schedule::BEFORE_OUTPUT;
use headway_model::time::exact_duration;
use headway_system::clock;
use headway_system::clock::Clock;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::process_group::Group;
use super::write_order;
use crate::config::Config;

/// Set for an agent that the gateway hosts, whose hooks then have nothing to report.
pub const HOSTED_VARIABLE: &str = "HEADWAY_HOSTED";
const TERM_GRACE: Duration = Duration::from_secs(5);
/// Of a failure. Together they fit the log of a job.
const QUOTED_STDERR_BYTES: usize = 1200;
const QUOTED_STDOUT_BYTES: usize = 600;
/// A process that got away can hold a pipe open for ever.
const DRAIN_TIME: Duration = Duration::from_secs(1);
const MAX_STDERR_BYTES: usize = 4096;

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
    /// Some of `stdout` was no UTF-8, and was replaced.
    pub is_stdout_altered: bool,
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
    write_order::pass_turn();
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
        let grace = if matches!(ending, Ending::Exited(_)) { Duration::ZERO } else { TERM_GRACE };
        // A trap may print more than a pipe holds.
        select(pin!(group.end(grace)), pin!(join(&mut streams, std::future::pending::<()>())))
            .await;
        _ = timeout(DRAIN_TIME, streams).await;
        ending
    };
    if options.needs_whole_output && overflow.is_cancelled() && ending.is_success() {
        ending = Ending::Overflowed(options.max_stdout_bytes);
    }
    let stdout = stdout.bytes();
    Ok(Finished {
        ending,
        is_stdout_altered: str::from_utf8(&stdout).is_err(),
        stdout: String::from_utf8_lossy(&stdout).into_owned(),
        stderr: stderr.text(),
    })
}

impl Finished {
    /// Why it failed, with what it said about that; `None` if it succeeded.
    pub fn failure(&self) -> Option<String> {
        let said = end_of(&self.stderr, QUOTED_STDERR_BYTES).map(|said| format!(": {said}"));
        let printed =
            end_of(&self.stdout, QUOTED_STDOUT_BYTES).map(|it| format!("{BEFORE_OUTPUT}{it}"));
        let quoted: String = said.into_iter().chain(printed).collect();
        (!self.ending.is_success()).then(|| format!("{}{quoted}", self.ending))
    }
}

/// The `failure` of work that was stopped at its time limit, with what a command said until then.
pub fn timed_out(limit: Millis, failure: &str) -> String {
    let said = failure.strip_prefix(&Ending::Stopped.to_string()).unwrap_or_default();
    format!("{}{said}", Ending::TimedOut(limit))
}

/// A cause comes last.
fn end_of(text: &str, limit: usize) -> Option<String> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    let start = text.ceil_char_boundary(text.len().saturating_sub(limit));
    Some(format!("{}{}", if start > 0 { "…" } else { "" }, &text[start..]))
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
                write!(f, "Killed after {}, which is the time limit", exact_duration(*limit))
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

    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    fn bytes(mut self) -> Vec<u8> {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes are left out.]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        self.head
    }
}
