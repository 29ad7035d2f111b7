//! `exec`: a shell command in the workspace, with a person's approval unless it is allowed outright.

use headway_model::chat::policy::Tool;
use headway_model::chat::{Request, Resolution};
use headway_model::text::{check_length, is_blank, strip_invisible};
use headway_model::wire::Error;
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

use super::{Definition, MAX_OUTPUT_BYTES, Output, define, files};
use crate::runtime::process::{self, RunOptions};
use crate::sessions::TurnWriter;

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
    define(
        "Run a shell command in the workspace, and get its output and exit code. The user may be asked to approve it. \
         Nothing that it starts outlives it.",
        &["command"],
        json!({ "command": { "type": "string" } }),
    )
}

pub async fn run(writer: &TurnWriter, Arguments { command }: Arguments) -> Result<Output, Error> {
    check_length("command", &command, MAX_COMMAND_BYTES)?;
    // What a person approves must be exactly what runs.
    if is_blank(&command) || strip_invisible(&command) != command || command.contains('\r') {
        return Err(Error::invalid("command must not be empty or hold invisible characters"));
    }
    let (folder, config) = (files::workspace(writer)?, &writer.gateway.config.tools.exec);
    if !config.allows(&command) {
        get_approval(writer, command.clone()).await?;
    }
    let names = INHERITED.iter().copied().chain(config.env.iter().map(String::as_str));
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(folder);
    shell.env_clear().envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
    let options = RunOptions {
        timeout: Some(config.timeout),
        max_stdout_bytes: MAX_OUTPUT_BYTES,
        ..RunOptions::default()
    };
    let finished = process::run(&writer.gateway.clock, &mut shell, options).await;
    let finished = finished.map_err(|error| {
        Error::invalid(format!("cannot run the command in {}: {error}", folder.display()))
    })?;
    Ok(Output::from(format!(
        "{}\n[{}]",
        (finished.stdout + &finished.stderr).trim_end(),
        finished.ending
    )))
}

pub async fn get_approval(writer: &TurnWriter, command: String) -> Result<(), Error> {
    let folder = files::workspace(writer)?.display().to_string();
    let denial = "the user denied this command, so it was not run";
    match writer.ask(Request::approval(Tool::Exec.name(), &command, None, &folder)).await? {
        Resolution::ALLOWED => Ok(()),
        Resolution::DeniedWith(words) => {
            Err(Error::invalid(format!("{denial}. They said: {words}")))
        }
        _ => Err(Error::invalid(denial)),
    }
}
