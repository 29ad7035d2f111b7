//! Writing a card from outside, to Headway or to another gateway of the same protocol.

use headway_client::Client;
use headway_model::wire::Error;
use headway_model::wire::methods::{CreateSession, Method, PutCard, ReportCard, ReportedCard};
use serde::de::IgnoredAny;

pub async fn report(client: &mut Client, report: ReportCard) -> Result<ReportedCard, Error> {
    if client.offers::<ReportCard>() {
        return client.call(report).await;
    }
    // OpenClaw's gateway keeps no outside runs, but takes the card.
    let ReportCard { session_key, agent_id, markdown, plan, .. } = report;
    let session =
        CreateSession { key: Some(session_key.clone()), agent_id: agent_id.clone(), label: None };
    client.request::<IgnoredAny>(CreateSession::NAME, &session).await?;
    let written = client
        .call(PutCard { session_key, agent_id, markdown, plan, expected_revision: None })
        .await?;
    Ok(ReportedCard { card: written.card, implicit_run_id: None, message: None })
}
