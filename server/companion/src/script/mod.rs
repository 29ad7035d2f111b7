//! `headway run`: a command's life as a job. The command matters more than the report, so it runs
//! whatever the gateway does.

mod cause;
mod command;
mod keyboard;
mod lines;
pub mod monitor;
mod name;
mod progress;
mod reading;
mod relay;
mod reporter;
mod terminal;

use std::io::{ErrorKind, IsTerminal, Write, stderr};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::Result;
use futures::{Stream, StreamExt};
use headway_client::Client;
use headway_model::session::RunState;
use headway_model::text::one_line;
use rustix::process::Signal;

use self::command::{Change, Running};
pub use self::name::{session_name, title};
pub use self::progress::Pattern;
pub use self::reading::Reading;
use self::reporter::Reporter;
pub use self::reporter::Script;

/// These ask the command to end.
pub const STOPPING: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];
/// Whoever reads the output may be a pager, and take their time.
const LAST_OUTPUT_TIME: Duration = Duration::from_secs(1);
const SIGNAL_TIME: Duration = Duration::from_millis(100);

struct Ending {
    state: RunState,
    reason: Option<String>,
    code: u8,
}

/// Returns the exit code. `signals` has those that are passed on, and `WINCH`.
pub async fn run(
    command: Command,
    script: Script,
    connect: impl AsyncFn() -> Result<Client>,
    mut signals: impl Stream<Item = Signal> + Unpin,
) -> Result<u8> {
    let program = command.get_program().display().to_string();
    let mut reporter = Reporter::new(script, connect);
    // Before the command starts, so that its first card joins this job.
    reporter.begin().await;
    let mut running = match Running::start(command).await {
        Ok(running) => running,
        Err(error) => {
            let reason = one_line(&format!("cannot run {program}: {error}"));
            eprintln!("headway: {reason}");
            reporter.hear(&reason);
            reporter.end(RunState::Failed, Some("Not started".to_owned()), &[]).await;
            return Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 });
        }
    };
    let (printed, mut was_told_to_stop) = (running.printed(), false);
    let status = loop {
        let supervise = async {
            loop {
                tokio::select! {
                    biased;
                    Some(signal) = signals.next() => {
                        running.pass_on(signal);
                        let is_key = signal == Signal::INT && running.was_interrupted();
                        was_told_to_stop |= STOPPING.contains(&signal) && !is_key;
                    }
                    change = running.next_change() => return change,
                }
            }
        };
        let change = tokio::select! {
            change = supervise => change?,
            never = reporter.follow(&printed) => match never {},
        };
        match change {
            Change::Ended(status) => break status,
            Change::Suspended => {
                reporter.pause().await;
                running.suspend().await?;
            }
        }
    };
    // The terminal interrupts us together with the command, whose end we may hear of first.
    if status.signal() == Some(Signal::INT.as_raw())
        && !running.was_interrupted()
        && let Ok(Some(signal)) = tokio::time::timeout(SIGNAL_TIME, signals.next()).await
    {
        running.pass_on(signal);
    }
    let was_interrupted = running.was_interrupted();
    let mut ending = ending(status, was_told_to_stop || was_interrupted);
    let drained = tokio::time::timeout(LAST_OUTPUT_TIME, running.drain()).await;
    if let Ok(Err(error)) = drained {
        let reason = format!("Its output cannot be written: {error}");
        ending = Ending { state: RunState::Failed, reason: Some(one_line(&reason)), code: 1 };
    }
    let is_ours_to_tell = matches!(drained, Ok(Err(_)))
        // The shell would have said that it crashed.
        || (ending.state == RunState::Failed && status.signal().is_some() && stderr().is_terminal());
    let stop = signals.filter(|signal| std::future::ready(STOPPING.contains(signal))).into_future();
    let pass_rest = async {
        tokio::select! {
            _ = running.drain() => {}
            _ = stop => {}
        }
        running.give_back_terminal();
        if let Some(reason) = ending.reason.as_ref().filter(|_| is_ours_to_tell) {
            _ = writeln!(stderr(), "headway: {reason}");
        }
    };
    tokio::join!(biased; pass_rest, reporter.end(ending.state, ending.reason.clone(), &printed));
    if was_interrupted && status.signal() == Some(Signal::INT.as_raw()) {
        running.end_by_interrupt();
    }
    Ok(ending.code)
}

fn ending(status: ExitStatus, was_told_to_stop: bool) -> Ending {
    let (state, reason, code) = match (status.code(), status.signal().unwrap_or_default()) {
        (Some(0), _) => (RunState::Done, None, 0),
        (Some(code), _) if was_told_to_stop => {
            (RunState::Stopped, Some(format!("Interrupted, exit code {code}")), code)
        }
        (Some(code), _) => (RunState::Failed, Some(format!("Exit code {code}")), code),
        (None, signal) => {
            let crashes = [Signal::SEGV, Signal::ABORT, Signal::BUS, Signal::ILL, Signal::FPE];
            let has_crashed = crashes.iter().any(|crash| crash.as_raw() == signal);
            let state = if has_crashed { RunState::Failed } else { RunState::Stopped };
            let name = nix::sys::signal::Signal::try_from(signal).map(|name| format!(" ({name})"));
            (
                state,
                Some(format!("Ended by signal {signal}{}", name.unwrap_or_default())),
                128 + signal,
            )
        }
    };
    Ending { state, reason, code: code as u8 }
}
