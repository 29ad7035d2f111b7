//! What a model is asked.

use headway_model::chat::Body;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub struct Request<'a> {
    pub system_prompt: &'a str,
    pub messages: Vec<&'a Entry>,
    pub tools: &'a [(&'static str, Definition)],
}

/// A tool as the model sees it.
pub struct Definition {
    pub description: &'static str,
    pub schema: Value,
}

pub struct Entry {
    pub body: Body,
    pub thoughts: Option<Thoughts>,
}

/// The reasoning behind a reply, which its service wants back with it. No other model gets it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Thoughts {
    pub(crate) api: crate::Api,
    pub(crate) model: String,
    /// A digest of all that came before, where the service ties the thoughts to that.
    pub(crate) binding: Option<String>,
    /// In the API's own terms.
    pub(crate) native: Value,
}

impl Entry {
    pub fn user(text: String) -> Self {
        Self { body: Body::user(text), thoughts: None }
    }
}
