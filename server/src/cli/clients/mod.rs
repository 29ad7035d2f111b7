//! The coding agents that people run themselves. Each file holds all that is particular to one.

mod claude;
mod codex;
mod cursor;
mod gemini;
mod hook_event;
mod opencode;
pub mod process;

use std::path::PathBuf;

use anyhow::{Context, Result};
use headway_model::session::PlanChange;
use serde_json::Value;

pub use self::hook_event::HookEvent;

/// The name of our entry in every client's configuration.
pub const SERVER_NAME: &str = "headway";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Cursor,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum HookedClient {
    Claude,
    Codex,
}

/// How a client starts `headway mcp`.
pub struct Launch {
    pub program: String,
    pub arguments: Vec<String>,
    /// `HEADWAY_TOKEN` is in use. Some clients pass it on only if the entry names it.
    pub names_token: bool,
}

pub struct Setup {
    pub title: &'static str,
    pub server_file: PathBuf,
    /// The keys that lead to the file's table of servers.
    pub servers_path: &'static [&'static str],
    pub server: Value,
    pub hooks: Option<Hooks>,
    /// What the user still has to do.
    pub advice: &'static [&'static str],
}

pub struct Hooks {
    pub client: HookedClient,
    pub file: PathBuf,
    /// Each with the tools that it is limited to, if any.
    pub events: &'static [(&'static str, Option<&'static str>)],
}

impl Client {
    pub fn setup(self, launch: &Launch) -> Result<Setup> {
        match self {
            Self::Claude => claude::setup(launch),
            Self::Codex => codex::setup(launch),
            Self::Gemini => gemini::setup(launch),
            Self::Opencode => opencode::setup(launch),
            Self::Cursor => cursor::setup(launch),
        }
    }
}

impl HookedClient {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    /// The name of the session that follows one of its conversations.
    pub fn session(self, conversation_id: &str) -> String {
        format!("{}:{conversation_id}", self.name())
    }

    fn plan_change(self, event: &HookEvent) -> Option<PlanChange> {
        match self {
            Self::Claude => claude::plan_change(event),
            Self::Codex => codex::plan_change(event),
        }
    }
}

/// The folder that `variable` names, else `usual` in the home directory.
fn folder(variable: &str, usual: &str) -> Result<PathBuf> {
    std::env::var_os(variable)
        .filter(|path| !path.is_empty())
        .map_or_else(|| in_home(usual), |path| Ok(path.into()))
}

fn in_home(path: &str) -> Result<PathBuf> {
    Ok(std::env::home_dir().context("there is no home directory")?.join(path))
}
