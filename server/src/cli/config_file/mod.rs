//! A config file, edited so that comments, order and everything else stay.

mod json;
mod toml;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const MAX_BYTES: u64 = 64 << 20;
const BOM: &str = "\u{feff}";

pub struct ConfigFile {
    pub path: PathBuf,
    original: String,
    /// Without a byte order mark, and with LF line ends.
    text: String,
    is_changed: bool,
    is_deleted: bool,
}

impl ConfigFile {
    /// A missing file reads as an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            metadata => {
                ensure!(metadata?.len() <= MAX_BYTES, "it exceeds {MAX_BYTES} bytes");
                Ok(fs::read_to_string(path)?)
            }
        };
        let original = read().with_context(|| refusal(path))?;
        Ok(Self {
            path: path.to_owned(),
            text: original.trim_start_matches(BOM).replace("\r\n", "\n"),
            original,
            is_changed: false,
            is_deleted: false,
        })
    }

    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the edits so far took out a place where it said `words`.
    pub fn loses(&self, words: &str) -> bool {
        self.original.matches(words).count() > self.text.matches(words).count()
    }

    /// For JSON alone.
    pub fn get(&self, keys: &[&str]) -> Result<Option<Value>> {
        json::get(&self.text, keys).with_context(|| refusal(&self.path))
    }

    /// Sets the fields of the table `name` under `keys`, and keeps its others. `None` removes the table.
    pub fn set_table(&mut self, keys: &[&str], name: &str, fields: Option<&Value>) -> Result<()> {
        let is_toml = self.path.extension().is_some_and(|extension| extension == "toml");
        self.replace(if is_toml { toml::set_table } else { json::set_table }(
            &self.text, keys, name, fields,
        ))
    }

    /// Sets the value under `keys`, and keeps a comment beside it. For TOML alone.
    pub fn set_value(&mut self, keys: &[&str], value: impl Into<toml_edit::Value>) -> Result<()> {
        self.replace(toml::set_value(&self.text, keys, value.into()))
    }

    /// For TOML alone, whatever the file is called.
    pub fn remove_value(&mut self, keys: &[&str], name: &str) -> Result<()> {
        self.replace(toml::set_table(&self.text, keys, name, None))
    }

    /// For TOML alone.
    pub fn document(&self) -> Result<toml_edit::DocumentMut> {
        toml::parse(&self.text).with_context(|| refusal(&self.path))
    }

    /// Makes `group` the only hook of `event` whose command `is_ours`. For JSON alone.
    pub fn set_hook(
        &mut self,
        event: &str,
        group: Option<&Value>,
        is_ours: impl Fn(&str) -> bool,
    ) -> Result<()> {
        self.replace(json::set_hook(&self.text, event, group, is_ours))
    }

    /// Has `item` in the list under `keys`, or not. For JSON alone.
    pub fn set_item(&mut self, keys: &[&str], item: &str, is_wanted: bool) -> Result<()> {
        self.replace(json::set_item(&self.text, keys, item, is_wanted))
    }

    /// `None` removes the field under `keys`. For JSON alone.
    pub fn set_field(&mut self, keys: &[&str], value: Option<Value>) -> Result<()> {
        self.replace(json::set_field(&self.text, keys, value.as_ref()))
    }

    /// `None` deletes the file.
    pub fn set_whole(&mut self, text: Option<&String>) {
        let text = text.cloned().unwrap_or_default();
        (self.is_changed, self.is_deleted) = (text != self.text, text.is_empty());
        self.text = text;
    }

    /// Replaces the file in one step. A link stays a link, and the mode stays.
    pub fn save(&self) -> Result<()> {
        let text = if self.original.contains("\r\n") {
            self.text.replace('\n', "\r\n")
        } else {
            self.text.clone()
        };
        let save = || -> Result<()> {
            if self.is_deleted {
                return Ok(fs::remove_file(&self.path)?);
            }
            let path =
                fs::canonicalize(&self.path).or_else(|_| fs::read_link(&self.path)).map_or_else(
                    |_| self.path.clone(),
                    |target| self.path.with_file_name("").join(target),
                );
            let folder = path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            write!(file, "{}{text}", if self.original.starts_with(BOM) { BOM } else { "" })?;
            if let Ok(metadata) = fs::metadata(&path) {
                file.as_file().set_permissions(metadata.permissions())?;
            }
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        save().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace(&mut self, edited: Result<Option<String>>) -> Result<()> {
        if let Some(text) = edited.with_context(|| refusal(&self.path))? {
            (self.text, self.is_changed) = (text, true);
        }
        Ok(())
    }
}

fn refusal(path: &Path) -> String {
    format!("{} cannot be edited, so nothing was changed", path.display())
}
