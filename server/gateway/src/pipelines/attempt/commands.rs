//! Running a step's command, with its variables and in its folder.

use std::path::PathBuf;

use headway_model::wire::json;
use headway_pipeline_language::stages::Command;
use headway_pipeline_language::{Values, references};

use super::shell::Shell;
use super::{Outcome, Work, Worked};
use crate::flows::commands;
use crate::runtime::process::{self, RunOptions};

pub struct Surroundings {
    /// From the step that called this workflow.
    pub inherited_env: Vec<(String, String)>,
    pub inherited_cwd: Option<PathBuf>,
    /// The outermost first, with references still to be filled.
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    /// The run's, which `cwd` starts from.
    pub folder: PathBuf,
}

impl Surroundings {
    /// Of two variables with one name, the later counts.
    pub fn fill(&self, values: &Values) -> Result<(Vec<(String, String)>, PathBuf), String> {
        let variable = |(name, value): (&String, _)| {
            (references::variable_of(name), references::argument_text(value))
        };
        let mut env = Vec::from_iter(
            self.inherited_env.iter().cloned().chain(values.args.iter().map(variable)),
        );
        for (name, value) in &self.env {
            env.push((name.clone(), values.fill(value)?));
        }
        let own = self
            .cwd
            .as_ref()
            .map(|cwd| values.fill(cwd))
            .transpose()?
            .map(|cwd| self.folder.join(cwd));
        Ok((env, own.or(self.inherited_cwd.clone()).unwrap_or(self.folder.clone())))
    }
}

impl Work<'_> {
    /// Returns its output.
    pub(super) async fn run_command(
        &self,
        command: &Command,
        input: Option<String>,
        needs_text: bool,
    ) -> Worked<String> {
        let (attempt, config) = (self.attempt, &self.gateway.config);
        let (env, folder) = attempt.surroundings.fill(&attempt.values)?;
        let cannot_run = |error| {
            let name = if let Command::Program(name, _) = command { name } else { "it" };
            format!("Cannot run {name} in {}: {error}", folder.display())
        };
        let mut shell = Shell::new(config, command, json::encode(&attempt.values.args), env)
            .map_err(cannot_run)?;
        (shell.command.current_dir(&folder))
            .env("HEADWAY_STEP_KEY", &attempt.step_key)
            .env("HEADWAY_FLOW_ID", &attempt.flow_id)
            .env("HEADWAY_PIPELINE_DIR", &attempt.file_folder);
        let options = RunOptions {
            input,
            timeout: None,
            max_stdout_bytes: config.pipelines.max_stdout_bytes,
            needs_whole_output: true,
            stop: self.stop.clone(),
        };
        let finished = process::run(&self.gateway.clock, &mut shell.command, options)
            .await
            .map_err(cannot_run)?;
        match finished.failure() {
            Some(failure) => {
                Err(Outcome::Failed(commands::status(finished.ending), failure).into())
            }
            None if finished.is_stdout_altered && needs_text => {
                Err("Its output is not UTF-8. Pass other bytes on as base64, or in a file."
                    .to_owned()
                    .into())
            }
            None => Ok(finished.stdout),
        }
    }
}
