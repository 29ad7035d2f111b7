//! One streamed request to an OpenAI-compatible or Anthropic endpoint, with timeouts and retries.

mod failure;
mod messages;

use std::sync::LazyLock;

pub use failure::ModelError;
use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use headway_model::time::duration_words;
use headway_model::wire::Error;
pub use messages::{Definition, Entry, Reply, Request, Thoughts};
use tokio::time::{sleep, timeout};

use self::failure::Failure;
use crate::config::{Api, Config, ModelName, Provider};
use crate::{clock, outbound};

const MAX_REPLY_BYTES: usize = 1 << 20;

/// Built at the first request, since loading certificates would slow every start.
static CLIENT: LazyLock<genai::Result<Client>> = LazyLock::new(|| {
    _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().build()
});

pub struct Model<'a> {
    name: &'a ModelName,
    provider: &'a Provider,
    client: &'static Client,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// An effort such as `low`; one that the library does not know is left out.
    pub thinking: Option<&'a str>,
}

/// Asks the provider for its list of models, which costs nothing and tests address and key.
pub async fn probe(config: &Config, name: &ModelName) -> Result<String, String> {
    let Provider { api, base_url, api_key, .. } = config.provider_of(name);
    let (request, key) = (
        outbound::client()?.get(format!("{base_url}models")),
        api_key.as_deref().unwrap_or("none"),
    );
    let request = match api {
        Api::Openai => request.bearer_auth(key),
        Api::Anthropic => {
            request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
        }
    };
    match request
        .send()
        .await
        .map_err(|error| format!("its server cannot be reached: {}", outbound::cause(error)))?
        .status()
    {
        status if status.is_server_error() || [401, 403].contains(&status.as_u16()) => {
            Err(format!("its server answers {status}"))
        }
        status if status.is_success() => Ok("its server answers".to_owned()),
        status => Ok(format!("its server answers, but lists no models ({status})")),
    }
}

impl<'a> Model<'a> {
    pub fn new(config: &'a Config, name: &'a ModelName) -> Result<Self, Error> {
        let client = CLIENT
            .as_ref()
            .map_err(|error| Error::invalid(format!("Cannot make an HTTP client: {error}")))?;
        let provider = config.provider_of(name);
        Ok(Self {
            name,
            provider,
            client,
            temperature: None,
            max_tokens: provider.max_tokens,
            thinking: None,
        })
    }

    /// Tries again only while nothing of a reply has arrived, so that no text is shown twice.
    pub async fn ask(
        &self,
        request: Request<'_>,
        mut on_text: impl FnMut(&str),
    ) -> Result<Reply, ModelError> {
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
            match failure.retry_delay(attempts).filter(|_| received_bytes == 0) {
                Some(delay) => sleep(delay).await,
                None => return Err(failure.into_error(self.name, self.provider.api_key.as_deref())),
            }
        }
    }

    async fn attempt(
        &self,
        request: ChatRequest,
        on_text: &mut impl FnMut(&str),
        received_bytes: &mut usize,
    ) -> Result<Reply, Failure> {
        let mut options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true);
        (options.max_tokens, options.temperature) = (self.max_tokens, self.temperature);
        options.reasoning_effort = self.thinking.and_then(|effort| effort.parse().ok());
        let mut stream =
            self.client.exec_chat_stream(self.target(), request, Some(&options)).await?.stream;
        let silent = |_| {
            Failure::lasting(format!(
                "it sent nothing for {}",
                duration_words(self.provider.timeout)
            ))
        };
        loop {
            let event = timeout(clock::duration(self.provider.timeout), stream.next())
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

    fn target(&self) -> ServiceTarget {
        let adapter = match self.provider.api {
            Api::Openai => AdapterKind::OpenAI,
            Api::Anthropic => AdapterKind::Anthropic,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.provider.base_url.to_string()),
            // Local servers need no key, but the library always sends one.
            auth: AuthData::Key(self.provider.api_key.clone().unwrap_or_else(|| "none".to_owned())),
            model: ModelIden::new(adapter, self.name.model.as_str()),
        }
    }
}
