//! `headway stop`.

use anyhow::{Result, ensure};
use clap::Args;
use headway_model::wire::methods::AbortChat;

use super::output;
use super::remote::{Remote, SessionName};

#[derive(Args)]
pub struct Stop {
    #[command(flatten)]
    name: SessionName,
}

impl Stop {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let (mut client, address) = remote.connect_to(&self.name).await?;
        let is_asked = client.call(AbortChat::of(&address)).await?.aborted;
        ensure!(
            is_asked,
            "nothing runs in {} that can be stopped from here",
            address.display_key()
        );
        output::print(&format!("Asked {} to stop.", address.display_key()))
    }
}
