//! Reads what a page shows through the dispatcher, so that it holds nothing its viewer may not see.

use headway_app::{Snapshot, Viewer};
use headway_gateway::access::Caller;
use headway_gateway::{Gateway, clock, health, rpc};
use headway_model::viewer::route::Route;
use headway_model::wire::methods::{GetCard, GetCardHistory, ListSessions};

// Enough to fill a screen over a slow link; the browser reads the rest once it is connected.
const FIRST_SESSIONS: i64 = 100;
const FIRST_REVISIONS: i64 = 30;

pub async fn read(gateway: &Gateway, caller: &Caller, route: Route) -> Snapshot {
    let list = async |params| {
        rpc::call::<ListSessions>(gateway, caller, params).await.ok().map(|list| list.sessions)
    };
    let mut snapshot = Snapshot {
        now: clock::now(),
        viewer: Viewer::new(
            caller.token_name().to_owned(),
            caller.scope(),
            &health::snapshot(gateway),
        ),
        sessions: list(ListSessions { limit: Some(FIRST_SESSIONS), ..Default::default() }).await,
        cards: Vec::new(),
        revisions: None,
        route,
    };
    if let Some(address) = snapshot.route.address() {
        if let Some(sessions) =
            snapshot.sessions.as_mut().filter(|rows| rows.iter().all(|row| row.address != *address))
        {
            sessions.extend(list(ListSessions::only(address)).await.unwrap_or_default());
        }
        let card = rpc::call(gateway, caller, GetCard::of(address)).await;
        snapshot.cards.push((address.clone(), card.map(|answer| answer.card)));
        let history = rpc::call(
            gateway,
            caller,
            GetCardHistory { limit: Some(FIRST_REVISIONS), ..GetCardHistory::of(address) },
        );
        snapshot.revisions = history.await.ok().map(|history| history.revisions);
    }
    snapshot
}
