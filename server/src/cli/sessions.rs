//! `headway sessions`.

use anyhow::Result;
use clap::Subcommand;
use headway_model::Millis;
use headway_model::text::one_line;
use headway_model::time::parse_duration;
use headway_model::wire::methods::{PruneSessions, PrunedSessions};

use super::output::Format;
use super::remote::Remote;

#[derive(Subcommand)]
pub enum SessionsCommand {
    /// Delete the sessions that have not changed for long, with their cards and transcripts
    Prune {
        /// Such as 30d or 12h
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        older_than: Millis,
        /// List them, and delete nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        format: Format,
    },
}

impl SessionsCommand {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let Self::Prune { older_than, dry_run, format } = self;
        let params = PruneSessions { older_than_ms: older_than, dry_run: Some(dry_run) };
        format.show(&mut remote.connect().await?, params, describe).await
    }
}

fn describe(PrunedSessions { count, keys, dry_run }: PrunedSessions) -> String {
    let mut lines: Vec<_> = keys.iter().map(|key| one_line(key)).collect();
    lines.extend((count > keys.len()).then(|| format!("and {} more", count - keys.len())));
    let verb = if dry_run { "Would delete" } else { "Deleted" };
    lines.push(format!("{verb} {count} session{}.", if count == 1 { "" } else { "s" }));
    lines.join("\n")
}
