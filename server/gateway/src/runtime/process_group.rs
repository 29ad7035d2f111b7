//! A child process with all of its descendants, which never outlive the gateway.

use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::pin::pin;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use futures::future::{join, join_all, pending, select};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio_util::task::TaskTracker;
use uuid::Uuid;

const KEEPER: &str = include_str!("keeper.sh");
/// For a group that is dropped, as when the gateway stops.
const DROP_GRACE: Duration = Duration::from_secs(2);

static DROPPED: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

pub struct Group {
    keeper: Option<Child>,
    orders: PipeWriter,
    /// Our ends of its output, so that a trap can print after the reader has gone.
    outputs: Vec<OwnedFd>,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let mark = format!("HEADWAY_COMMAND_{}", Uuid::new_v4().simple());
        let (input, orders) = io::pipe()?;
        let keeper = Command::new("/bin/sh")
            .args(["-c", KEEPER, "headway-keeper", &mark])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = keeper.id().expect("a child that was not awaited has an id");
        let child = command.env(mark, "1").process_group(id.cast_signed()).spawn()?;
        let outputs =
            [child.stdout.as_ref().map(AsFd::as_fd), child.stderr.as_ref().map(AsFd::as_fd)];
        let outputs = outputs.into_iter().flatten().map(|output| output.try_clone_to_owned());
        let outputs = outputs.collect::<io::Result<_>>()?;
        Ok((Self { keeper: Some(keeper), orders, outputs }, child))
    }

    /// Sends TERM, and after `grace` kills what is left. With no grace it only kills.
    pub async fn end(mut self, grace: Duration) {
        self.order_end(grace);
        if let Some(keeper) = &mut self.keeper {
            _ = keeper.wait().await;
        }
        self.keeper = None;
    }

    fn order_end(&mut self, grace: Duration) {
        _ = self.orders.write_all(format!("{}\n", grace.as_secs()).as_bytes());
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let Some(mut keeper) = self.keeper.take() else { return };
        self.order_end(DROP_GRACE);
        let outputs = std::mem::take(&mut self.outputs);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let ended = async move {
                let drained = join(join_all(outputs.into_iter().map(discard)), pending::<()>());
                select(pin!(keeper.wait()), pin!(drained)).await;
            };
            DROPPED.spawn_on(ended, &runtime);
        }
    }
}

async fn discard(output: OwnedFd) -> io::Result<u64> {
    tokio::io::copy(&mut pipe::Receiver::from_owned_fd(output)?, &mut tokio::io::sink()).await
}

/// Returns once the groups that were dropped have ended.
pub async fn dropped_have_ended() {
    DROPPED.close();
    DROPPED.wait().await;
}
