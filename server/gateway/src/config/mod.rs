//! `headway.toml`. Every key is optional, and an unknown one is an error.

mod agents;
mod automation;
mod channels;
mod live;
mod values;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

pub use agents::{Acp, Agent, Exec, Provider, Runs, Tools};
use anyhow::{Context, Result, anyhow, ensure};
pub use channels::{ChannelConfig, LineLimits, StreamingMode};
use headway_llm::Llm;
pub use headway_llm::{Api, ModelName};
use headway_model::address::{MAIN, home_agent};
use headway_model::channel::Channel;
use headway_model::text::one_line;
use headway_model::usage::{Price, Spending, Usage};
use headway_model::wire::{Cause, Error};
use headway_model::{MINUTE, Millis};
use headway_system::clock::Clock;
use headway_system::state_dir::StateDir;
use headway_system::text_file;
use indexmap::IndexMap;
pub use live::LiveConfig;
use serde::Deserialize;
pub use values::Origin;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[serde(deserialize_with = "values::optional_agent_id")]
    default_agent: Option<String>,
    #[serde(deserialize_with = "values::by_agent_id")]
    pub agents: IndexMap<String, Agent>,
    pub gateway: Network,
    pub cards: Cards,
    pub channels: IndexMap<Channel, ChannelConfig>,
    pub cron: automation::Cron,
    pub pipelines: automation::Pipelines,
    pub tools: Tools,
    pub runs: Runs,
    pub sessions: Sessions,
    providers: IndexMap<String, Provider>,
    /// The file that this was read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    #[serde(skip)]
    pub is_demo: bool,
    /// To tell what a reload changes.
    #[serde(skip)]
    written: toml::Table,
    /// Variables that the file named before a reload, which still hold their secrets.
    #[serde(skip)]
    earlier_secrets: BTreeSet<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Network {
    pub allowed_origins: Vec<Origin>,
    pub frame_ancestors: Vec<Origin>,
    /// Where a phone reaches the gateway. It is one of `allowed_origins`.
    pub public_url: Option<Origin>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Cards {
    pub keep_revisions: std::num::NonZeroU32,
    #[serde(deserialize_with = "values::duration")]
    pub quiet_after: Millis,
    pub remind_main: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Sessions {
    #[serde(deserialize_with = "values::optional_duration")]
    pub keep_for: Option<Millis>,
}

impl Config {
    /// `file`, else the state directory's own if that exists, else the defaults.
    pub fn find(file: Option<&Path>, state_dir: &StateDir) -> Result<Self> {
        let own = state_dir.config_file();
        file.or(own.exists().then_some(&own)).map_or_else(|| Ok(Self::usual()), Self::load)
    }

    pub fn usual() -> Self {
        Self::parse("").expect("every key is optional")
    }

    fn load(path: &Path) -> Result<Self> {
        let read = || Self::parse(&text_file::read(File::open(path)?)?);
        Ok(Self {
            file: Some(path.to_owned()),
            ..read().with_context(|| path.display().to_string())?
        })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let located = |error: &toml::de::Error| {
            let line = error.span().map_or(1, |span| {
                text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1
            });
            format!("line {line}: {}", one_line(error.message()))
        };
        let document = toml::Deserializer::parse(text).map_err(|error| anyhow!(located(&error)))?;
        let mut config: Self = serde_path_to_error::deserialize(document)
            .map_err(|error| anyhow!("{}, {}", error.path(), located(error.inner())))?;
        config.written = text.parse().map_err(|error| anyhow!(located(&error)))?;
        config.gateway.allowed_origins.extend(config.gateway.public_url.clone());
        if config.agents.is_empty() {
            config.agents.insert(MAIN.to_owned(), Agent::default());
        }
        if let Some(id) = &config.default_agent {
            ensure!(
                config.agents.contains_key(id),
                "defaultAgent is {id:?}, but there is no [agents.{id}]"
            );
        }
        for (name, provider) in &mut config.providers {
            let key = values::secret(provider.api_key.take(), provider.api_key_env.as_deref());
            provider.api_key = key.with_context(|| format!("providers.{name}.apiKeyEnv"))?;
            ensure!(
                provider.prices.values().all(|it| it.is_valid()),
                "providers.{name}.prices must not be negative"
            );
        }
        for (channel, settings) in &mut config.channels {
            settings.settle(*channel).with_context(|| format!("channels.{channel}"))?;
        }
        for (id, agent) in &config.agents {
            for ModelName { provider, .. } in
                [&agent.model, &agent.utility_model].into_iter().flatten()
            {
                ensure!(
                    config.providers.contains_key(provider),
                    "agents.{id} names a model of {provider:?}, but there is no [providers.{provider}]"
                );
            }
            if let Some(acp) = &agent.acp {
                ensure!(!acp.command.is_empty(), "agents.{id}.acp.command must name a program");
                ensure!(
                    agent.model.is_none(),
                    "agents.{id} has both model and acp.command; keep one"
                );
            }
            ensure!(
                agent.workspace.as_ref().is_none_or(|path| path.is_absolute()),
                "agents.{id}.workspace must be an absolute path"
            );
        }
        Ok(config)
    }

    /// The variables that no child process inherits.
    pub fn secret_variables(&self) -> impl Iterator<Item = &str> {
        let named = self.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
        let tokens = self.channels.values().filter_map(|channel| channel.token_env.as_deref());
        named.chain(tokens).chain(self.earlier_secrets.iter().map(String::as_str)).chain([
            "HEADWAY_TOKEN",
            "HEADWAY_DATABASE_URL",
            "PGPASSWORD",
        ])
    }

    pub fn model_of(&self, agent_id: &str) -> Result<&ModelName, Error> {
        self.agent(agent_id)?.model.as_ref().ok_or_else(|| {
            let how = format!(
                "The agent {agent_id:?} has no model. To add one to headway.toml, run on the gateway's machine: headway model add --agent {agent_id}"
            );
            Error::invalid(how).because(Cause::ModelNotConfigured)
        })
    }

    pub fn channel(&self, channel: Channel) -> Result<&ChannelConfig, Error> {
        let missing = || {
            Error::invalid(format!(
                "{channel} is not set up; add [channels.{channel}] with its token to headway.toml, and run: headway reload"
            ))
        };
        self.channels.get(&channel).ok_or_else(missing)
    }

    /// A model that a pipeline names, else the home agent's.
    pub fn model_for_step(
        &self,
        provider: Option<&str>,
        model: Option<&str>,
    ) -> Result<ModelName, Error> {
        let usual = || self.model_of(self.home_agent());
        let qualified = model.and_then(|name| name.split_once('/')).filter(|(owner, _)| {
            provider.is_none_or(|given| given == *owner) && self.providers.contains_key(*owner)
        });
        let only =
            self.providers.keys().next().filter(|_| self.providers.len() == 1).map(String::as_str);
        let (provider, model) = match (qualified, provider.or(only), model) {
            (Some(named), ..) => named,
            (None, Some(provider), Some(model)) => (provider, model),
            (None, provider, model) => {
                (provider.unwrap_or(&usual()?.provider), model.unwrap_or(&usual()?.model))
            }
        };
        if !self.providers.contains_key(provider) {
            return Err(Error::invalid(format!(
                "there is no [providers.{provider}] in headway.toml"
            )));
        }
        Ok(ModelName { provider: provider.to_owned(), model: model.to_owned() })
    }

    /// Of `provider/model`, or of a model by its own name. Lobster's variable is read too.
    pub fn price_of(&self, name: &str) -> Option<Price> {
        let named = name
            .split_once('/')
            .and_then(|(provider, model)| Some((self.providers.get(provider)?, model)));
        let (own, model) = match named {
            Some((provider, model)) => (provider.prices.get(model), model),
            None => (self.providers.values().find_map(|it| it.prices.get(name)), name),
        };
        let from_variable = || {
            let prices = serde_json::from_str::<IndexMap<String, Price>>(
                &std::env::var("LOBSTER_LLM_PRICING_JSON").ok()?,
            );
            prices.ok()?.get(model).copied().filter(|it| it.is_valid())
        };
        own.copied().or_else(from_variable)
    }

    pub(crate) fn llm<'a>(&'a self, name: &'a ModelName, clock: &'a Clock) -> Llm<'a> {
        Llm::new(name, self.provider_of(name).endpoint(), clock)
    }

    /// Only by the prices that the file gives.
    pub(crate) fn spending(&self, name: &ModelName, usage: Usage) -> Option<Spending> {
        Spending::of(usage, self.provider_of(name).prices.get(&name.model).copied())
    }

    /// Loading has checked that every model's provider exists.
    pub fn provider_of(&self, model: &ModelName) -> &Provider {
        &self.providers[&model.provider]
    }

    /// The agent that a bare key goes to on the wire.
    pub fn default_agent(&self) -> Option<&str> {
        let only = self.agents.keys().next().filter(|_| self.agents.len() == 1);
        self.default_agent.as_ref().or(only).map(String::as_str)
    }

    pub fn home_agent(&self) -> &str {
        home_agent(self.default_agent(), self.agents.keys().map(String::as_str))
    }

    pub fn agent(&self, id: &str) -> Result<&Agent, Error> {
        self.agents.get(id).ok_or_else(|| Error::invalid(format!("Unknown agent id {id:?}")))
    }
}

impl Default for Cards {
    fn default() -> Self {
        Self { keep_revisions: values::count(200), quiet_after: 10 * MINUTE, remind_main: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_one_line_that_names_its_key() {
        for (text, expected) in [
            ("[gateway]\nallowedOrigin = []", "line 2: unknown field `allowedOrigin`"),
            ("[gateway]\nallowedOrigins = ['example.org']", "gateway.allowedOrigins[0], line 2"),
            ("[cards]\nquietAfter = 'soon'", "cards.quietAfter, line 2"),
            ("[cards]\nkeepRevisions = 0", "cards.keepRevisions, line 2"),
            ("[agents.'a:b']", "\"a:b\" is no agent id"),
            ("[agents.a]\n[agents.A]", "listed twice"),
            ("defaultAgent = 'x'", "there is no [agents.x]"),
            ("\n\n[tools", "line 3"),
            ("agents.a.model = 'x/y'", "there is no [providers.x]"),
            ("agents.a.workspace = 'here'", "must be an absolute path"),
            ("[providers.x]\napi = 'openai'", "missing field `baseUrl`"),
            (
                "[providers.x]\napi = 'openai'\nbaseUrl = 'http://localhost'\napiKeyEnv = 'NOT_SET_ANYWHERE'",
                "providers.x.apiKeyEnv",
            ),
        ] {
            let error = Config::parse(text).err().unwrap().to_string();
            assert!(error.contains(expected) && !error.contains('\n'), "{error}");
        }
    }

    #[test]
    fn agents_and_their_default() {
        for (text, default, home) in [
            ("", Some("main"), "main"),
            ("[agents.solo]", Some("solo"), "solo"),
            ("[agents.z]\n[agents.a]", None, "z"),
            (
                "\u{feff}defaultAgent = 'Research'\r\n\r\n[agents.main]\r\n[agents.RESEARCH]\r\n",
                Some("research"),
                "research",
            ),
        ] {
            let config = Config::parse(text).unwrap();
            assert_eq!((config.default_agent(), config.home_agent()), (default, home));
        }
    }
}
