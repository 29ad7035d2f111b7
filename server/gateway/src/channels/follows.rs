//! `channels.follow` and `channels.unfollow`.

use headway_model::channel::Chat;
use headway_model::wire::Error;
use headway_model::wire::methods::{Follow, Following, Unfollow};
use headway_store::{Draft, Purpose};

use crate::Gateway;
use crate::access::Caller;
use crate::events::Announcement;

/// The session need not exist yet, so that a job can be followed from its first card.
pub async fn follow(
    gateway: &Gateway,
    caller: &Caller,
    params: Follow,
) -> Result<Following, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    gateway.config.agent(address.agent_id())?;
    gateway.config.channel(params.channel)?;
    if address.key().contains('*') && gateway.store.session(&address).await?.is_none() {
        return Err(Error::invalid(
            "a chat follows one session, not a prefix; to hear of many, make a rule with `headway alerts add`",
        ));
    }
    set(
        gateway,
        Draft::new(address, Chat::parse(params.channel, &params.to)?, Purpose::Follow),
        true,
    )
    .await
}

pub async fn unfollow(
    gateway: &Gateway,
    caller: &Caller,
    params: Unfollow,
) -> Result<Following, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let chat = Chat::parse(params.channel, &params.to)?;
    let following = set(gateway, Draft::new(address, chat.clone(), Purpose::Follow), false).await?;
    super::last_error::note(gateway, chat.channel, Some(&chat), None).await;
    Ok(following)
}

async fn set(gateway: &Gateway, draft: Draft, following: bool) -> Result<Following, Error> {
    gateway
        .write(async move |gateway, tx| {
            let changed = if following {
                tx.add_draft(&draft).await?
            } else {
                tx.delete_draft(&draft, false).await?
            };
            gateway.announce_after(tx, Announcement::DeliveriesChanged);
            Ok(Following { ok: true, following, changed })
        })
        .await
}
