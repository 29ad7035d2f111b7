//! Keeps watch over one conversation's status file, transcript, daemon and work tree.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;

use headway_model::Millis;
use headway_model::outside::{Diff, Identity, MAIN_AGENT, MAX_SHELLS, line};
use headway_model::wire::json;
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::companion::Input;
use super::conversation::Conversation;
use crate::clients::Sign;
use crate::watch::daemon;
use crate::watch::processes::{self, Processes};
use crate::watch::repository::{self, Baseline};

const MAX_COMMANDS: usize = 64;
const MAX_COMMAND_BYTES: usize = 4096;

#[derive(Default)]
pub struct Observers {
    status_text: Option<String>,
    /// The client's children from before its open dialogs.
    earlier_children: Option<HashSet<u32>>,
    /// Shell commands that may still be running, oldest first.
    commands: VecDeque<String>,
    pub daemon: Option<UnboundedSender<Value>>,
    asked_threads: HashSet<String>,
    repository: Option<UnboundedSender<Moment>>,
    /// The job that the repository was last told of, and whether it was active.
    told: Option<(Option<String>, bool)>,
    pub reads_under_way: usize,
}

pub struct RepositoryRead {
    pub key: String,
    pub job_id: Option<String>,
    pub place: Identity,
    pub diff: Option<Diff>,
}

/// When the work tree is looked at.
struct Moment {
    job_id: Option<String>,
    is_start: bool,
    folder: PathBuf,
    /// When the job began, if its changes are wanted.
    diff_since: Option<Millis>,
}

impl Conversation {
    /// What its files say that they did not say before.
    pub fn read_files(&mut self) -> Vec<Sign> {
        let words = self.client.transcript_words;
        let mut signs =
            self.transcript.as_mut().and_then(|it| it.read(words).ok()).unwrap_or_default();
        let place = self.sources.status_folder.as_ref().zip(self.process);
        if let Some((folder, process)) = place.filter(|_| self.closed_at.is_none()) {
            let text =
                std::fs::read_to_string(folder.join(format!("{}.json", process.id.pid))).ok();
            if text != self.observers.status_text {
                // One that does not parse is being written.
                let status = text.as_deref().map_or(Ok(Value::Null), json::parse);
                signs.extend(status.map(Sign::Status));
                self.observers.status_text = text;
            }
        }
        signs
    }

    /// The commands of its open dialogs that have begun to run.
    pub fn read_children(&mut self, processes: &mut Processes) -> Vec<Sign> {
        let commands: Vec<_> = self.tracker.dialogs().filter_map(|it| it.command()).collect();
        let is_needed = self.sources.watches_commands
            && !commands.is_empty()
            && self.tracker.sight(MAIN_AGENT).is_none();
        let Some(process) = self.process.filter(|_| is_needed) else {
            self.observers.earlier_children = None;
            return Vec::new();
        };
        let children = processes.children(process.id.pid);
        let earlier = (self.observers.earlier_children)
            .get_or_insert_with(|| children.iter().map(|(pid, _)| *pid).collect());
        let has_begun = |command: &&String| {
            children
                .iter()
                .any(|(pid, words)| processes::runs(words, command) && earlier.insert(*pid))
        };
        commands.into_iter().filter(has_begun).cloned().map(Sign::CommandStarted).collect()
    }

    pub fn note_command(&mut self, hook: &Value) {
        let commands = &mut self.observers.commands;
        let command =
            hook["tool_input"]["command"].as_str().filter(|it| it.len() <= MAX_COMMAND_BYTES);
        if let Some(command) = command.filter(|_| self.sources.watches_commands) {
            commands.retain(|other| other != command);
            commands.push_back(command.to_owned());
            commands.drain(..commands.len().saturating_sub(MAX_COMMANDS));
        }
    }

    /// Which of its commands run on between two turns, if that has changed.
    pub fn read_shells(&mut self, processes: &mut Processes) -> Option<Sign> {
        let commands = &mut self.observers.commands;
        let is_needed =
            !commands.is_empty() && !self.tracker.is_active() && self.closed_at.is_none();
        let children = processes.children(self.process.filter(|_| is_needed)?.id.pid);
        commands
            .retain(|command| children.iter().any(|(_, words)| processes::runs(words, command)));
        let shown = commands.iter().filter_map(|command| line(command)).take(MAX_SHELLS);
        (!shown.eq(self.tracker.shells().iter().cloned()))
            .then(|| Sign::Shells(commands.clone().into()))
    }

    /// Starts whatever watching its state now calls for.
    pub fn keep_watch(&mut self, scratch: PathBuf, inputs: &UnboundedSender<Input>) {
        self.watch_daemon(inputs);
        let now = (self.tracker.job_id().map(str::to_owned), self.tracker.is_active());
        let before = self.observers.told.replace(now.clone());
        let is_start = before.as_ref().is_none_or(|before| before.0 != now.0);
        if self.folder.is_empty() || !(is_start || (before.is_some_and(|it| it.1) && !now.1)) {
            return;
        }
        // Of a job that began before this companion did, the start is not known.
        let is_whole = self.tracker.job_start() >= Some(self.heard_at) || !is_start;
        let diff_since = self.tracker.job_start().filter(|_| self.sends_text && is_whole);
        let moment =
            Moment { job_id: now.0, is_start, folder: self.folder.clone().into(), diff_since };
        let key = self.key();
        let reader = self.observers.repository.get_or_insert_with(|| {
            let (sender, moments) = mpsc::unbounded_channel();
            tokio::spawn(read_repository(key, moments, scratch, inputs.clone()));
            sender
        });
        self.observers.reads_under_way += usize::from(reader.send(moment).is_ok());
    }

    /// After it was closed, or its daemon went, all is read anew.
    pub fn forget_sightings(&mut self) {
        let Observers { status_text, daemon, asked_threads, .. } = &mut self.observers;
        (*status_text, *daemon) = (None, None);
        asked_threads.clear();
    }

    fn watch_daemon(&mut self, inputs: &UnboundedSender<Input>) {
        let is_in_daemon = self.process.is_some_and(|it| it.is_daemon) && self.closed_at.is_none();
        let Some(socket) = self.sources.daemon_socket.clone().filter(|_| is_in_daemon) else {
            return self.observers.daemon = None;
        };
        let key = self.key();
        let daemon = self.observers.daemon.get_or_insert_with(|| {
            let ((sender, outgoing), inputs) = (mpsc::unbounded_channel(), inputs.clone());
            tokio::spawn(async move {
                let hear = |said| _ = inputs.send(Input::Daemon { key: key.clone(), said });
                _ = daemon::listen(&socket, outgoing, &hear).await;
                hear(Value::Null);
            });
            sender
        });
        let asked = &mut self.observers.asked_threads;
        asked.retain(|thread| *thread == self.id || self.tracker.has_subagent(thread));
        for thread in self.tracker.subagents().chain([&self.id]) {
            if asked.insert(thread.clone()) {
                _ = daemon.send(daemon::question_about(thread));
            }
        }
    }
}

async fn read_repository(
    key: String,
    mut moments: UnboundedReceiver<Moment>,
    scratch: PathBuf,
    inputs: UnboundedSender<Input>,
) {
    let mut baseline = None;
    while let Some(Moment { job_id, is_start, folder, diff_since }) = moments.recv().await {
        if is_start {
            baseline = match diff_since {
                Some(job_start) => Baseline::take(&folder, job_start, &scratch).await.ok(),
                None => None,
            };
        }
        let diff = match baseline.as_mut().filter(|_| !is_start) {
            Some(baseline) => baseline.diff().await.ok(),
            None => None,
        };
        let place = repository::place(&folder).await;
        _ = inputs.send(Input::Repository(RepositoryRead {
            key: key.clone(),
            job_id,
            place,
            diff,
        }));
    }
}
