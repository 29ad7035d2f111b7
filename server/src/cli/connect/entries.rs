//! Headway's entries in one client's files.

use anyhow::{Context, Result};
use headway_companion::clients::Client;
use headway_companion::clients::setup::{CONTROL_FLAG, Edit, Launch, SERVER_NAME, Setup};

use crate::cli::config_file::ConfigFile;
use crate::cli::remote::{Remote, token_from_environment};

#[derive(Clone, Copy, Default)]
pub struct Choices {
    pub sends_text: bool,
    pub has_self_check: bool,
    pub takes_orders: bool,
}

pub struct Entries {
    pub client: &'static Client,
    pub setup: Setup,
    program: String,
}

/// Not saved yet.
pub struct Edited {
    pub files: Vec<ConfigFile>,
    /// For each of the setup's edits, whether it changed anything.
    pub changes: Vec<bool>,
}

impl Entries {
    pub fn new(client: &'static Client, choices: Choices, remote: &Remote) -> Result<Self> {
        let program = std::env::current_exe()?;
        let program = program.to_str().context("the path of headway is not UTF-8")?.to_owned();
        let flags = [
            ("--text", choices.sends_text),
            ("--self-check", choices.has_self_check),
            (CONTROL_FLAG, choices.takes_orders),
        ];
        let chosen = flags.into_iter().filter_map(|(flag, is_chosen)| is_chosen.then_some(flag));
        let hook = ["hook", client.name].into_iter().chain(chosen).map(str::to_owned);
        let launch = Launch {
            program: program.clone(),
            server_arguments: ["mcp".to_owned()].into_iter().chain(remote.flags()).collect(),
            hook_arguments: hook.chain(remote.flags()).collect(),
            names_token: token_from_environment().is_some(),
            read: |path, keys| ConfigFile::read(path)?.get(keys),
        };
        Ok(Self { client, setup: (client.setup)(&launch)?, program })
    }

    pub fn is_client_installed(&self) -> bool {
        self.setup.home.is_dir() || self.client.is_on_path()
    }

    /// Puts the entries in, or takes them out.
    pub fn edit(&self, is_wanted: bool) -> Result<Edited> {
        let (mut files, mut changes) = (Vec::<ConfigFile>::new(), Vec::new());
        for (path, edit) in &self.setup.edits {
            let file = match files.iter().position(|file| file.path == *path) {
                Some(place) => &mut files[place],
                None => files.push_mut(ConfigFile::read(path)?),
            };
            let before = file.text().to_owned();
            match edit {
                Edit::Server { keys, entry } => {
                    file.set_table(keys, SERVER_NAME, is_wanted.then_some(entry))?
                }
                Edit::Hooks(events) => {
                    for (event, item) in events {
                        file.set_hook(event, is_wanted.then_some(item), |it| self.is_our_hook(it))?;
                    }
                }
                Edit::AllowedItem { keys, item } => file.set_item(keys, item, is_wanted)?,
                Edit::AllowedField { keys, value } => {
                    file.set_field(keys, is_wanted.then(|| (*value).into()))?
                }
                Edit::Version(_) if !is_wanted || file.get(&["version"])?.is_some() => {}
                Edit::Version(version) => file.set_field(&["version"], Some((*version).into()))?,
                Edit::HookFile(text) => file.set_whole(is_wanted.then_some(text)),
            }
            changes.push(file.text() != before);
        }
        Ok(Edited { files, changes })
    }

    fn is_our_hook(&self, command: &str) -> bool {
        let words = shlex::split(command).unwrap_or_default();
        matches!(&words[..], [binary, hook, client, ..]
            if (*binary == self.program || binary.ends_with("headway"))
                && hook == "hook"
                && client == self.client.name)
    }
}
