//! The config of agents, their models, their tools and the limits on their runs.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use headway_llm::{Api, Effort, Endpoint, ModelName};
use headway_model::card::tool;
use headway_model::chat::shell::is_simple_command;
use headway_model::usage::Price;
use headway_model::{HOUR, MINUTE, Millis};
use serde::Deserialize;
use url::Url;
use wildmatch::WildMatch;

use super::values::{self, count};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Agent {
    pub model: Option<ModelName>,
    pub effort: Option<Effort>,
    pub utility_model: Option<ModelName>,
    pub workspace: Option<PathBuf>,
    pub acp: Option<Acp>,
    /// Beyond this much conversation, older turns are summarised.
    pub context_tokens: NonZeroU32,
}

/// A program that is hosted over the Agent Client Protocol, in place of the built-in agent.
#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acp {
    pub command: Vec<String>,
    /// Variables that it inherits although they hold one of the gateway's secrets.
    #[serde(default)]
    pub env: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Provider {
    pub api: Api,
    #[serde(deserialize_with = "values::base_url")]
    pub base_url: Url,
    pub api_key: Option<String>,
    pub(super) api_key_env: Option<String>,
    pub max_tokens: Option<u32>,
    /// The longest silence of a request.
    #[serde(default = "usual_timeout", deserialize_with = "values::duration")]
    pub timeout: Millis,
    /// By the name of the model.
    #[serde(default)]
    pub(super) prices: HashMap<String, Price>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Runs {
    pub max_turns: NonZeroU32,
    #[serde(deserialize_with = "values::duration")]
    pub max_time: Millis,
    pub max_concurrent: NonZeroU32,
    pub max_subagents: usize,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Tools {
    update_plan: bool,
    deny: Vec<String>,
    pub exec: Exec,
    pub lobster: Lobster,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lobster {
    /// The files that run with no approval, relative to the workspace or absolute.
    pub allow: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Exec {
    allow: Vec<String>,
    /// Further variables that commands inherit.
    pub env: Vec<String>,
    #[serde(deserialize_with = "values::duration")]
    pub timeout: Millis,
}

impl Provider {
    pub fn endpoint(&self) -> Endpoint<'_> {
        let Self { api, ref base_url, ref api_key, max_tokens, timeout, .. } = *self;
        Endpoint {
            api,
            base_url: base_url.as_str(),
            api_key: api_key.as_deref(),
            max_tokens,
            timeout,
        }
    }
}

impl Tools {
    pub fn allows(&self, name: &str) -> bool {
        let is_denied =
            self.deny.iter().any(|glob| WildMatch::new_case_insensitive(glob).matches(name));
        !is_denied && (self.update_plan || name != tool::NAME)
    }
}

impl Exec {
    /// Whether the command runs with no approval.
    pub fn allows(&self, command: &str) -> bool {
        is_simple_command(command.trim())
            && self.allow.iter().any(|glob| WildMatch::new(glob).matches(command.trim()))
    }
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            model: None,
            effort: None,
            utility_model: None,
            workspace: None,
            acp: None,
            context_tokens: count(100_000),
        }
    }
}

impl Default for Runs {
    fn default() -> Self {
        Self {
            max_turns: count(100),
            max_time: 2 * HOUR,
            max_concurrent: count(64),
            max_subagents: 8,
        }
    }
}

impl Default for Tools {
    fn default() -> Self {
        Self {
            update_plan: true,
            deny: Vec::new(),
            exec: Exec::default(),
            lobster: Lobster::default(),
        }
    }
}

impl Default for Exec {
    fn default() -> Self {
        Self { allow: Vec::new(), env: Vec::new(), timeout: 10 * MINUTE }
    }
}

fn usual_timeout() -> Millis {
    5 * MINUTE
}
