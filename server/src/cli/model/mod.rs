//! `headway model`.

mod providers;
mod settings;
mod trial;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use futures::future::join_all;
use headway_llm::{Api, ListedModel, ModelName};
use headway_model::text::one_line;
use headway_model::wire::Error;
use headway_model::wire::methods::ReloadConfig;
use url::Url;

use self::providers::Provider;
use super::config_file::ConfigFile;
use super::output;
use super::remote::Remote;

/// With nobody to choose, so many of a local server's models are tried in turn.
const MAX_TRIALS: usize = 5;

#[derive(Subcommand)]
pub enum ModelCommand {
    /// Find a model, see that it can call a tool, and give it to an agent
    Add(Add),
}

#[derive(Args)]
pub struct Add {
    /// Such as openai, anthropic, gemini or ollama, or a name of your own with --base-url [default: a server that runs on this machine]
    provider: Option<String>,
    /// One of the provider's models [default: you are asked]
    #[arg(long)]
    model: Option<String>,
    /// The variable that holds the key [default: the provider's usual one]
    #[arg(long, value_name = "VARIABLE")]
    key_env: Option<String>,
    /// The root of the API, usually ending in /v1
    #[arg(long, value_name = "URL")]
    base_url: Option<Url>,
    /// openai, openai-responses, anthropic or gemini [default: the provider's, else openai]
    #[arg(long)]
    api: Option<Api>,
    /// The agent that gets the model [default: the default agent]
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// The config file [default: headway.toml in the state directory]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ModelCommand {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let (Self::Add(add), state_dir) = (self, remote.state_dir()?);
        let path = add.config.clone().unwrap_or_else(|| state_dir.config_file());
        let file = ConfigFile::read(&path)?;
        let agent = settings::agent(&file, add.agent.as_deref())?;
        let (provider, listed) = add.find(&file).await?;
        let model = first_that_works(&provider, add.candidates(&provider, listed)?).await?;
        // The trial may have taken minutes.
        let mut file = ConfigFile::read(&path)?;
        settings::add(&mut file, &agent, &provider, &model)?;
        state_dir.create()?;
        file.save()?;
        say(&format!(
            "The agent {agent} has the model {}/{} in {}.",
            provider.name,
            model.name,
            path.display()
        ))?;
        if let Some(tokens) = settings::context_tokens(&file, &agent)? {
            say(&format!("Its conversations are summarised beyond contextTokens = {tokens}."))?;
        }
        let Ok(mut client) = remote.connect().await else {
            return say("Start the gateway to use it: headway serve");
        };
        let reloaded =
            client.call(ReloadConfig {}).await.context("the running gateway did not take it")?;
        let read = reloaded.file.as_ref().and_then(|file| std::fs::canonicalize(file).ok());
        match read == path.canonicalize().ok() {
            true => say(&reloaded.to_string()),
            false => say("The running gateway reads another file, so it does not have the model."),
        }
    }
}

impl Add {
    /// The provider, and the models that it lists.
    async fn find(&self, file: &ConfigFile) -> Result<(Provider, Vec<ListedModel>)> {
        let Some(name) = self.provider.as_deref().or(self.base_url.as_ref().map(|_| "local"))
        else {
            return find_local(file).await;
        };
        ensure!(!name.contains('/'), "a provider's name has no slash; give the model with --model");
        let known = Provider::known(name);
        let written = settings::provider(file, known.as_ref().map_or(name, |it| &it.name))?;
        let has_key = |it: &&Provider| it.key.is_some() || it.key_variable.is_some();
        if let Some((old, url)) = written.as_ref().filter(has_key).zip(self.base_url.as_ref()) {
            ensure!(
                self.key_env.is_some()
                    || Url::parse(&old.base_url).is_ok_and(|it| it.origin() == url.origin()),
                "{name} has a key for {}. Name the key for the new address with --key-env, or give the provider another name",
                old.base_url
            );
        }
        let own = Provider {
            name: name.to_owned(),
            api: Api::Openai,
            base_url: String::new(),
            key_variable: None,
            key: None,
        };
        let usual = written.or(known).or(self.base_url.as_ref().map(|_| own));
        let mut provider = usual.with_context(|| {
            format!("{name:?} needs --base-url. These do not: {}", Provider::names())
        })?;
        if let Some(url) = &self.base_url {
            ensure!(
                ["http", "https"].contains(&url.scheme()),
                "--base-url must start with http:// or https://"
            );
            ensure!(url.query().is_none(), "--base-url takes no query");
            provider.base_url = format!("{}/", url.as_str().trim_end_matches('/'));
        }
        provider.api = self.api.unwrap_or(provider.api);
        provider.key_variable = self.key_env.clone().or(provider.key_variable);
        let provider = provider.with_key()?;
        let listed = match provider.endpoint().models().await {
            // A key may have the right to ask and none to list.
            Err(_) if self.model.is_some() => None,
            listed => listed.map_err(Error::from).with_context(|| match provider.key {
                Some(_) => provider.base_url.clone(),
                None => format!("{}, asked without a key (see --key-env)", provider.base_url),
            })?,
        };
        Ok((provider, listed.unwrap_or_default()))
    }

    /// The models to try, in order.
    fn candidates(
        &self,
        provider: &Provider,
        mut listed: Vec<ListedModel>,
    ) -> Result<Vec<ListedModel>> {
        if let Some(name) = &self.model {
            let known = listed.into_iter().find(|it| it.name == *name);
            return Ok(vec![
                known.unwrap_or(ListedModel { name: name.clone(), context_tokens: None }),
            ]);
        }
        ensure!(
            !listed.is_empty(),
            "{} at {} lists no model. Download or load one, or name one with --model",
            provider.name,
            provider.base_url
        );
        say(&format!("{} at {} has:", provider.name, provider.base_url))?;
        (1..).zip(&listed).try_for_each(|(number, it)| {
            output::print(&format!("{number:>4}. {}", one_line(&it.name)))
        })?;
        if listed.len() > 1 && std::io::stdin().is_terminal() {
            eprint!("Which one? ");
            let line = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
            let is_meant = |(number, it): &(usize, ListedModel)| {
                [&number.to_string(), &it.name].contains(&&line.trim().to_owned())
            };
            return Ok(vec![
                (1..)
                    .zip(listed)
                    .find(is_meant)
                    .context("give its number or its name; nothing was changed")?
                    .1,
            ]);
        }
        // A trial costs money where there is a key.
        ensure!(listed.len() == 1 || provider.key.is_none(), "choose one of these with --model");
        listed.truncate(MAX_TRIALS);
        Ok(listed)
    }
}

async fn find_local(file: &ConfigFile) -> Result<(Provider, Vec<ListedModel>)> {
    let usual =
        Provider::local().map(|it| settings::provider(file, &it.name)?.unwrap_or(it).with_key());
    let providers: Vec<_> = usual.collect::<Result<_>>()?;
    let listings = join_all(providers.iter().map(async |it| it.endpoint().models().await)).await;
    let found =
        providers.iter().zip(listings).filter_map(|(it, listed)| Some((it.clone(), listed.ok()??)));
    found.min_by_key(|(_, listed)| listed.is_empty()).with_context(|| {
        let places = Vec::from_iter(providers.iter().map(|it| it.base_url.as_str())).join(", ");
        format!("no Ollama, llama.cpp or LM Studio answers at {places}. Start one, or name a provider: {}", Provider::names())
    })
}

async fn first_that_works(
    provider: &Provider,
    candidates: Vec<ListedModel>,
) -> Result<ListedModel> {
    let count = candidates.len();
    for model in candidates {
        let name = ModelName { provider: provider.name.clone(), model: model.name.clone() };
        say(&format!("Asking {name} to call a tool…"))?;
        match trial::call_a_tool(&name, provider.endpoint()).await {
            Ok(()) => return Ok(model),
            Err(fault) if count == 1 => {
                bail!("{}. Nothing was changed.", format!("{fault:#}").trim_end_matches('.'))
            }
            Err(fault) => say(&format!("{fault:#}"))?,
        }
    }
    bail!("none of the first {count} models works, so nothing was changed")
}

fn say(text: &str) -> Result<()> {
    output::print(&one_line(text))
}
