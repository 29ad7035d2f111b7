//! Reads what a page shows through the dispatcher, so that it holds nothing its viewer may not see.

use std::collections::HashSet;

use headway_app::{ChatData, FIRST_MESSAGES, PageData, RequestLists, Snapshot, Viewer};
use headway_companion::clients::CLIENTS;
use headway_gateway::access::Caller;
use headway_gateway::api::rpc::{self, Served};
use headway_gateway::{Gateway, health};
use headway_model::access::Scope;
use headway_model::address::Address;
use headway_model::viewer::filter::Filter;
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

pub async fn read(gateway: &Gateway, caller: &Caller, route: Route, query: &str) -> Snapshot {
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
        query: query.to_owned(),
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
            snapshot.page.chat = reader.chat(address).await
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
        Route::Flows => {
            let (status, cursor) = QueryFlows::in_address(query);
            snapshot.page.flows =
                reader.ask(QueryFlows { status, cursor, ..QueryFlows::briefly() }).await
        }
        Route::Flow(id) => {
            snapshot.page.flows =
                reader.ask(QueryFlows { lookup: Some(id.clone()), ..QueryFlows::default() }).await
        }
        Route::Settings => snapshot.page.tokens = reader.ask(ListTokens {}).await,
        Route::Schedules | Route::Job(_) => {
            snapshot.page.jobs = reader.ask(ListJobs { include_disabled: Some(true) }).await;
            snapshot.page.cron_status = reader.ask(GetCronStatus {}).await
        }
        Route::Overview => reader.add_overview(&mut snapshot).await,
        Route::EmbeddedCard(_) | Route::NotFound => {}
    }
    snapshot
}

impl Reader<'_> {
    /// What cannot be read here is left for the browser to ask for, and to explain.
    async fn ask<M: Served>(&self, params: M) -> Option<M::Output> {
        rpc::call(self.gateway, self.caller, params).await.ok()
    }

    async fn add_overview(&self, snapshot: &mut Snapshot) {
        self.add_rows(snapshot, ListSessions::wanting_attention()).await;
        if let Some(words) = Filter::parse(&snapshot.query).words() {
            let params =
                ListSessions { limit: Some(FIRST_SESSIONS), ..ListSessions::searching(words) };
            snapshot.page.found = Some(self.add_rows(snapshot, params).await);
        }
        snapshot.page.requests =
            self.requests(ListQuestions::default(), ListApprovals::default()).await;
        if snapshot.sessions.as_ref().is_some_and(Vec::is_empty)
            && self.caller.scope() == Some(Scope::Admin)
        {
            let installed = CLIENTS.iter().filter(|client| client.is_on_path());
            snapshot.page.clients = Some(installed.map(|client| client.title.to_owned()).collect());
        }
    }

    /// Returns the address of each that is listed.
    async fn add_rows(&self, snapshot: &mut Snapshot, params: ListSessions) -> Vec<Address> {
        let listed = self.ask(params).await.map(|list| list.sessions).unwrap_or_default();
        let addresses = listed.iter().map(|row| row.address.clone()).collect();
        if let Some(rows) = &mut snapshot.sessions {
            let known: HashSet<_> = rows.iter().map(|row| row.address.clone()).collect();
            rows.extend(listed.into_iter().filter(|row| !known.contains(&row.address)));
        }
        addresses
    }

    async fn add_session(&self, snapshot: &mut Snapshot, address: &Address) {
        if snapshot.sessions.iter().flatten().all(|row| row.address != *address) {
            self.add_rows(snapshot, ListSessions::only(address)).await;
        }
        let card = rpc::call(self.gateway, self.caller, GetCard::of(address)).await;
        snapshot.cards.push((address.clone(), card.map(|answer| answer.card)));
    }

    async fn chat(&self, address: &Address) -> Option<ChatData> {
        Some(ChatData {
            history: self.ask(GetChatHistory::of(address, FIRST_MESSAGES)).await?,
            requests: self.requests(ListQuestions::of(address), ListApprovals::of(address)).await?,
        })
    }

    async fn requests(
        &self,
        questions: ListQuestions,
        approvals: ListApprovals,
    ) -> Option<RequestLists> {
        Some((self.ask(questions).await?, self.ask(approvals).await?))
    }
}
