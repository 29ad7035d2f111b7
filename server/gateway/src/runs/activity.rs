//! Runs that an outside agent's hooks tell of.

use headway_model::chat::instructions;
use headway_model::session::Activity;
use headway_model::wire::Error;
use headway_model::wire::methods::{ReportActivity, ReportedActivity};
use uuid::Uuid;

use crate::Gateway;
use crate::access::Caller;
use crate::sessions::Edit;

pub async fn observe(
    gateway: &Gateway,
    caller: &Caller,
    params: ReportActivity,
) -> Result<ReportedActivity, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let origin = super::outside_origin(params.origin)?;
    let is_end = matches!(
        params.activity,
        Activity::Answered { .. } | Activity::SubagentEnded | Activity::Stopped | Activity::Cleared
    );
    gateway
        .write(move |gateway, tx| {
            Box::pin(async move {
                let mut session = match Edit::find(&gateway, tx, &address).await? {
                    Some(session) => session,
                    None if is_end => return Ok(ReportedActivity { ok: true, message: None }),
                    None => Edit::ensure(&gateway, tx, &address, origin).await?,
                };
                let cue = session.observe(params.activity, Uuid::new_v4().to_string(), tx.now);
                let session = session.save(tx).await?;
                Ok(ReportedActivity {
                    ok: true,
                    message: cue.map(|cue| instructions::for_outside(cue, session.card())),
                })
            })
        })
        .await
}
