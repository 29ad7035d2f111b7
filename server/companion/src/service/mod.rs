//! `headway companion`: one process for each state directory, started by the first hook and gone
//! soon after the last client.

mod companion;
mod conversation;
mod files;
mod link;
mod observers;
mod orders;
mod requests;

use std::fs::{File, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use headway_system::state_dir::StateDir;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use self::companion::{Companion, Input};
pub use self::files::{Recorded, has_saved_conversations, last_heard};
use crate::hook::socket;

/// For one that is leaving to let go of the lock.
const LOCK_TIME: Duration = Duration::from_millis(250);
const REQUEST_TIME: Duration = Duration::from_secs(5);

/// Returns at once if another companion serves `state_dir`. Each sign is added to `record`.
pub async fn serve(
    state_dir: StateDir,
    record: Option<&Path>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    // It must outlive the terminal of the client that started it. Started by hand, it stays there.
    _ = rustix::process::setsid();
    state_dir.conversations().create()?;
    let Some(_lock) = lock(&state_dir).await? else { return Ok(()) };
    let path = socket::path(&state_dir)?;
    _ = std::fs::remove_file(&path);
    let listener = UnixListener::bind(&path).context("cannot open the companion's socket")?;
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600))?;

    let (sender, mut inputs) = mpsc::unbounded_channel();
    let mut companion = Companion::new(state_dir, record, sender.clone())?;
    let mut stop = std::pin::pin!(stop);
    let mut looked_at = Instant::now();
    loop {
        tokio::select! {
            biased;
            () = &mut stop => break,
            () = sleep_until(looked_at + companion.pace()) => {
                looked_at = Instant::now();
                companion.look_around();
                if companion.is_over() {
                    break;
                }
            }
            Some(input) = inputs.recv() => companion.take(input).await,
            Ok((stream, _)) = listener.accept() => drop(tokio::spawn(answer(stream, sender.clone()))),
        }
        companion.report();
    }
    // A hook that has not been answered tries again, and starts the next companion.
    _ = std::fs::remove_file(&path);
    companion.finish();
    Ok(())
}

async fn lock(state_dir: &StateDir) -> Result<Option<File>> {
    let file = files::open_private(&files::lock_file(state_dir))?;
    let deadline = Instant::now() + LOCK_TIME;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                sleep(LOCK_TIME / 50).await
            }
            Err(TryLockError::WouldBlock) => return Ok(None),
            outcome => return Ok(outcome.map(|()| Some(file))?),
        }
    }
}

async fn answer(stream: UnixStream, inputs: UnboundedSender<Input>) -> Result<()> {
    let (peer, mut stream) = (socket::peer(&stream)?, BufReader::new(stream));
    let request = timeout(REQUEST_TIME, socket::receive(&mut stream)).await??;
    let (reply, mut responses) = mpsc::unbounded_channel();
    _ = inputs.send(Input::Request { request, peer, reply });
    loop {
        let response = tokio::select! {
            response = responses.recv() => response,
            // A hook says no more, so this is its end.
            _ = stream.read_u8() => None,
        };
        let Some(response) = response else { return Ok(()) };
        socket::send(&mut stream, &response).await?;
    }
}
