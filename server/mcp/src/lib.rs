//! `progress_card` over the Model Context Protocol. Where a card goes is up to a `CardSink`.

mod transports;

use headway_model::card::tool::{self, Arguments, Receipt};
use headway_model::wire::json;
use headway_model::wire::methods::ReportedCard;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

pub use self::transports::{BoxedSink, HttpService, serve_stdio};

const CODEX_TURN: &str = "x-codex-turn-metadata";
/// Gemini CLI adds this to the schema of every tool, and passes it on.
const GEMINI_ORDERING: &str = "wait_for_previous";

pub type CallContext = RequestContext<RoleServer>;

/// Where one transport's cards go.
pub trait CardSink: Send + Sync + 'static {
    fn is_tool_offered(&self) -> impl Future<Output = bool> + Send;

    /// An error is text for the model to act on.
    fn write(
        &self,
        arguments: Arguments,
        context: &CallContext,
    ) -> impl Future<Output = Result<ReportedCard, String>> + Send;
}

pub struct CardServer<Sink>(pub Sink);

impl<Sink: CardSink> ServerHandler for CardServer<Sink> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("headway", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: CallContext,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.is_tool_offered().await.then(definition).into_iter().collect();
        Ok(ListToolsResult::with_all_items(tools)
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: CallContext,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != tool::NAME || !self.0.is_tool_offered().await {
            return Err(ErrorData::invalid_params(format!("unknown tool: {}", request.name), None));
        }
        let write = async {
            if is_from_subagent(&context) {
                return Err(tool::SUBAGENT_REFUSAL.to_owned());
            }
            let mut arguments = request.arguments.unwrap_or_default();
            arguments.remove(GEMINI_ORDERING);
            self.0.write(json::decode(Value::Object(arguments))?, &context).await
        };
        let result = match write.await {
            Ok(ReportedCard { card, message, .. }) => {
                let receipt = Receipt::of(card.as_ref());
                let texts = receipt.texts().into_iter().chain(message.clone());
                let mut result = CallToolResult::success(texts.map(ContentBlock::text).collect());
                let mut details = receipt.details();
                if let Some(message) = message {
                    details["message"] = message.into();
                }
                result.structured_content = Some(details);
                result
            }
            Err(fault) => CallToolResult::error(vec![ContentBlock::text(format!(
                "Progress card not updated: {fault}"
            ))]),
        };
        Ok(result.into())
    }
}

fn definition() -> Tool {
    Tool::new(tool::NAME, tool::DESCRIPTION, object(tool::input_schema()))
        .with_title("Progress card")
        .with_raw_output_schema(object(tool::output_schema()).into())
        .with_annotations(ToolAnnotations::new().destructive(false).open_world(false))
        // Without this, Claude Code may hide the tool behind its tool search.
        .with_meta(MetaObject(object(json!({ "anthropic/alwaysLoad": true }))))
}

/// The conversation that Codex names in each call.
pub fn codex_session(context: &CallContext) -> Option<&str> {
    context.meta.get(CODEX_TURN)?.get("session_id")?.as_str()
}

/// Codex's child threads share their parent's `session_id` and have a `thread_id` of their own.
fn is_from_subagent(context: &CallContext) -> bool {
    let thread = context
        .meta
        .get(CODEX_TURN)
        .and_then(|turn| turn.get("thread_id"))
        .or_else(|| context.meta.get("threadId"));
    thread.zip(codex_session(context)).is_some_and(|(thread, session)| thread != session)
}
