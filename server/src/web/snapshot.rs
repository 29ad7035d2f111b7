//! Reads what a page shows through the dispatcher, so that it holds nothing its viewer may not see.

use headway_app::{ChatData, FIRST_MESSAGES, PageData, Snapshot, Viewer};
use headway_gateway::access::Caller;
use headway_gateway::api::rpc::{self, Served};
use headway_gateway::{Gateway, health};
use headway_model::address::Address;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::*;
use headway_system::clock;

// Enough to fill a screen over a slow link; the browser reads the rest once it is connected.
const FIRST_SESSIONS: i64 = 100;
const FIRST_REVISIONS: i64 = 30;

struct Reader<'a> {
    gateway: &'a Gateway,
    caller: &'a Caller,
}

pub async fn read(gateway: &Gateway, caller: &Caller, route: Route) -> Snapshot {
    let reader = Reader { gateway, caller };
    let mut snapshot = Snapshot {
        now: clock::now(),
        viewer: Viewer::new(
            caller.token_name().to_owned(),
            caller.scope(),
            &health::snapshot(gateway),
        ),
        sessions: match route.is_embed() {
            true => Some(Vec::new()),
            false => reader
                .ask(ListSessions { limit: Some(FIRST_SESSIONS), ..Default::default() })
                .await
                .map(|list| list.sessions),
        },
        cards: Vec::new(),
        page: PageData::default(),
        route: route.clone(),
    };
    if let Some(address) = route.address() {
        reader.add_session(&mut snapshot, address).await;
    }
    let row = snapshot.sessions.iter().flatten().find(|row| Some(&row.address) == route.address());
    let is_outside = row.is_some_and(|row| row.source.is_outside());
    match &route {
        Route::Session(address) | Route::EmbeddedChat(address) if is_outside => {
            let history = reader.ask(GetCardHistory {
                limit: Some(FIRST_REVISIONS),
                ..GetCardHistory::of(address)
            });
            snapshot.page.revisions = history.await.map(|history| history.revisions);
            if row.is_some_and(|row| row.identity.client.is_some() || row.asks.is_some()) {
                snapshot.page.chat = reader.chat(address).await
            }
        }
        Route::Session(address) | Route::EmbeddedChat(address) => {
            snapshot.page.chat = reader.chat(address).await
        }
        Route::Dashboard(owner) => {
            let board = reader.ask(GetBoard::of(owner)).await;
            for widget in board.iter().flat_map(|board| &board.widgets) {
                reader.add_session(&mut snapshot, &widget.followed(owner)).await;
            }
            snapshot.page.board = board;
        }
        Route::Flows => snapshot.page.flows = reader.ask(QueryFlows::briefly()).await,
        Route::Flow(id) => {
            snapshot.page.flows =
                reader.ask(QueryFlows { lookup: Some(id.clone()), ..QueryFlows::default() }).await
        }
        Route::Settings => snapshot.page.tokens = reader.ask(ListTokens {}).await,
        Route::Overview | Route::EmbeddedCard(_) | Route::NotFound => {}
    }
    snapshot
}

impl Reader<'_> {
    /// What cannot be read here is left for the browser to ask for, and to explain.
    async fn ask<M: Served>(&self, params: M) -> Option<M::Output> {
        rpc::call(self.gateway, self.caller, params).await.ok()
    }

    async fn add_session(&self, snapshot: &mut Snapshot, address: &Address) {
        if let Some(sessions) =
            snapshot.sessions.as_mut().filter(|rows| rows.iter().all(|row| row.address != *address))
        {
            sessions.extend(
                self.ask(ListSessions::only(address))
                    .await
                    .into_iter()
                    .flat_map(|list| list.sessions),
            );
        }
        let card = rpc::call(self.gateway, self.caller, GetCard::of(address)).await;
        snapshot.cards.push((address.clone(), card.map(|answer| answer.card)));
    }

    async fn chat(&self, address: &Address) -> Option<ChatData> {
        Some(ChatData {
            history: self.ask(GetChatHistory::of(address, FIRST_MESSAGES)).await?,
            questions: self.ask(ListQuestions::of(address)).await?,
            approvals: self.ask(ListApprovals::of(address)).await?,
        })
    }
}
