//! The tool on stdio and over HTTP. Nothing here is generic or an `async fn`, so that the protocol's
//! large decoders are compiled once, in this crate, and not again in each caller.

use std::sync::Arc;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use futures::future::BoxFuture;
use headway_model::card::tool::Arguments;
use headway_model::wire::json::{MAX_PARAMS_BYTES, replace_lone_surrogates};
use headway_model::wire::methods::ReportedCard;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use crate::{CallContext, CardServer, CardSink};

/// Serves until the client closes the pipe.
pub fn serve_stdio(sink: BoxedSink) -> BoxFuture<'static, anyhow::Result<()>> {
    Box::pin(async {
        let lines =
            FramedRead::new(tokio::io::stdin(), AnyDelimiterCodec::new(vec![b'\n'], Vec::new()))
                .map_ok(|line| Bytes::from(format!("{}\n", mended(&line))))
                .map_err(std::io::Error::other);
        match CardServer(sink).serve((StreamReader::new(lines), tokio::io::stdout())).await {
            Ok(server) => _ = server.waiting().await?,
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    })
}

/// Keeps no state, so clients outlive a restart. The caller checks `Host` and `Origin`.
#[derive(Clone)]
pub struct HttpService(StreamableHttpService<CardServer<BoxedSink>, NeverSessionManager>);

impl HttpService {
    pub fn new(sink: BoxedSink) -> Self {
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_PARAMS_BYTES);
        let server = move || Ok(CardServer(sink.clone()));
        Self(StreamableHttpService::new(server, Default::default(), config))
    }

    pub fn handle(&self, request: Request) -> BoxFuture<'_, Response> {
        Box::pin(async {
            let (head, body) = request.into_parts();
            let Ok(body) = to_bytes(body, MAX_PARAMS_BYTES).await else {
                let limit = format!("a request may have at most {MAX_PARAMS_BYTES} bytes");
                return (StatusCode::PAYLOAD_TOO_LARGE, limit).into_response();
            };
            self.0
                .handle(Request::from_parts(head, Body::from(mended(&body))))
                .await
                .into_response()
        })
    }
}

/// `rmcp` would drop a message that holds half a character, and leave its sender waiting.
fn mended(message: &[u8]) -> String {
    replace_lone_surrogates(&String::from_utf8_lossy(message)).into_owned()
}

/// A sink of any type.
#[derive(Clone)]
pub struct BoxedSink(Arc<dyn DynSink>);

impl BoxedSink {
    pub fn new(sink: impl CardSink) -> Self {
        Self(Arc::new(sink))
    }
}

impl CardSink for BoxedSink {
    async fn is_tool_offered(&self) -> bool {
        self.0.is_tool_offered_boxed().await
    }

    async fn write(
        &self,
        arguments: Arguments,
        context: &CallContext,
    ) -> Result<ReportedCard, String> {
        self.0.write_boxed(arguments, context).await
    }
}

trait DynSink: Send + Sync {
    fn is_tool_offered_boxed(&self) -> BoxFuture<'_, bool>;

    fn write_boxed<'a>(
        &'a self,
        arguments: Arguments,
        context: &'a CallContext,
    ) -> BoxFuture<'a, Result<ReportedCard, String>>;
}

impl<Sink: CardSink> DynSink for Sink {
    fn is_tool_offered_boxed(&self) -> BoxFuture<'_, bool> {
        Box::pin(self.is_tool_offered())
    }

    fn write_boxed<'a>(
        &'a self,
        arguments: Arguments,
        context: &'a CallContext,
    ) -> BoxFuture<'a, Result<ReportedCard, String>> {
        Box::pin(self.write(arguments, context))
    }
}
