//! `exec`: a shell command in the workspace, with a person's approval unless it is allowed outright.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use headway_model::chat::{Ask, Decision, Resolution};
use headway_model::text::{check_length, is_blank, strip_invisible};
use headway_model::time::duration_words;
use headway_model::wire::Error;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Command;
use tokio::time::timeout;

use super::{Definition, MAX_OUTPUT_BYTES, Output, files};
use crate::clock;
use crate::config::Exec;
use crate::sessions::Actor;

const MAX_COMMAND_BYTES: usize = 16 << 10;
/// A child gets these and `tools.exec.env`, and so none of the gateway's secrets.
const INHERITED: &[&str] =
    &["PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    command: String,
}

pub fn definition() -> Definition {
    Definition::new(
        "Run a shell command in the workspace, and get its output and exit code. The user may be asked to approve it. \
         Nothing that it starts outlives it.",
        &["command"],
        json!({ "command": { "type": "string" } }),
    )
}

pub async fn run(actor: &Actor, Arguments { command }: Arguments) -> Result<Output, Error> {
    check_length("command", &command, MAX_COMMAND_BYTES)?;
    // What a person approves must be exactly what runs.
    if is_blank(&command) || strip_invisible(&command) != command || command.contains('\r') {
        return Err(Error::invalid("command must not be empty or hold invisible characters"));
    }
    let (folder, config) = (files::workspace(actor)?, &actor.gateway.config.tools.exec);
    if !config.allows(&command) {
        let approval =
            Ask::Approval { command: command.clone(), folder: folder.display().to_string() };
        if actor.ask(approval).await? != Resolution::Decided(Decision::Allow) {
            return Err(Error::invalid("the user denied this command, so it was not run"));
        }
    }
    let mut output = Excerpt::default();
    let ending = match timeout(
        clock::duration(config.timeout),
        execute(&command, folder, config, &mut output),
    )
    .await
    {
        Ok(Ok(status)) => status
            .code()
            .map_or_else(|| format!("Ended by {status}"), |code| format!("Exit code {code}")),
        Ok(Err(error)) => {
            return Err(Error::invalid(format!(
                "cannot run the command in {}: {error}",
                folder.display()
            )));
        }
        Err(_) => {
            format!("Killed after {}, which is the time limit", duration_words(config.timeout))
        }
    };
    Ok(Output::from(format!("{}\n[{ending}]", output.text().trim_end())))
}

async fn execute(
    command: &str,
    folder: &Path,
    config: &Exec,
    output: &mut Excerpt,
) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    let names = INHERITED.iter().copied().chain(config.env.iter().map(String::as_str));
    let mut child = Command::new("sh")
        .args(["-c", command])
        .current_dir(folder)
        .env_clear()
        .envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))))
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(0)
        .spawn()?;
    let group = KillOnDrop(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let exit = async {
        let status = child.wait().await;
        // Background processes would hold the pipe open.
        drop(group);
        status
    };
    let collect = async {
        let mut chunk = vec![0; 8192];
        while let read @ 1.. = reader.read(&mut chunk).await? {
            output.add(&chunk[..read]);
        }
        Ok(())
    };
    Ok(tokio::try_join!(exit, collect)?.0)
}

struct KillOnDrop(Option<Pid>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        _ = self.0.map(|group| kill_process_group(group, Signal::KILL));
    }
}

/// The start and the end of an output of any length.
#[derive(Default)]
struct Excerpt {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Excerpt {
    fn add(&mut self, bytes: &[u8]) {
        const HALF: usize = MAX_OUTPUT_BYTES / 2;
        let (head, tail) = bytes.split_at(bytes.len().min(HALF - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.left_out += self.tail.drain(..self.tail.len().saturating_sub(HALF)).len();
    }

    fn text(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes are left out.]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
