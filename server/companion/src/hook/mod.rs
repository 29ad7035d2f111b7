//! The short-lived side of the companion: what a hook or an MCP server asks of it.

pub mod input;
pub mod messages;
pub mod socket;

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use headway_system::state_dir::StateDir;
use tokio::io::BufReader;
use tokio::net::UnixStream;
use tokio::process::Command;

use self::messages::{Request, Response};

const RETRY: Duration = Duration::from_millis(2);
/// A companion that was started may have found the last one still leaving.
const START_AGAIN: u32 = 150;
/// All that the companion needs of a client's environment, which holds that client's secrets.
const INHERITED: [&str; 7] =
    ["HOME", "PATH", "LANG", "TMPDIR", "XDG_CONFIG_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/// The rest of an exchange whose last response said that more would follow.
pub struct Line(BufReader<UnixStream>);

impl Line {
    /// `None` once the companion has gone.
    pub async fn next(&mut self) -> Option<Response> {
        socket::receive(&mut self.0).await.ok()
    }
}

/// `None` if no companion runs.
pub async fn ask(state_dir: &StateDir, request: &Request) -> Option<Response> {
    Some(exchange(state_dir, request).await?.0)
}

async fn exchange(state_dir: &StateDir, request: &Request) -> Option<(Response, Line)> {
    let mut stream = UnixStream::connect(socket::path(state_dir).ok()?).await.ok()?;
    socket::peer(&stream).ok()?;
    socket::send(&mut stream, request).await.ok()?;
    let mut line = Line(BufReader::new(stream));
    Some((line.next().await?, line))
}

/// Starts the companion if need be, and tries for as long as the caller waits.
pub async fn tell(state_dir: &StateDir, request: &Request) -> Result<(Response, Line)> {
    for attempt in 0.. {
        if let Some(answered) = exchange(state_dir, request).await {
            return Ok(answered);
        }
        if attempt % START_AGAIN == 0 {
            start(state_dir)?;
        }
        tokio::time::sleep(RETRY).await;
    }
    unreachable!("the caller gives up first")
}

/// One that finds another running leaves again.
pub fn start(state_dir: &StateDir) -> Result<()> {
    state_dir.conversations().create()?;
    // Holding on to a pipe or a lock of the client's would keep someone waiting for it.
    close_fds::set_fds_cloexec(3, &[]);
    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    Command::new(std::env::current_exe()?)
        .arg0("headway")
        .args(["companion", "--state-dir"])
        .arg(state_dir.path())
        .env_clear()
        .envs(inherited)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map(drop)
        .context("cannot start the companion")
}
