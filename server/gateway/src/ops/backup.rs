//! A copy of the SQLite store, made while a gateway goes on writing to it.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use headway_store::Database;
use headway_system::state_dir::StateDir;
use tempfile::{NamedTempFile, TempDir};
use tokio::process::{Child, Command};

/// Its input ends when we do, however that happens.
const CLEANER: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf "$1""#;

/// A folder for a copy and its journal, which is removed also if the process is killed.
pub(super) struct Scratch {
    folder: TempDir,
    _cleaner: Child,
}

impl Scratch {
    pub(super) fn within(parent: &Path) -> Result<Self> {
        let folder = TempDir::with_prefix_in("headway-partial-backup-", parent)?;
        let cleaner = Command::new("/bin/sh")
            .args(["-c", CLEANER, "headway-cleaner"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()?;
        Ok(Self { folder, _cleaner: cleaner })
    }

    pub(super) async fn copy_of(&self, state_dir: &StateDir) -> Result<NamedTempFile> {
        let copy = NamedTempFile::new_in(&self.folder)?;
        let path = copy.path().to_str().context("its path is not UTF-8")?;
        Database::locate(state_dir, None)?.copy_to(path).await?;
        Ok(copy)
    }
}

/// Opening a store that is not there would create an empty one.
pub(super) fn check_source(state_dir: &StateDir) -> Result<()> {
    let file = state_dir.database_file();
    ensure!(file.exists(), "there is no database at {}", file.display());
    Ok(())
}

/// `file` appears only once the copy is whole and on the disk, and is never replaced.
pub async fn write(state_dir: &StateDir, database_url: Option<&str>, file: &Path) -> Result<()> {
    ensure!(database_url.is_none(), "this backs up SQLite; back up PostgreSQL with pg_dump");
    check_source(state_dir)?;
    ensure!(!file.exists(), "{} exists already", file.display());
    let copy = async {
        let folder = std::path::absolute(file)?.parent().context("it has no folder")?.to_owned();
        let scratch = Scratch::within(&folder)?;
        let partial = scratch.copy_of(state_dir).await?;
        partial.as_file().sync_all()?;
        anyhow::Ok(partial.persist_noclobber(file).map(drop)?)
    };
    copy.await.with_context(|| format!("cannot write {}", file.display()))
}
