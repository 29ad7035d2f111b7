//! Which conversation a client process is in. Its hooks note that and its MCP server reads it,
//! since the server keeps the id that it was started with when the user clears or resumes.

use anyhow::{Context, Result, ensure};
use headway_system::state_dir::StateDir;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ash", "fish"];

pub struct ClientProcess {
    notes: StateDir,
    /// Its id and its start time, since ids are used again.
    name: String,
}

impl ClientProcess {
    /// The nearest ancestor that is more than a shell around our command.
    pub fn find(state_dir: &StateDir) -> Result<Self> {
        let (mut system, mut pid) =
            (System::new()?, Pid::from_u32(std::os::unix::process::parent_id()));
        loop {
            let process = look_up(&mut system, pid).context("the client's process is gone")?;
            // Codex can run the conversations of every terminal in one such process.
            ensure!(
                !process.cmd().iter().any(|word| word == "app-server"),
                "the client's process is shared"
            );
            match process.parent().filter(|_| is_shell_wrapper(process)) {
                Some(parent) => pid = parent,
                None => {
                    return Ok(Self {
                        notes: state_dir.conversations(),
                        name: format!("{pid}-{}", process.start_time()),
                    });
                }
            }
        }
    }

    pub fn session(&self) -> Option<String> {
        self.notes.read(&self.name).ok()?
    }

    /// Returns the session that it was in before, if that is another.
    pub fn enter(&self, session: &str) -> Result<Option<String>> {
        let previous = self.session();
        if previous.as_deref() == Some(session) {
            return Ok(None);
        }
        self.notes.create()?;
        self.notes.save(&self.name, session)?;
        self.forget_ended_processes()?;
        Ok(previous)
    }

    fn forget_ended_processes(&self) -> Result<()> {
        let mut system = System::new()?;
        for note in std::fs::read_dir(self.notes.path())?.flatten() {
            let pid =
                note.file_name().to_str().and_then(|name| name.split_once('-')?.0.parse().ok());
            if pid.is_some_and(|pid| look_up(&mut system, pid).is_none()) {
                _ = std::fs::remove_file(note.path());
            }
        }
        Ok(())
    }
}

fn look_up(system: &mut System, pid: Pid) -> Option<&Process> {
    let facts = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, facts);
    system.process(pid)
}

fn is_shell_wrapper(process: &Process) -> bool {
    let runs_command =
        process.cmd().iter().skip(1).take(2).any(|flag| flag == "-c" || flag == "-lc");
    runs_command && SHELLS.iter().any(|shell| process.name() == *shell)
}
