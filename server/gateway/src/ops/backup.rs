//! A copy of the SQLite store, made while a gateway goes on writing to it.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use headway_store::Database;
use headway_system::state_dir::StateDir;
use tokio::process::Command;

/// Its input ends when we do, however that happens.
const CLEANER: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf "$1""#;

/// `file` appears only once the copy is whole and on the disk, and is never replaced.
pub async fn write(state_dir: &StateDir, database_url: Option<&str>, file: &Path) -> Result<()> {
    ensure!(database_url.is_none(), "this backs up SQLite; back up PostgreSQL with pg_dump");
    ensure!(
        state_dir.database_file().exists(),
        "there is no database at {}",
        state_dir.database_file().display()
    );
    ensure!(!file.exists(), "{} exists already", file.display());
    let copy = async {
        let folder = std::path::absolute(file)?.parent().context("it has no folder")?.to_owned();
        // SQLite keeps a journal beside the copy.
        let scratch = tempfile::TempDir::with_prefix_in("headway-partial-backup-", folder)?;
        let _cleaner = Command::new("/bin/sh")
            .args(["-c", CLEANER, "headway-cleaner"])
            .arg(scratch.path())
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let partial = tempfile::NamedTempFile::new_in(&scratch)?;
        Database::locate(state_dir, None)?
            .copy_to(partial.path().to_str().context("its path is not UTF-8")?)
            .await?;
        partial.as_file().sync_all()?;
        anyhow::Ok(partial.persist_noclobber(file).map(drop)?)
    };
    copy.await.with_context(|| format!("cannot write {}", file.display()))
}
