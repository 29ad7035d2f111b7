//! Bringing a database up to this version.

use anyhow::{Result, anyhow};
use sqlx::SqlStr;
use sqlx::migrate::{Migrate, MigrateError, Migration, MigrationType, Migrator};

macro_rules! for_both_engines {
    ($($name:literal,)*) => {
        pub const SQLITE: &[&str] =
            &[$(include_str!(concat!("../../migrations/sqlite/", $name, ".sql"))),*];
        pub const POSTGRES: &[&str] =
            &[$(include_str!(concat!("../../migrations/postgres/", $name, ".sql"))),*];
    };
}

// Released migrations are never edited; a change is a new entry.
for_both_engines! {
    "0001_cards",
    "0002_conversations",
    "0003_flows",
    "0004_channels",
    "0005_schedules",
    "0006_gateways",
    "0007_outside_work",
    "0008_sign_ins",
    "0009_alerts",
    "0010_attention",
    "0011_pipeline_state",
    "0012_thoughts",
    "0013_search",
    "0014_pipeline_definitions",
}

pub async fn run(scripts: &[&'static str], connection: &mut impl Migrate) -> Result<()> {
    let migrations = (1..).zip(scripts).map(|(version, sql)| {
        Migration::new(version, "".into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    let migrator = Migrator::with_migrations(migrations.collect());
    migrator.run_direct(None, connection, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => anyhow!("it was written by a newer Headway"),
        // It repeats its source in its own text.
        error => anyhow!("{error}"),
    })
}
