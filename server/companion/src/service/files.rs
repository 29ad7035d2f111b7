//! The companion's files, in a folder that is its user's alone.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use headway_model::Millis;
use headway_model::wire::json;
use headway_system::state_dir::StateDir;
use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use crate::clients::{Client, Sign};
use crate::hook::socket::short_hash;

/// What a gateway has not taken by then is of no use.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// A line of `--record`.
#[derive(Serialize, Deserialize)]
pub struct Recorded {
    pub at: Millis,
    pub client: String,
    pub conversation: String,
    pub folder: String,
    pub sign: Sign,
}

pub struct Files {
    folder: StateDir,
    lock: PathBuf,
    record: Option<File>,
}

/// When a client's hook last opened a conversation or sent a prompt.
pub fn last_heard(state_dir: &StateDir, client: &Client) -> Option<SystemTime> {
    state_dir.conversations().path().join(heard_file(client)).metadata().ok()?.modified().ok()
}

/// Whether a companion has left something for the next one to do.
pub fn has_saved_conversations(state_dir: &StateDir) -> bool {
    saved_files(&state_dir.conversations()).next().is_some()
}

pub fn open_private(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

pub fn lock_file(state_dir: &StateDir) -> PathBuf {
    state_dir.conversations().path().join("companion.lock")
}

impl Files {
    pub fn open(state_dir: &StateDir, record: Option<&Path>) -> Result<Self> {
        let files = Self {
            folder: state_dir.conversations(),
            lock: lock_file(state_dir),
            record: record.map(open_private).transpose()?,
        };
        _ = fs::remove_dir_all(files.scratch());
        DirBuilder::new().mode(0o700).create(files.scratch())?;
        Ok(files)
    }

    /// False once the state directory has been deleted.
    pub fn exist(&self) -> bool {
        self.lock.exists()
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder.path().join("scratch")
    }

    /// What the last companion left. A file that is too old or cannot be read is deleted.
    pub fn load(&self) -> Vec<Conversation> {
        let read = |path: &Path| {
            let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
            serde_json::from_slice(&fs::read(path).ok()?).ok().filter(|_| age < KEPT_FOR)
        };
        let take = |path: PathBuf| read(&path).or_else(|| fs::remove_file(path).ok().and(None));
        saved_files(&self.folder).filter_map(take).collect()
    }

    /// For the next companion, should this one end before its clients or the gateway stay away.
    pub fn save(&self, conversation: &mut Conversation) {
        if !std::mem::take(&mut conversation.is_unsaved) {
            return;
        }
        // On a full disk it goes on from memory.
        _ = self.folder.save(&saved_file(conversation), &json::encode(conversation));
    }

    pub fn delete(&self, conversation: &Conversation) {
        _ = fs::remove_file(self.folder.path().join(saved_file(conversation)));
    }

    pub fn note_heard(&self, client: &Client) {
        _ = self.folder.save(&heard_file(client), "");
    }

    pub fn is_recording(&self) -> bool {
        self.record.is_some()
    }

    pub fn record(&self, line: impl FnOnce() -> Recorded) {
        if let Some(mut file) = self.record.as_ref() {
            _ = file.write_all(format!("{}\n", json::encode(&line())).as_bytes());
        }
    }
}

fn saved_files(folder: &StateDir) -> impl Iterator<Item = PathBuf> + use<> {
    let paths =
        fs::read_dir(folder.path()).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"))
}

fn saved_file(conversation: &Conversation) -> String {
    format!("{}.json", short_hash(conversation.key().as_bytes()))
}

fn heard_file(client: &Client) -> String {
    format!("{}.heard", client.name)
}
