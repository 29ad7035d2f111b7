//! `headway card`.

mod content;
pub mod live_area;
pub mod text;
pub mod watch;
pub mod write;

use anyhow::Result;
use clap::Subcommand;
use headway_model::card::tool::Receipt;
use headway_model::session::Source;
use headway_model::wire::methods::{GetCard, GetCardHistory, Origin, PutCard, ReportCard};
use headway_system::clock;

use self::content::ContentOptions;
use super::output::{self, Format};
use super::remote::{Remote, SessionName, working_folder};

#[derive(Subcommand)]
pub enum CardCommand {
    /// Replace the whole card, creating the session if it is missing
    Set {
        #[command(flatten)]
        name: SessionName,
        #[command(flatten)]
        content: ContentOptions,
        /// The session's name in lists
        #[arg(long)]
        label: Option<String>,
        /// Report the work as done with this write
        #[arg(long = "final")]
        is_final: bool,
    },
    /// Remove the card
    Clear(SessionName),
    /// Print the card
    Show {
        #[command(flatten)]
        name: SessionName,
        #[command(flatten)]
        format: Format,
    },
    /// Print what changed in each revision, newest first
    History {
        #[command(flatten)]
        name: SessionName,
        /// How many revisions, 1 to 200
        #[arg(long)]
        limit: Option<i64>,
        /// Only revisions older than this one
        #[arg(long, value_name = "REVISION")]
        before: Option<i64>,
        #[command(flatten)]
        format: Format,
    },
    /// Show the card live, until interrupted
    Watch {
        #[command(flatten)]
        name: SessionName,
        #[command(flatten)]
        format: Format,
    },
}

impl CardCommand {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        match self {
            Self::Set { name, content, label, is_final } => {
                let arguments = content.read()?;
                let (mut client, address) = remote.connect_to(&name).await?;
                let origin = Origin { source: Source::Cli, label, folder: working_folder() };
                let report = ReportCard {
                    r#final: is_final.then_some(true),
                    ..ReportCard::new(&address, arguments, origin)
                };
                output::print(
                    &Receipt::of(write::report(&mut client, report).await?.card.as_ref())
                        .to_string(),
                )
            }
            Self::Clear(name) => {
                let (mut client, address) = remote.connect_to(&name).await?;
                output::print(
                    &Receipt::of(
                        client.call(PutCard::clearing(&address, None)).await?.card.as_ref(),
                    )
                    .to_string(),
                )
            }
            Self::Show { name, format } => {
                let (mut client, address) = remote.connect_to(&name).await?;
                let row = watch::row_of(&mut client, &address).await;
                let describe = |card: Option<_>| {
                    text::card(&address, card.as_ref(), row.as_ref(), clock::now())
                };
                format
                    .show(&mut client, GetCard::of(&address), |answer| describe(answer.card))
                    .await
            }
            Self::History { name, limit, before, format } => {
                let (mut client, address) = remote.connect_to(&name).await?;
                let params = GetCardHistory { limit, before, ..GetCardHistory::of(&address) };
                format.show(&mut client, params, |history| text::history(&history.revisions)).await
            }
            Self::Watch { name, format } => watch::watch(remote, &name, format).await,
        }
    }
}
