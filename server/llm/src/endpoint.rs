//! Where a model is served, and under what name.

use std::fmt;

use headway_model::Millis;
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;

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

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Openai,
    Anthropic,
}

/// `provider/model`. The model's own name may hold more slashes.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelName {
    pub provider: String,
    pub model: String,
}

impl Endpoint<'_> {
    /// A request for the list of models, which costs nothing and tests address and key.
    pub fn list_models(&self, client: &Client) -> RequestBuilder {
        let request = client.get(format!("{}models", self.base_url));
        match self.api {
            Api::Openai => request.bearer_auth(self.key()),
            Api::Anthropic => {
                request.header("x-api-key", self.key()).header("anthropic-version", "2023-06-01")
            }
        }
    }

    /// Local servers need no key, but the library always sends one.
    pub(crate) fn key(&self) -> &str {
        self.api_key.unwrap_or("none")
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
