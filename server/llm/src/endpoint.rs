//! Where a model is served, and under what name.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use headway_model::Millis;
use reqwest::{Client, Method, RequestBuilder, redirect};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::LlmError;
use crate::failure::Failure;
use crate::stream::body_of;

const CONNECT_TIME: Duration = Duration::from_secs(15);
const LISTING_TIME: Duration = Duration::from_secs(15);
const MAX_LISTING_BYTES: usize = 16 << 20;

/// Built at the first request, since loading certificates would slow every start. A redirect could
/// carry the key to another host.
static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
    headway_system::tls::install_provider();
    Client::builder()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("headway/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIME)
        .build()
});

#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub api: Api,
    /// Ends in a slash.
    pub base_url: &'a str,
    pub api_key: Option<&'a str>,
    pub max_tokens: Option<u32>,
    /// The longest silence of a request.
    pub timeout: Millis,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// Chat completions.
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
}

/// How hard a model thinks. Each API gets the nearest that it has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    #[serde(alias = "off")]
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

pub struct ListedModel {
    pub name: String,
    /// Only where the server says how large the context is that it runs with.
    pub context_tokens: Option<u64>,
}

/// `provider/model`. The model's own name may hold more slashes.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelName {
    pub provider: String,
    pub model: String,
}

impl Endpoint<'_> {
    /// It costs nothing, and tests address and key. `None` if the server answers, but with no list.
    pub async fn models(&self) -> Result<Option<Vec<ListedModel>>, LlmError> {
        let path = match self.api {
            Api::Openai | Api::OpenaiResponses => "models",
            Api::Anthropic => "models?limit=1000",
            Api::Gemini => "models?pageSize=1000",
        };
        let listed = async {
            let response = self.request(Method::GET, path)?.timeout(LISTING_TIME).send().await?;
            match response.status().as_u16() {
                200..300 => {
                    Ok(serde_json::from_slice(&body_of(response, MAX_LISTING_BYTES).await?).ok())
                }
                404 | 405 => Ok(None),
                _ => Err(Failure::of_response(response).await),
            }
        };
        let listed: Option<Value> = listed
            .await
            .map_err(|it: Failure| it.into_error("Listing the models", self.api_key))?;
        // Ollama has null for no models, and Together a bare list.
        let list = listed
            .as_ref()
            .and_then(|it| it.get("data").or(it.get("models")).or(it.is_array().then_some(it)));
        Ok(list.map(|list| {
            list.as_array().into_iter().flatten().filter_map(ListedModel::of).collect()
        }))
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let client = CLIENT
            .as_ref()
            .map_err(|error| Failure::lasting(format!("there is no HTTP client ({error})")))?;
        let request = client.request(method, format!("{}{path}", self.base_url));
        let request = if self.api == Api::Anthropic {
            request.header("anthropic-version", "2023-06-01")
        } else {
            request
        };
        Ok(match (self.api, self.api_key) {
            (_, None) => request,
            (Api::Openai | Api::OpenaiResponses, Some(key)) => request.bearer_auth(key),
            (Api::Anthropic, Some(key)) => request.header("x-api-key", key),
            (Api::Gemini, Some(key)) => request.header("x-goog-api-key", key),
        })
    }
}

impl ListedModel {
    fn of(entry: &Value) -> Option<Self> {
        let name = entry["id"].as_str().or(entry["name"].as_str())?;
        let methods = entry["supportedGenerationMethods"].as_array();
        let can_chat = methods.is_none_or(|it| it.contains(&"generateContent".into()))
            && !name.contains("embed");
        can_chat.then(|| Self {
            name: name
                .strip_prefix("models/")
                .filter(|_| !name.ends_with(".gguf"))
                .unwrap_or(name)
                .to_owned(),
            context_tokens: entry["meta"]["n_ctx"].as_u64().or(entry["max_model_len"].as_u64()),
        })
    }
}

impl FromStr for Api {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(word.into_deserializer())
    }
}

impl FromStr for Effort {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(word.into_deserializer())
    }
}

impl TryFrom<String> for ModelName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (provider, model) = text
            .split_once('/')
            .filter(|(_, model)| !model.is_empty())
            .ok_or(format!("{text:?} is not \"provider/model\""))?;
        Ok(Self { provider: provider.to_owned(), model: model.to_owned() })
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}
