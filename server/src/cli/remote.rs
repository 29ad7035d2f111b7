//! Finding the gateway, and naming a session on it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use headway_client::Client;
use headway_companion::hook::messages::{GivenName, Target};
use headway_companion::hook::socket;
use headway_model::address::Address;
use headway_system::state_dir::StateDir;

#[derive(Args, Clone)]
#[command(next_help_heading = "Gateway")]
pub struct Remote {
    /// The gateway to talk to, with HEADWAY_TOKEN [default: the one that last used the state directory]
    #[arg(long, global = true, env = "HEADWAY_URL", hide_env_values = true)]
    url: Option<String>,
    /// Where the gateway keeps its state [default: ~/.headway]
    #[arg(long, global = true, env = "HEADWAY_STATE_DIR", value_name = "DIR")]
    state_dir: Option<OsString>,
    /// The PostgreSQL database that holds the state in place of SQLite, for `serve`, `tasks` and `doctor`
    #[arg(
        long,
        global = true,
        env = "HEADWAY_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    database_url: Option<String>,
}

#[derive(Args, Clone)]
pub struct SessionName {
    /// A name such as `build`, or a full key such as `agent:main:build`
    #[arg(long, short, env = "HEADWAY_SESSION")]
    pub session: String,
    /// The agent that a bare name or the raw key `global` belongs to
    #[arg(long, env = "HEADWAY_AGENT")]
    pub agent: Option<String>,
}

/// For commands that an agent starts, and that find its conversation's session by themselves.
#[derive(Args, Clone)]
pub struct OptionalSession {
    /// The session to write to [default: one for each conversation, labelled after its folder]
    #[arg(long, short, env = "HEADWAY_SESSION")]
    session: Option<String>,
    /// The agent that a bare name or the raw key `global` belongs to
    #[arg(long, env = "HEADWAY_AGENT")]
    pub agent: Option<String>,
}

impl OptionalSession {
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref().filter(|session| !session.is_empty())
    }

    pub fn given(&self) -> GivenName {
        let session = self.session().map(str::to_owned);
        let is_set = |variable, value: &Option<String>| {
            value.is_some() && std::env::var(variable).ok() == *value
        };
        let is_inherited = is_set("HEADWAY_SESSION", &session)
            || (session.is_none() && is_set("HEADWAY_AGENT", &self.agent));
        GivenName { session, agent: self.agent.clone(), is_inherited }
    }
}

impl Remote {
    pub fn state_dir(&self) -> Result<StateDir> {
        StateDir::locate(self.state_dir.clone().filter(|dir| !dir.is_empty()).map(PathBuf::from))
    }

    pub fn database_url(&self) -> Option<&str> {
        self.database_url.as_deref().filter(|url| !url.is_empty())
    }

    /// Whether the store that we can open ourselves is the one of the gateway that is meant.
    pub fn has_store_at_hand(&self) -> Result<bool> {
        let state_dir = self.state_dir()?;
        let last_url = state_dir.gateway_url()?;
        let is_meant = match self.url.as_deref().filter(|url| !url.is_empty()) {
            Some(url) => state_dir.token_for(url)?.is_some() && state_dir.database_file().exists(),
            // A gateway that ran here and left no file keeps its state in PostgreSQL.
            None => last_url.is_none() || state_dir.database_file().exists(),
        };
        Ok(is_meant || self.database_url().is_some())
    }

    pub fn given_url(&self) -> Result<Option<&str>> {
        match self.url.as_deref().map(str::trim).filter(|url| !url.is_empty()) {
            Some(url) if url.contains(['#', '@']) => {
                bail!("the gateway's URL must hold no token; put that in HEADWAY_TOKEN")
            }
            Some(url) if !url.contains("://") => {
                bail!("the gateway's URL {url:?} must start with http:// or ws://")
            }
            url => Ok(url.map(|url| url.trim_end_matches('/'))),
        }
    }

    pub fn target(&self) -> Result<Target> {
        Ok(Target { url: self.given_url()?.map(str::to_owned), token: token_from_environment() })
    }

    /// With an address and a token, a client needs no home that it can write to.
    pub fn companion_dir(&self) -> Result<StateDir> {
        let usual = self.state_dir().and_then(|dir| dir.conversations().create().map(|()| dir));
        match self.target()? {
            Target { url: Some(_), token: Some(_) } if usual.is_err() => {
                StateDir::locate(Some(socket::spare_folder()?))
            }
            _ => usual,
        }
    }

    pub async fn connect(&self) -> Result<Client> {
        match self.target()? {
            // These need no home directory.
            Target { url: Some(url), token: Some(token) } => {
                Ok(Client::connect(&url, &token).await?)
            }
            Target { url, token } => {
                Client::find(&self.state_dir()?, url.as_deref(), token.as_deref()).await
            }
        }
    }

    pub async fn connect_to(&self, name: &SessionName) -> Result<(Client, Address)> {
        let client = self.connect().await?;
        let address = client.address(&name.session, name.agent.as_deref())?;
        Ok((client, address))
    }

    /// The flags that lead another `headway` to the same gateway.
    pub fn flags(&self) -> Vec<String> {
        let flag =
            |variable: &str| variable.replace("HEADWAY_", "--").replace('_', "-").to_lowercase();
        let given = self.environment().into_iter().filter(|(_, value)| !value.is_empty());
        given.flat_map(|(variable, value)| [flag(variable), value.display().to_string()]).collect()
    }

    /// The variables that lead a child process to the same gateway.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let url = self.url.as_ref().map(|url| ("HEADWAY_URL", url.into()));
        let state_dir = self
            .state_dir
            .as_ref()
            .and(self.state_dir().ok())
            .map(|dir| ("HEADWAY_STATE_DIR", dir.path().into()));
        url.into_iter().chain(state_dir).collect()
    }
}

pub fn token_from_environment() -> Option<String> {
    std::env::var("HEADWAY_TOKEN")
        .ok()
        .map(|token| token.trim().to_owned())
        .filter(|token| !token.is_empty())
}

/// Where this command's work happens, for the session's details.
pub fn working_folder() -> Option<String> {
    Some(std::env::current_dir().ok()?.display().to_string())
}
