//! The processes of clients.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::clients::CLIENTS;
use crate::hook::messages::GivenName;

/// What may stand between a client and its hook.
const WRAPPERS: [&str; 9] = ["sh", "bash", "dash", "zsh", "ash", "ksh", "fish", "env", "timeout"];
/// What a hook is handed to when its client has ended.
const ADOPTERS: [&str; 4] = ["systemd", "launchd", "init", "tini"];
const MAX_ANCESTORS: usize = 16;

/// With its start time, since ids are used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    started: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientProcess {
    pub id: ProcessId,
    /// It runs the conversations of every terminal.
    pub is_daemon: bool,
}

pub struct Processes(System);

impl Processes {
    pub fn new() -> Result<Self> {
        Ok(Self(System::new()?))
    }

    /// The client that started `child`: the ancestor that is `named`, or else the nearest one that
    /// is more than a wrapper around the command.
    pub fn client_of(&mut self, child: u32, named: Option<u32>) -> Option<ClientProcess> {
        let facts = nothing().with_cmd(UpdateKind::Always);
        let (mut pid, mut nearest) = (self.look_up(child, nothing())?.parent()?.as_u32(), None);
        for _ in 0..MAX_ANCESTORS {
            let Some(process) = self.look_up(pid, facts) else { break };
            let found = ClientProcess { id: id_of(process), is_daemon: is_daemon(process) };
            let is_wrapper = WRAPPERS.iter().any(|name| process.name() == *name);
            let is_adopter = ADOPTERS.iter().any(|name| process.name() == *name)
                || (pid == 1 && !is_a_client(process));
            if nearest.is_none() && is_adopter && named != Some(pid) {
                // No process has this start, so it counts as ended.
                let ended =
                    |pid| ClientProcess { id: ProcessId { pid, started: 0 }, is_daemon: false };
                return named.map(ended);
            }
            nearest = nearest.or(Some(found).filter(|_| !is_wrapper));
            match (named, process.parent()) {
                (Some(named), _) if named == pid => return Some(found),
                (None, _) if nearest.is_some() => break,
                (_, Some(parent)) => pid = parent.as_u32(),
                (_, None) => break,
            }
        }
        nearest
    }

    /// Those of `ids` that still run.
    pub fn living(&mut self, mut ids: Vec<ProcessId>) -> Vec<ProcessId> {
        let mut pids: Vec<_> = ids.iter().map(|id| Pid::from_u32(id.pid)).collect();
        pids.sort();
        pids.dedup();
        // Hooks and their shells would pile up.
        if self.0.processes().len() > pids.len() + MAX_ANCESTORS
            && let Ok(empty) = System::new()
        {
            self.0 = empty;
        }
        self.0.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, nothing());
        ids.retain(|id| {
            let process = self.0.process(Pid::from_u32(id.pid));
            process.is_some_and(|it| id_of(it) == *id && it.status() != ProcessStatus::Zombie)
        });
        ids
    }

    /// Each child's id, and its arguments.
    pub fn children(&mut self, parent: u32) -> Vec<(u32, Vec<String>)> {
        let facts = nothing().with_cmd(UpdateKind::Always);
        let listed = listed_children(parent);
        let which = listed.as_deref().map_or(ProcessesToUpdate::All, ProcessesToUpdate::Some);
        self.0.refresh_processes_specifics(which, true, facts);
        let is_child = |process: &&Process| {
            process.parent() == Some(Pid::from_u32(parent))
                && listed.as_ref().is_none_or(|listed| listed.contains(&process.pid()))
        };
        let words = |it: &Process| it.cmd().iter().map(|word| word.display().to_string()).collect();
        self.0
            .processes()
            .values()
            .filter(is_child)
            .map(|it| (it.pid().as_u32(), words(it)))
            .collect()
    }

    fn look_up(&mut self, pid: u32, facts: ProcessRefreshKind) -> Option<&Process> {
        let pid = Pid::from_u32(pid);
        self.0.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, facts);
        self.0.process(pid)
    }
}

/// Whether this process was started by a daemon, and so has the variables of another terminal.
pub fn is_own_client_a_daemon() -> bool {
    let client = Processes::new().ok().and_then(|mut it| it.client_of(std::process::id(), None));
    client.is_some_and(|client| client.is_daemon)
}

/// The terminals that a daemon's conversation in `folder` may have been started from, and the name
/// that their variables give it, if they agree on one.
pub fn terminals(program: &str, folder: &Path) -> Result<(Vec<ProcessId>, GivenName)> {
    let mut system = System::new()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing());
    let named: Vec<_> =
        system.processes_by_exact_name(program.as_ref()).map(Process::pid).collect();
    let always = UpdateKind::Always;
    let facts = nothing().with_cmd(always).with_cwd(always).with_environ(always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&named), true, facts);
    let is_terminal = |process: &&Process| {
        working_folder(process) == folder.canonicalize().ok()
            && !is_daemon(process)
            && process.cwd().is_some()
    };
    let found: Vec<_> =
        named.iter().filter_map(|pid| system.process(*pid)).filter(is_terminal).collect();
    let name = |process: &&Process| {
        let variable = |name: &str| {
            let value = process.environ().iter().find_map(|it| it.to_str()?.strip_prefix(name));
            value.filter(|value| !value.is_empty()).map(str::to_owned)
        };
        let (session, agent) = (variable("HEADWAY_SESSION="), variable("HEADWAY_AGENT="));
        GivenName { session, agent, is_inherited: false }
    };
    let agreed = found.first().map(name).filter(|first| found.iter().all(|it| name(it) == *first));
    Ok((found.into_iter().map(id_of).collect(), agreed.unwrap_or_default()))
}

/// Whether a process with these arguments is the shell that runs `command`, or that command itself.
pub fn runs(arguments: &[String], command: &str) -> bool {
    let command = command.trim();
    format!("\n{}\n", arguments.join("\n")).contains(&format!("\n{command}\n"))
        || shlex::split(command).is_some_and(|words| words == arguments)
}

/// Linux lists them, which spares a look at every process.
fn listed_children(parent: u32) -> Option<Vec<Pid>> {
    let mut children = Vec::new();
    for thread in std::fs::read_dir(format!("/proc/{parent}/task")).ok()?.flatten() {
        let listed = std::fs::read_to_string(thread.path().join("children")).ok()?;
        children.extend(listed.split_whitespace().filter_map(|pid| pid.parse::<Pid>().ok()));
    }
    Some(children)
}

fn is_a_client(process: &Process) -> bool {
    let names = |word: &OsString| CLIENTS.iter().any(|it| word.to_string_lossy().contains(it.name));
    process.cmd().iter().take(2).any(names)
}

/// Codex works in another folder than its own if it is told to.
fn working_folder(process: &Process) -> Option<PathBuf> {
    let mut words = process.cmd().iter().map(|word| word.to_string_lossy());
    let told = loop {
        match words.next() {
            Some(word) if word == "-C" || word == "--cd" => break words.next()?.into_owned(),
            Some(word) if word.starts_with("--cd=") => break word["--cd=".len()..].to_owned(),
            Some(_) => {}
            None => break String::new(),
        }
    };
    process.cwd()?.join(told).canonicalize().ok()
}

fn is_daemon(process: &Process) -> bool {
    process.cmd().iter().any(|word| word == "app-server")
}

fn id_of(process: &Process) -> ProcessId {
    ProcessId { pid: process.pid().as_u32(), started: process.start_time() }
}

fn nothing() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}
