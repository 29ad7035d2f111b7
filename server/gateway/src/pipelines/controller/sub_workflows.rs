//! A step that runs another file.

use headway_model::flow::check_value;
use headway_pipeline_language::{
    MAX_INCLUDED_BYTES, MAX_NESTING, MAX_STEPS, SubWorkflow, Values, include_path,
};
use headway_store::{Call, Included, Within};
use serde_json::json;

use super::Controller;
use crate::pipelines::attempt::read_workflow;
use crate::pipelines::levels::Level;

impl Controller<'_> {
    pub(super) fn enter_workflow(
        &mut self,
        sub: &SubWorkflow,
        values: &Values,
    ) -> Result<(), String> {
        let path = include_path(&self.level().file, &values.fill(&sub.path)?);
        let (file, checkpoint) = (path.display().to_string(), &self.checkpoint);
        let Some(included) = checkpoint.includes.get(&file) else {
            // A write waits for no file.
            let (name, label) = (self.path(), format!("{} (reading its file)", self.path()));
            self.checkpoint.task_id =
                Some(self.start_task(name, label, move |_, _, _| read_workflow(path)));
            return Ok(());
        };
        let open = self.frames().iter().filter_map(|frame| match &frame.within {
            Within::Workflow(Call { file: Some(file), .. }) => {
                Some(&checkpoint.includes.get(file)?.real_file)
            }
            _ => None,
        });
        if open.chain([&checkpoint.real_file]).any(|open| *open == included.real_file) {
            return Err(format!("{file} includes itself, which is a cycle"));
        }
        if self.depth() + 1 >= MAX_NESTING {
            return Err(format!("workflows are nested more than {MAX_NESTING} deep"));
        }
        let workflow = Level::included(checkpoint, &file).map_err(|it| it.message)?.workflow;
        let (args, (env, cwd)) =
            (workflow.arguments(sub.args(values)?), self.surroundings(self.step()).fill(values)?);
        check_value("workflow_args with env", Some(&json!([args, env])))
            .map_err(|it| it.message)?;
        self.enter(
            Within::Workflow(Call { file: Some(file), args, env, cwd: Some(cwd), spent: 0.0 }),
            MAX_STEPS,
        )
    }

    /// Keeps the files that the current step has read, and lets it begin again.
    pub(super) fn add_includes(&mut self, read: Vec<(String, Included)>) {
        let mut includes = self.checkpoint.includes.clone();
        for (file, included) in read {
            includes.entry(file).or_insert(included);
        }
        if includes.values().map(|it| it.definition.get().len()).sum::<usize>() > MAX_INCLUDED_BYTES
        {
            return self
                .fail(format!("The sub-workflows exceed {MAX_INCLUDED_BYTES} bytes together."));
        }
        self.checkpoint.includes = includes;
        self.frame_mut().attempts -= 1;
    }
}
