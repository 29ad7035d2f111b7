//! The companion's socket, which is its user's alone: a line of JSON is a message.

use std::fs::DirBuilder;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use headway_system::state_dir::StateDir;
use rustix::process::geteuid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

/// macOS has room for no longer one.
const MAX_PATH_BYTES: usize = 100;
const MAX_MESSAGE_BYTES: u64 = 32 << 20;

/// In the state directory, unless the path of that is too long for a socket.
pub fn path(state_dir: &StateDir) -> Result<PathBuf> {
    let usual = state_dir.conversations().path().join("companion.sock");
    if usual.as_os_str().len() <= MAX_PATH_BYTES {
        return Ok(usual);
    }
    Ok(spare_folder()?.join(short_hash(usual.as_os_str().as_bytes())))
}

/// A folder of this user's alone, for when the state directory will not do.
pub fn spare_folder() -> Result<PathBuf> {
    let user = geteuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/headway-{user}"));
    _ = DirBuilder::new().mode(0o700).create(&folder);
    let facts = folder.symlink_metadata()?;
    ensure!(
        facts.is_dir() && facts.uid() == user && facts.mode() & 0o077 == 0,
        "{} is not this user's alone",
        folder.display()
    );
    Ok(folder)
}

/// Makes a file's name of anything.
pub fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..12])
}

/// The process at the other end, if the system tells. Another user's is refused.
pub fn peer(stream: &UnixStream) -> Result<Option<u32>> {
    let peer = stream.peer_cred()?;
    ensure!(peer.uid() == geteuid().as_raw(), "the other end is another user's");
    Ok(peer.pid().and_then(|pid| pid.try_into().ok()))
}

pub async fn send(stream: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(stream.write_all(&line).await?)
}

pub async fn receive<T: DeserializeOwned>(stream: &mut BufReader<UnixStream>) -> Result<T> {
    let mut line = Vec::new();
    stream.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await?;
    serde_json::from_slice(&line).context("the message cannot be read")
}
