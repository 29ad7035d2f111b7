//! The settings of a running gateway, which a reload replaces.

use std::ops::Deref;

use anyhow::{Result, ensure};
use headway_model::wire::methods::Reloaded;
use headway_system::state_dir::StateDir;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Config;

/// Open connections were admitted under the first, and the second decides whether a task is started.
const KEPT_UNTIL_RESTART: [&str; 2] = ["gateway", "sessions"];

/// Settings are never freed, so a run keeps those that it began with. Only a reload that changes
/// something adds to them, by a few kilobytes.
pub struct LiveConfig {
    current: watch::Sender<&'static Config>,
    reloading: Mutex<()>,
}

impl LiveConfig {
    pub(crate) fn new(config: Config) -> Self {
        Self { current: watch::Sender::new(Box::leak(config.into())), reloading: Mutex::default() }
    }

    /// As they are now. Work that reads several should read them all from this.
    pub(crate) fn get(&self) -> &'static Config {
        *self.current.borrow()
    }

    /// Resolves once `known` is no longer current.
    pub(crate) async fn replaced(&self, known: &Config) {
        _ = self.current.subscribe().wait_for(|it| !std::ptr::eq(*it, known)).await;
    }

    /// Reads the file again. A fault changes nothing.
    pub(crate) fn reload(&self, state_dir: &StateDir) -> Result<Reloaded> {
        let (_one_at_a_time, old) = (self.reloading.lock(), self.get());
        ensure!(!old.is_demo, "a demo has no settings to read");
        let mut new = Config::find(old.file.as_deref(), state_dir)?;
        let keys =
            std::collections::BTreeSet::from_iter(old.written.keys().chain(new.written.keys()));
        let changed =
            keys.into_iter().filter(|key| old.written.get(*key) != new.written.get(*key)).cloned();
        let (needs_restart, applied): (Vec<_>, Vec<_>) =
            changed.partition(|key| KEPT_UNTIL_RESTART.contains(&key.as_str()));
        let file = new.file.as_ref().map(|file| file.display().to_string());
        if !applied.is_empty() {
            (new.gateway, new.sessions) = (old.gateway.clone(), old.sessions.clone());
            new.written.retain(|key, _| !KEPT_UNTIL_RESTART.contains(&key));
            new.written.extend(
                old.written
                    .clone()
                    .into_iter()
                    .filter(|(key, _)| KEPT_UNTIL_RESTART.contains(&key.as_str())),
            );
            new.earlier_secrets = old.secret_variables().map(str::to_owned).collect();
            self.current.send_replace(Box::leak(new.into()));
        }
        Ok(Reloaded { applied, needs_restart, file })
    }
}

impl Deref for LiveConfig {
    type Target = Config;

    fn deref(&self) -> &Config {
        self.get()
    }
}
