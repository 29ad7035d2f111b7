//! The shell of a step. Linux refuses to start a program with an argument or a variable of 128 KiB,
//! so what is that long reaches the shell in a file.

use std::io::{self, Write};

use headway_pipeline_language::stages;
use indexmap::IndexMap;
use tempfile::NamedTempFile;
use tokio::process::Command;

use crate::config::Config;
use crate::runtime::process;

const MAX_STRING_BYTES: usize = (128 << 10) - 1;
const ARGS_VARIABLE: &str = "LOBSTER_ARGS_JSON";

pub struct Shell {
    pub command: Command,
    _files: Vec<NamedTempFile>,
}

impl Shell {
    /// Of two variables with one name, the later counts.
    pub fn new(
        config: &Config,
        wanted: &stages::Command,
        args_json: String,
        env: Vec<(String, String)>,
    ) -> io::Result<Self> {
        let is_long =
            |name: &String, value: &String| name.len() + 1 + value.len() > MAX_STRING_BYTES;
        let (mut files, args) = (Vec::new(), (ARGS_VARIABLE.to_owned(), args_json));
        let mut file_of = |text: &str| {
            let file = files.push_mut(NamedTempFile::with_prefix("headway-step-")?);
            file.write_all(text.as_bytes())?;
            io::Result::Ok(file.path().display().to_string())
        };
        let args_file = is_long(&args.0, &args.1).then(|| file_of(&args.1)).transpose()?;
        let mut env: IndexMap<_, _> = std::iter::once(args).chain(env).collect();
        let long: Vec<_> = env.extract_if(.., |name, value| is_long(name, value)).collect();
        let mut command = match wanted {
            stages::Command::Program(program, arguments) => {
                let mut command = process::command(config, program);
                command.args(arguments);
                command
            }
            stages::Command::Shell(script) => {
                let script = if long.is_empty() && script.len() <= MAX_STRING_BYTES {
                    script.clone()
                } else {
                    let assignments =
                        long.iter().map(assignment).collect::<io::Result<String>>()?;
                    format!(". {}", quote(&file_of(&(assignments + script))?)?)
                };
                let program =
                    env.get("LOBSTER_SHELL").cloned().or(std::env::var("LOBSTER_SHELL").ok());
                process::shell(config, program.as_deref().filter(|it| !it.is_empty()), &script)
            }
        };
        long.iter().for_each(|(name, _)| _ = command.env_remove(name));
        command.envs(env).envs(args_file.map(|file| ("HEADWAY_ARGS_FILE", file)));
        Ok(Self { command, _files: files })
    }
}

/// It is not exported, or the shell could start no program either.
fn assignment((name, value): &(String, String)) -> io::Result<String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_plain || name.starts_with(|c: char| c.is_ascii_digit()) || name.is_empty() {
        return Err(io::Error::other(format!(
            "the variable {name:?} exceeds {MAX_STRING_BYTES} bytes"
        )));
    }
    Ok(format!("{name}={}\n", quote(value)?))
}

fn quote(text: &str) -> io::Result<String> {
    shlex::try_quote(text).map(Into::into).map_err(io::Error::other)
}
