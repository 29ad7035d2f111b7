//! MCP at `/mcp?session=S`. It keeps no state, so clients outlive a restart.

use axum::extract::{Query, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use headway_model::address::Address;
use headway_model::card::tool::{self, Arguments};
use headway_model::session::Source;
use headway_model::wire::json::MAX_PARAMS_BYTES;
use headway_model::wire::methods::{Origin, ReportCard, ReportedCard};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;

use super::{CallContext, CardServer, CardSink};
use crate::Gateway;
use crate::access::Caller;
use crate::api::rpc;

pub type Service = StreamableHttpService<CardServer<InProcess>, NeverSessionManager>;

pub fn service(gateway: Gateway) -> Service {
    // `Host` and `Origin` are checked once, in front of every route.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_PARAMS_BYTES);
    StreamableHttpService::new(
        move || Ok(CardServer(InProcess(gateway.clone()))),
        Default::default(),
        config,
    )
}

pub async fn handle(service: &Service, caller: Caller, mut request: Request) -> Response {
    request.extensions_mut().insert(caller);
    service.handle(request).await.into_response()
}

pub struct InProcess(Gateway);

#[derive(Deserialize)]
struct Target {
    session: String,
    agent: Option<String>,
}

impl CardSink for InProcess {
    async fn is_tool_offered(&self) -> bool {
        self.0.config.tools.allows(tool::NAME)
    }

    async fn write(
        &self,
        arguments: Arguments,
        context: &CallContext,
    ) -> Result<ReportedCard, String> {
        let request = context.extensions.get::<Parts>().expect("rmcp passes on the HTTP request");
        let caller = request.extensions.get::<Caller>().expect("`handle` adds the caller");
        let Query(Target { session, agent }) = Query::try_from_uri(&request.uri).map_err(
            |_| "no session is named; ask the user to add ?session=NAME to this MCP server's URL",
        )?;
        let write = async {
            let address =
                Address::parse(&session, agent.as_deref(), Some(self.0.config.home_agent()))?;
            let origin = Origin { source: Source::Mcp, label: None, folder: None };
            rpc::call(&self.0, caller, ReportCard::new(&address, arguments, origin)).await
        };
        write.await.map_err(|error| error.message)
    }
}
