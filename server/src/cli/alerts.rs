//! `headway alerts`.

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use headway_model::Millis;
use headway_model::alert::{AlertChannel, AlertKind, Rule};
use headway_model::text::one_line;
use headway_model::time::parse_duration;
use headway_model::wire::methods::*;

use super::output::{self, Format};
use super::remote::Remote;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Alerts {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// Make a rule, which also covers sessions that do not exist yet
    Add(Add),
    /// List the rules, and say which fail
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Remove a rule
    Remove { id: String },
    /// Send a test alert, and say whether it arrived
    Test { id: String },
}

#[derive(Args)]
struct Add {
    /// telegram, slack, discord, ntfy or webhook
    #[arg(long)]
    channel: AlertChannel,
    /// The id of a chat, or the URL of a topic or a webhook
    #[arg(long, allow_hyphen_values = true)]
    to: String,
    /// needs_you, failed or done, parted by commas [default: all three]
    #[arg(long, value_delimiter = ',', value_name = "EVENTS")]
    on: Option<Vec<AlertKind>>,
    /// A key, or a prefix ending in `*`; repeatable [default: all]
    #[arg(long = "session", value_name = "KEY")]
    sessions: Option<Vec<String>>,
    /// Send none for a request that is answered within this [default: 10s]
    #[arg(long, value_parser = span, value_name = "DURATION")]
    delay: Option<Millis>,
    /// Send none for the end of a shorter run [default: 60s]
    #[arg(long, value_parser = span, value_name = "DURATION")]
    min_run: Option<Millis>,
    /// Say only the project and the state
    #[arg(long)]
    no_text: bool,
    /// Let the users in channels.telegram.allowFrom answer, message and stop agents
    #[arg(long)]
    can_answer: bool,
    #[command(flatten)]
    format: Format,
}

impl Alerts {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let mut client = remote.connect().await?;
        match self.action.unwrap_or(Action::List { format: self.format }) {
            Action::Add(add) => {
                let params = AddAlert {
                    on: add.on,
                    sessions: add.sessions,
                    delay_ms: add.delay,
                    min_run_ms: add.min_run,
                    text: Some(!add.no_text),
                    can_answer: Some(add.can_answer),
                    ..AddAlert::new(add.channel, add.to)
                };
                let describe = |AddedAlert { alert }| {
                    let rule = one_line(&format!("{} ({})", alert.route(), alert.terms()));
                    format!("Alerts go to {rule}.\nTry it: headway alerts test {}", alert.id)
                };
                add.format.show(&mut client, params, describe).await
            }
            Action::List { format } => format.show(&mut client, ListAlerts {}, describe).await,
            Action::Remove { id } => {
                client.call(RemoveAlert { id: id.clone() }).await?;
                output::print(&format!("Rule {id} removed"))
            }
            Action::Test { id } => match client.call(TestAlert { id }).await?.error {
                Some(why) => bail!("the test alert was not delivered: {why}"),
                None => output::print("The test alert was delivered."),
            },
        }
    }
}

fn span(text: &str) -> Result<Millis, &'static str> {
    if matches!(text.trim(), "0" | "0s") { Ok(0) } else { parse_duration(text) }
}

fn describe(AlertList { alerts, .. }: AlertList) -> String {
    if alerts.is_empty() {
        return "No alert rules. Make one with `headway alerts add`, or in Settings.".to_owned();
    }
    let row = |rule: &Rule| {
        let error = rule.last_error.clone().unwrap_or_default();
        [rule.id.clone(), rule.route(), rule.terms(), error].map(|cell| one_line(&cell))
    };
    output::table(["Id", "To", "When", "Failing"], alerts.iter().map(row).collect())
}
