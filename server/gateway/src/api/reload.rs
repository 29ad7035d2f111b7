//! Reading the settings again while the gateway runs.

use headway_model::wire::Error;
use headway_model::wire::methods::{ReloadConfig, Reloaded};
use headway_system::state_dir::StateDir;

use crate::Gateway;
use crate::access::Caller;
use crate::events::Announcement;

pub async fn reload(gateway: &Gateway, _: &Caller, _: ReloadConfig) -> Result<Reloaded, Error> {
    let reader = gateway.clone();
    let read = move || reader.config.reload(&StateDir::locate(Some(reader.state_dir.clone()))?);
    let reloaded =
        tokio::task::spawn_blocking(read).await.unwrap_or_else(|crash| Err(crash.into()));
    // Messages may have waited for a channel that is set up now.
    gateway.hub.announce(Announcement::DeliveriesChanged);
    reloaded.map_err(|fault| {
        let advice = match fault.chain().any(|it| it.to_string().ends_with("is not set")) {
            true => " The gateway has the variables that it was started with, so a new one needs a restart.",
            false => "",
        };
        Error::invalid(format!("{fault:#}. The old settings stay.{advice}"))
    })
}
