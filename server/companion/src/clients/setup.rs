//! What `headway connect` has to write for a client.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

/// The name of our entry in every client's configuration.
pub const SERVER_NAME: &str = "headway";
/// Without it, a hook lets nobody answer, message or stop its agent.
pub const CONTROL_FLAG: &str = "--control";
/// Codex refuses more for the hooks that end a conversation.
pub(super) const HOOK_TIMEOUT_SECONDS: u32 = 3;

/// How a client starts Headway.
pub struct Launch {
    pub program: String,
    pub server_arguments: Vec<String>,
    pub hook_arguments: Vec<String>,
    /// `HEADWAY_TOKEN` is in use. Some clients pass it on only if the entry names it.
    pub names_token: bool,
    /// Reads the value under some keys of a JSON file.
    pub read: fn(&Path, &[&str]) -> Result<Option<Value>>,
}

pub struct Setup {
    /// It is installed, or was, if this exists.
    pub home: PathBuf,
    pub edits: Vec<(PathBuf, Edit)>,
    /// How the card tool is spared a dialog, as the end of a sentence.
    pub grant: Option<&'static str>,
    /// What the user still has to do or know.
    pub advice: &'static [&'static str],
}

/// `keys` lead from a file's top to the place that is edited.
pub enum Edit {
    Server {
        keys: &'static [&'static str],
        entry: Value,
    },
    /// For each event, our item in its list under `hooks`.
    Hooks(Vec<(&'static str, Value)>),
    /// Allows the card tool by an item in a list.
    AllowedItem {
        keys: &'static [&'static str],
        item: &'static str,
    },
    /// Allows the card tool by a field.
    AllowedField {
        keys: &'static [&'static str],
        value: &'static str,
    },
    /// A field that a file of hooks must have, and that stays when ours are removed.
    Version(u32),
    /// Hooks in a file that is Headway's alone.
    HookFile(String),
}

impl Launch {
    pub(super) fn server(&self) -> Value {
        json!({ "command": self.program, "args": self.server_arguments })
    }

    pub(super) fn takes_orders(&self) -> bool {
        self.hook_arguments.iter().any(|word| word == CONTROL_FLAG)
    }

    pub(super) fn hook_words(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.program).chain(&self.hook_arguments).map(String::as_str)
    }

    pub(super) fn hook_command(&self) -> Result<String> {
        Ok(shlex::try_join(self.hook_words())?)
    }

    /// In the shape of Claude Code, which others took over. `events` are parted by spaces.
    pub(super) fn hook_groups(&self, events: &'static str, timeout: u32) -> Result<Edit> {
        let hook =
            json!({ "type": "command", "command": self.hook_command()?, "timeout": timeout });
        Ok(same_for_each(events, json!({ "hooks": [hook] })))
    }
}

pub(super) fn same_for_each(events: &'static str, item: Value) -> Edit {
    Edit::Hooks(events.split_whitespace().map(|event| (event, item.clone())).collect())
}

/// The folder that `variable` names, else `usual` in the home directory.
pub(super) fn folder(variable: &str, usual: &str) -> Result<PathBuf> {
    std::env::var_os(variable)
        .filter(|path| !path.is_empty())
        .map_or_else(|| in_home(usual), |path| Ok(path.into()))
}

pub(super) fn in_home(path: &str) -> Result<PathBuf> {
    Ok(std::env::home_dir().context("there is no home directory")?.join(path))
}
