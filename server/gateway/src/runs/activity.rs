//! Runs that an outside agent's hooks tell of.

use headway_model::chat::instructions;
use headway_model::session::Activity;
use headway_model::wire::Error;
use headway_model::wire::methods::{ReportActivity, ReportedActivity};
use uuid::Uuid;

use crate::Gateway;
use crate::access::Caller;
use crate::sessions::{self, IfMissing};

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
    let if_missing = if is_end { IfMissing::Answer(Ok(None)) } else { IfMissing::Create(origin) };
    let message = sessions::edit(gateway, address, if_missing, async move |session, tx| {
        let cue = session.observe(params.activity, Uuid::new_v4().to_string(), tx.now);
        Ok(cue.map(|cue| instructions::for_outside(cue, session.card())))
    });
    Ok(ReportedActivity { ok: true, message: message.await? })
}
