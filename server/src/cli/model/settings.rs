//! Writing a provider and a model into `headway.toml`.

use anyhow::{Context, Result, ensure};
use headway_gateway::config::{Agent, Config};
use headway_llm::{ListedModel, ModelName};
use headway_model::address::{MAIN, home_agent};
use serde_json::json;
use toml_edit::{DocumentMut, Item};

use super::providers::Provider;
use crate::cli::config_file::ConfigFile;

/// The system prompt, the tools and a reply come on top of `contextTokens`.
const RESERVED_TOKENS: u64 = 4000;
const LEAST_CONTEXT_TOKENS: u64 = 1000;

/// The provider of that name, as the file has it.
pub fn provider(file: &ConfigFile, name: &str) -> Result<Option<Provider>> {
    let document = file.document()?;
    let written = |key| Some(document.get("providers")?.get(name)?.get(key)?.as_str()?.to_owned());
    let (Some(api), Some(base_url)) = (written("api"), written("baseUrl")) else { return Ok(None) };
    let (api, base_url) = (
        api.parse().with_context(|| format!("providers.{name}.api"))?,
        format!("{}/", base_url.trim_end_matches('/')),
    );
    Ok(Some(Provider {
        name: name.to_owned(),
        api,
        base_url,
        key_variable: written("apiKeyEnv"),
        key: written("apiKey"),
    }))
}

/// The agent that gets the model, as the file spells it.
pub fn agent(file: &ConfigFile, wanted: Option<&str>) -> Result<String> {
    let document = file.document()?;
    let ids = agent_ids(&document);
    let usual = home_agent(
        document.get("defaultAgent").and_then(Item::as_str),
        ids.iter().map(String::as_str),
    );
    let id = wanted.unwrap_or(usual);
    let id = ids.iter().find(|known| known.eq_ignore_ascii_case(id)).map_or(id, String::as_str);
    let is_hosted = document.get("agents").and_then(|it| it.get(id)?.get("acp")).is_some();
    ensure!(
        !is_hosted,
        "the agent {id} is hosted over ACP, and takes no model; name another with --agent"
    );
    Ok(id.to_owned())
}

/// Edits `file`, and saves nothing.
pub fn add(
    file: &mut ConfigFile,
    agent: &str,
    provider: &Provider,
    model: &ListedModel,
) -> Result<()> {
    let (document, was_sound) = (file.document()?, Config::parse(file.text()).is_ok());
    let (ids, name) = (agent_ids(&document), provider.name.as_str());
    // A second agent would leave the gateway with no default one, and a first would replace `main`.
    if let [only] = &ids[..]
        && only != agent
        && !document.contains_key("defaultAgent")
    {
        file.set_value(&["defaultAgent"], only.as_str())?;
        if document.get("agents").and_then(|it| it.get(only)).is_none() {
            file.set_value(
                &["agents", MAIN, "contextTokens"],
                i64::from(Agent::default().context_tokens.get()),
            )?;
        }
    }
    file.set_value(&["providers", name, "api"], json!(provider.api).as_str().unwrap_or_default())?;
    if self::provider(file, name)?.is_none_or(|old| old.base_url != provider.base_url) {
        file.set_value(&["providers", name, "baseUrl"], provider.base_url.trim_end_matches('/'))?;
    }
    if let Some(variable) = &provider.key_variable {
        file.remove_value(&["providers", name], "apiKey")?;
        file.set_value(&["providers", name, "apiKeyEnv"], variable.as_str())?;
    }
    file.set_value(
        &["agents", agent, "model"],
        ModelName { provider: name.to_owned(), model: model.name.clone() }.to_string(),
    )?;
    let budget = model
        .context_tokens
        .map(|size| size.saturating_sub(RESERVED_TOKENS).max(LEAST_CONTEXT_TOKENS));
    let written = context_tokens(file, agent)?;
    if let Some(budget) = budget
        .and_then(|it| i64::try_from(it).ok())
        .filter(|it| *it < written.unwrap_or(Agent::default().context_tokens.get().into()))
    {
        file.set_value(&["agents", agent, "contextTokens"], budget)?;
    }
    // This shell may lack a variable that another provider's key is in.
    match Config::parse(file.text()) {
        Err(fault) if was_sound => {
            Err(fault.context("the file would not be valid, so nothing was changed"))
        }
        _ => Ok(()),
    }
}

pub fn context_tokens(file: &ConfigFile, agent: &str) -> Result<Option<i64>> {
    let document = file.document()?;
    Ok(document.get("agents").and_then(|it| it.get(agent)?.get("contextTokens")?.as_integer()))
}

fn agent_ids(document: &DocumentMut) -> Vec<String> {
    let listed =
        document.get("agents").and_then(Item::as_table_like).into_iter().flat_map(|it| it.iter());
    Some(Vec::from_iter(listed.map(|(id, _)| id.to_owned())))
        .filter(|ids| !ids.is_empty())
        .unwrap_or_else(|| vec![MAIN.to_owned()])
}
