//! `headway follow`.

use anyhow::Result;
use clap::Args;
use headway_model::channel::Channel;
use headway_model::text::one_line;
use headway_model::wire::methods::{Follow, Following, Unfollow};

use super::output::Format;
use super::remote::{Remote, SessionName};

#[derive(Args)]
pub struct FollowCommand {
    #[command(flatten)]
    name: SessionName,
    /// telegram, slack or discord
    #[arg(long)]
    channel: Channel,
    /// The id of the chat or channel; ID:topic:N names a Telegram topic or a Slack thread
    #[arg(long, allow_hyphen_values = true, value_name = "ID")]
    to: String,
    /// Stop following
    #[arg(long, visible_alias = "remove")]
    stop: bool,
    #[command(flatten)]
    format: Format,
}

impl FollowCommand {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let (mut client, address) = remote.connect_to(&self.name).await?;
        let Self { channel, to, format, .. } = self;
        let place = one_line(&format!("{channel} {to}"));
        let describe = |Following { following, changed, .. }| {
            let verb = match (following, changed) {
                (true, true) => "now follows",
                (true, false) => "already follows",
                (false, true) => "no longer follows",
                (false, false) => "did not follow",
            };
            format!("{place} {verb} {}", address.display_key())
        };
        let (session_key, agent_id) = (address.key().to_owned(), address.agent_param());
        match self.stop {
            true => {
                format
                    .show(&mut client, Unfollow { session_key, agent_id, channel, to }, describe)
                    .await
            }
            false => {
                format
                    .show(&mut client, Follow { session_key, agent_id, channel, to }, describe)
                    .await
            }
        }
    }
}
