//! MCP at `/mcp?session=S`.

use axum::extract::{Query, Request};
use axum::http::request::Parts;
use axum::response::Response;
use headway_mcp::{BoxedSink, CallContext, CardSink, HttpService};
use headway_model::address::Address;
use headway_model::card::tool::{self, Arguments};
use headway_model::session::Source;
use headway_model::wire::methods::{Origin, ReportCard, ReportedCard};
use serde::Deserialize;

use crate::Gateway;
use crate::access::Caller;
use crate::api::rpc;

pub(crate) fn service(gateway: Gateway) -> HttpService {
    HttpService::new(BoxedSink::new(InProcess(gateway)))
}

pub(crate) async fn handle(
    service: &HttpService,
    caller: Caller,
    mut request: Request,
) -> Response {
    request.extensions_mut().insert(caller);
    service.handle(request).await
}

struct InProcess(Gateway);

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
