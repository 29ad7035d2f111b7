//! A plan that its client keeps in a SQLite table.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

const QUERY: &str =
    "SELECT title, CASE status WHEN 'done' THEN 'completed' ELSE coalesce(status, '') END
    FROM todos ORDER BY rowid LIMIT 200";

/// Each as `{title, status}`.
pub async fn read(database: &Path) -> sqlx::Result<Value> {
    let options = SqliteConnectOptions::new().filename(database).read_only(true);
    let mut connection = options.busy_timeout(Duration::from_millis(200)).connect().await?;
    let rows: Vec<(String, String)> = sqlx::query_as(QUERY).fetch_all(&mut connection).await?;
    Ok(rows
        .into_iter()
        .map(|(title, status)| json!({ "title": title, "status": status }))
        .collect())
}
