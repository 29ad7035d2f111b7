//! One streamed request to an OpenAI-compatible or Anthropic endpoint, with timeouts and retries.
//! Nothing here knows a session or the store.

mod endpoint;
mod failure;
mod messages;

use std::sync::LazyLock;

use futures::StreamExt;
use futures::future::BoxFuture;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStream, ChatStreamEvent};
use genai::resolver::AuthData;
use genai::{Client, ModelIden, ServiceTarget};
use headway_model::time::exact_duration;
use headway_model::wire::Error;
use headway_system::clock;
use headway_system::clock::Clock;
use tokio::time::timeout;

pub use self::endpoint::{Api, Endpoint, ModelName};
use self::failure::Failure;
pub use self::failure::LlmError;
pub use self::messages::{Definition, Entry, Reply, Request, Thoughts};

const MAX_REPLY_BYTES: usize = 1 << 20;

/// Built at the first request, since loading certificates would slow every start.
static CLIENT: LazyLock<genai::Result<Client>> = LazyLock::new(|| {
    headway_system::tls::install_provider();
    Client::builder().build()
});

pub struct Llm<'a> {
    name: &'a ModelName,
    endpoint: Endpoint<'a>,
    client: &'static Client,
    clock: &'a Clock,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// An effort such as `low`; one that the library does not know is left out.
    pub thinking: Option<&'a str>,
}

impl<'a> Llm<'a> {
    pub fn new(
        name: &'a ModelName,
        endpoint: Endpoint<'a>,
        clock: &'a Clock,
    ) -> Result<Self, Error> {
        let client = CLIENT
            .as_ref()
            .map_err(|error| Error::invalid(format!("Cannot make an HTTP client: {error}")))?;

        Ok(Self {
            name,
            endpoint,
            client,
            clock,
            temperature: None,
            max_tokens: endpoint.max_tokens,
            thinking: None,
        })
    }

    /// Tries again only while nothing of a reply has arrived, so that no text is shown twice.
    pub async fn ask(
        &self,
        request: Request<'_>,
        mut on_text: impl FnMut(&str),
    ) -> Result<Reply, LlmError> {
        let request = ChatRequest::from(request);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let mut received_bytes = 0;
            let failure =
                match self.attempt(request.clone(), &mut on_text, &mut received_bytes).await {
                    Ok(reply) => return Ok(reply),
                    Err(failure) => failure,
                };
            match failure.retry_delay(attempts, self.clock.now()).filter(|_| received_bytes == 0) {
                Some(delay) => self.clock.sleep(delay).await,
                None => return Err(failure.into_error(self.name, self.endpoint.api_key)),
            }
        }
    }

    async fn attempt(
        &self,
        request: ChatRequest,
        on_text: &mut impl FnMut(&str),
        received_bytes: &mut usize,
    ) -> Result<Reply, Failure> {
        let mut stream = self.open_stream(request).await?;
        let silent = |_| {
            Failure::lasting(format!(
                "it sent nothing for {}",
                exact_duration(self.endpoint.timeout)
            ))
        };
        loop {
            let event = timeout(clock::duration(self.endpoint.timeout), stream.next())
                .await
                .map_err(silent)?;
            match event.ok_or_else(|| {
                Failure::passing("its stream ended before the reply did".to_owned())
            })?? {
                ChatStreamEvent::End(end) => return Ok(Reply::from(end)),
                ChatStreamEvent::Chunk(chunk) => {
                    *received_bytes += chunk.content.len();
                    on_text(&chunk.content);
                }
                ChatStreamEvent::ReasoningChunk(chunk) => *received_bytes += chunk.content.len(),
                // Each of these holds the whole call so far.
                ChatStreamEvent::ToolCallChunk(chunk) => {
                    *received_bytes = chunk.tool_call.size().max(*received_bytes + 1)
                }
                _ => {}
            }
            if *received_bytes > MAX_REPLY_BYTES {
                return Err(Failure::lasting(format!("its reply exceeds {MAX_REPLY_BYTES} bytes")));
            }
        }
    }

    /// Boxed, so that `genai` is compiled here and not in each caller.
    fn open_stream(&self, request: ChatRequest) -> BoxFuture<'_, genai::Result<ChatStream>> {
        let mut options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_usage(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true);
        (options.max_tokens, options.temperature) = (self.max_tokens, self.temperature);
        options.reasoning_effort = self.thinking.and_then(|effort| effort.parse().ok());
        Box::pin(async move {
            Ok(self.client.exec_chat_stream(self.target(), request, Some(&options)).await?.stream)
        })
    }

    fn target(&self) -> ServiceTarget {
        let adapter = match self.endpoint.api {
            Api::Openai => AdapterKind::OpenAI,
            Api::Anthropic => AdapterKind::Anthropic,
        };
        ServiceTarget {
            endpoint: genai::resolver::Endpoint::from_owned(self.endpoint.base_url),
            auth: AuthData::Key(self.endpoint.key().to_owned()),
            model: ModelIden::new(adapter, self.name.model.as_str()),
        }
    }
}
