//! What a page knows before its socket connects. All of it was read with the viewer's own token.

use headway_model::Millis;
use headway_model::access::Scope;
use headway_model::address::Address;
use headway_model::board::Board;
use headway_model::card::{Card, Revision};
use headway_model::session::SessionRow;
use headway_model::viewer::route::Route;
use headway_model::wire::Error;
use headway_model::wire::methods::{
    ApprovalList, ChatHistory, CronStatus, FlowEntries, Health, JobList, QuestionList, TokenList,
};
use serde::{Deserialize, Serialize};

/// A transcript opens with this many, whatever its length.
pub const FIRST_MESSAGES: i64 = 60;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub now: Millis,
    pub route: Route,
    /// Of the page's address, without its `?`.
    pub query: String,
    pub viewer: Viewer,
    /// `None` if they could not be read.
    pub sessions: Option<Vec<SessionRow>>,
    pub cards: Vec<(Address, Result<Option<Card>, Error>)>,
    pub page: PageData,
}

/// What only the route's own page shows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PageData {
    pub revisions: Option<Vec<Revision>>,
    pub chat: Option<ChatData>,
    pub board: Option<Board>,
    pub flows: Option<FlowEntries>,
    pub tokens: Option<TokenList>,
    pub jobs: Option<JobList>,
    pub cron_status: Option<CronStatus>,
    pub requests: Option<RequestLists>,
    /// What the search in the address finds.
    pub found: Option<Vec<Address>>,
    /// The coding clients on the gateway's machine, while there is no session.
    pub clients: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChatData {
    pub history: ChatHistory,
    pub requests: RequestLists,
}

pub type RequestLists = (QuestionList, ApprovalList);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Viewer {
    pub token_name: String,
    pub scope: Option<Scope>,
    pub home_agent: String,
    pub agents: Vec<String>,
    pub is_demo: bool,
}

impl Viewer {
    pub fn new(token_name: String, scope: Option<Scope>, health: &Health) -> Self {
        let agents = health.agents.iter().map(|agent| agent.agent_id.clone()).collect();
        Self {
            token_name,
            scope,
            home_agent: health.home_agent().to_owned(),
            agents,
            is_demo: health.is_demo,
        }
    }
}
