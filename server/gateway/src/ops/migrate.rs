//! Moving the SQLite store to PostgreSQL.

use anyhow::{Context, Result};
use headway_store::Database;
use headway_system::state_dir::StateDir;

use super::backup;

/// Says what it did. The SQLite store stays as it is, also if it is of an older format.
pub async fn to_postgres(state_dir: &StateDir, url: &str) -> Result<String> {
    let target =
        Database::locate(state_dir, Some(url)).ok().context("--to takes a postgres:// URL")?;
    backup::check_source(state_dir)?;
    // What a gateway wrote from now on would be left behind.
    let _lock = state_dir.lock()?;
    let scratch = backup::Scratch::within(state_dir.path())?;
    let copy = scratch.copy_of(state_dir).await?;
    let rows = target.fill_from(copy.path()).await;
    let rows = rows.with_context(|| format!("nothing was copied to {target}"))?;
    Ok(format!("Copied and checked {rows} rows in {target}"))
}
