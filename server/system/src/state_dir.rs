//! The state directory: the database, the optional config, and how a local client finds the gateway.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use url::{Host, Url};

const TOKEN_FILE: &str = "owner.token";
const URL_FILE: &str = "gateway.url";

#[derive(Debug, Clone)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// `path`, else `~/.headway`.
    pub fn locate(path: Option<PathBuf>) -> Result<Self> {
        let path = path.or_else(|| Some(std::env::home_dir()?.join(".headway")));
        let path = path.context("there is no home directory; pass --state-dir")?;
        Ok(Self(std::path::absolute(path).context("the state directory's path is empty")?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config_file(&self) -> PathBuf {
        self.0.join("headway.toml")
    }

    /// The owner token, which is never sent to a gateway on another machine.
    pub fn token_for(&self, url: &str) -> Result<Option<String>> {
        let host = |url: &str| Some(Url::parse(url).ok()?.host()?.to_owned());
        let is_local = match host(url) {
            Some(Host::Ipv4(ip)) if ip.is_loopback() => true,
            Some(Host::Ipv6(ip)) if ip.is_loopback() => true,
            Some(Host::Domain(name)) => name == "localhost",
            other => other == self.gateway_url()?.as_deref().and_then(host),
        };
        Ok(self.owner_token()?.filter(|_| is_local))
    }

    pub fn owner_token(&self) -> Result<Option<String>> {
        self.read(TOKEN_FILE)
    }

    pub fn gateway_url(&self) -> Result<Option<String>> {
        self.read(URL_FILE)
    }

    /// The companion's socket, and what it knows of each conversation.
    pub fn conversations(&self) -> Self {
        Self(self.0.join("conversations"))
    }

    pub fn database_file(&self) -> PathBuf {
        self.0.join("headway.db")
    }

    pub fn create(&self) -> Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0)
            .with_context(|| self.unwritable())
    }

    /// Held for as long as the file stays open, and released by the system if the process dies.
    pub fn lock(&self) -> Result<File> {
        self.take_lock(File::try_lock)
    }

    /// Excludes a gateway, but no other command.
    pub fn share_lock(&self) -> Result<File> {
        self.take_lock(File::try_lock_shared)
    }

    fn take_lock(&self, take: fn(&File) -> Result<(), TryLockError>) -> Result<File> {
        let file = File::create(self.0.join("gateway.lock")).with_context(|| self.unwritable())?;
        match take(&file) {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another gateway is already using {}; stop it, or pass another --state-dir",
                    self.0.display()
                )
            }
            Err(TryLockError::Error(error)) => Err(error).with_context(|| self.unwritable()),
        }
    }

    pub fn save_owner_token(&self, token: &str) -> Result<()> {
        self.save(TOKEN_FILE, token)
    }

    pub fn save_gateway_url(&self, url: &str) -> Result<()> {
        self.save(URL_FILE, url)
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.0.join(name);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Replaces the file in one step, with mode 0600.
    pub fn save(&self, name: &str, line: &str) -> Result<()> {
        let save = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            writeln!(file, "{line}")?;
            file.persist(self.0.join(name))?;
            Ok(())
        };
        save().with_context(|| self.unwritable())
    }

    fn unwritable(&self) -> String {
        format!("cannot write to the state directory {}", self.0.display())
    }
}
