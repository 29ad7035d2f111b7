//! `headway status`.

use anyhow::Result;
use clap::Args;
use console::truncate_str;
use headway_client::Client;
use headway_model::session::SessionRow;
use headway_model::text::one_line;
use headway_model::time::age_words;
use headway_model::viewer::order::Place;
use headway_model::wire::methods::{ListSessions, SessionList};

use super::output::{self, Format};
use super::remote::Remote;

const HEADLINE_COLUMNS: usize = 60;

#[derive(Args)]
pub struct Status {
    /// Show only this session
    #[arg(long, short)]
    session: Option<String>,
    /// Show only this agent's sessions
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let mut client = remote.connect().await?;
        let params = self.params(&client)?;
        self.format.show(&mut client, params, describe).await
    }

    fn params(&self, client: &Client) -> Result<ListSessions> {
        Ok(match &self.session {
            Some(session) => ListSessions::only(&client.address(session, self.agent.as_deref())?),
            None => ListSessions { agent_id: self.agent.clone(), ..ListSessions::most() },
        })
    }
}

fn describe(
    SessionList { mut sessions, ts: now, count, total_count, has_more, .. }: SessionList,
) -> String {
    if sessions.is_empty() {
        return "No sessions found. Try: headway card set --session demo --doing \"Try Headway\""
            .to_owned();
    }
    sessions.sort_by_key(|row| Place::of(row, now));
    let line = |row: &SessionRow| {
        let label = match row.display_name == row.address.name() && row.label.is_none() {
            true => String::new(),
            false => format!(" ({})", truncate_str(&row.display_name, HEADLINE_COLUMNS, "…")),
        };
        let bar = row.current_card().and_then(|card| card.bar.as_ref()).map(|bar| bar.caption());
        let progress: Vec<_> =
            row.count().map(|count| count.to_string()).into_iter().chain(bar).collect();
        [
            output::state_word(row.progress_state),
            one_line(&format!("{}{label}", row.address.display_key())),
            one_line(&progress.join(", ")),
            row.quiet_warning(now).unwrap_or_else(|| age_words(now - row.updated_at)),
            truncate_str(&one_line(&headway_app::headline(row)), HEADLINE_COLUMNS, "…")
                .into_owned(),
        ]
    };
    let table = output::table(
        ["State", "Session", "Progress", "Updated", "Now"],
        sessions.iter().map(line).collect(),
    );
    if has_more { format!("{table}\nThe latest {count} of {total_count} sessions.") } else { table }
}
