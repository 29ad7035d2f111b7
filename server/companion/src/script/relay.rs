//! Copies one stream of a command's output to where it was meant to go, and keeps its end for the
//! reader. The copy never waits for that reader.

use std::io::IsTerminal;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{self, Errno};
use rustix::termios::{OptionalActions, OutputModes, tcgetattr, tcsetattr};
use tokio::task::{JoinHandle, spawn_blocking};

const CHUNK_BYTES: usize = 128 << 10;
/// At least this much of the end is kept between two reads, and at most about three times as much.
const KEPT_BYTES: usize = 64 << 10;
/// More than a pipe holds, so what comes beyond it is not from the command that ended.
const LEFTOVER_BYTES: usize = 2 << 20;
pub const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// What was printed since the reader last took it.
#[derive(Default)]
pub struct Printed {
    older: Vec<u8>,
    newer: Vec<u8>,
    has_gap: bool,
    pub at: Option<Instant>,
}

pub struct Relay {
    pub printed: Arc<Mutex<Printed>>,
    has_ended: Arc<AtomicBool>,
    copying: Option<JoinHandle<io::Result<()>>>,
    outcome: io::Result<()>,
}

impl Printed {
    /// The bytes, and whether some before them were skipped.
    pub fn take(&mut self) -> (Vec<u8>, bool) {
        let Self { mut older, newer, has_gap, .. } = std::mem::take(self);
        older.extend(newer);
        (older, has_gap)
    }

    fn add(&mut self, bytes: &[u8]) {
        if self.newer.len() >= KEPT_BYTES {
            self.has_gap |= !self.older.is_empty();
            std::mem::swap(&mut self.older, &mut self.newer);
            self.newer.clear();
        }
        self.newer.extend_from_slice(bytes);
        self.at = Some(Instant::now());
    }
}

impl Relay {
    pub fn start(source: OwnedFd, sink: OwnedFd) -> Self {
        let (printed, has_ended) = (Arc::<Mutex<Printed>>::default(), Arc::<AtomicBool>::default());
        let shared = (printed.clone(), has_ended.clone());
        let copying = spawn_blocking(move || copy(source, sink, &shared.0, &shared.1));
        Self { printed, has_ended, copying: Some(copying), outcome: Ok(()) }
    }

    /// Once the command has ended, waits until all that it printed is passed on.
    pub async fn drain(&mut self) -> io::Result<()> {
        self.has_ended.store(true, Ordering::Relaxed);
        if let Some(copying) = &mut self.copying {
            self.outcome = copying.await.unwrap_or(Ok(()));
            self.copying = None;
        }
        self.outcome
    }
}

/// If the sink closes, so does the source, and the command learns of it as it would have.
fn copy(
    source: OwnedFd,
    sink: OwnedFd,
    printed: &Mutex<Printed>,
    has_ended: &AtomicBool,
) -> io::Result<()> {
    let is_terminal = sink.is_terminal();
    let (mut chunk, mut leftover) = (vec![0; CHUNK_BYTES], 0);
    loop {
        let is_over = has_ended.load(Ordering::Relaxed);
        let is_ready = match poll(&mut [PollFd::new(&source, PollFlags::IN)], Some(&GLANCE)) {
            Err(Errno::INTR) => continue,
            ready => ready != Ok(0),
        };
        if is_over && (!is_ready || leftover > LEFTOVER_BYTES) {
            // The command left a process behind, whose output must go on after we are gone.
            if let Ok(mut modes) = tcgetattr(&source) {
                // The real terminal is about to do its own work on line ends again.
                modes.output_modes.remove(OutputModes::OPOST);
                _ = tcsetattr(&source, OptionalActions::Now, &modes);
            }
            _ = Command::new("cat").stdin(source).stdout(sink).stderr(Stdio::null()).spawn();
            return Ok(());
        }
        if !is_ready {
            continue;
        }
        let length = match io::retry_on_intr(|| io::read(&source, &mut chunk)) {
            Ok(0) | Err(_) => return Ok(()),
            Ok(length) => length,
        };
        printed.lock().add(&chunk[..length]);
        leftover += if is_over { length } else { 0 };
        match write_all(&sink, &chunk[..length]) {
            Err(Errno::PIPE) => return Ok(()),
            Err(Errno::IO) if is_terminal => return Ok(()),
            outcome => outcome?,
        }
    }
}

/// Another program that shares the sink may have made it non-blocking.
pub fn write_all(sink: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match io::write(&sink, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&sink, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
