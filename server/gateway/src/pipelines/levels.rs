//! The steps that a run's frames stand for, read from the definitions that it keeps.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use headway_model::wire::Error;
use headway_pipeline_language::{Action, Include, Step, Steps, Workflow};
use headway_store::{Call, Checkpoint, Frame, Included, Within};
use quick_cache::sync::Cache;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// By their text. Reading a definition takes longer with each step that it has.
static WORKFLOWS: LazyLock<Cache<String, Arc<Workflow>>> = LazyLock::new(|| Cache::new(64));

#[derive(Clone)]
pub struct Level {
    /// The one that the steps are written in.
    pub workflow: Arc<Workflow>,
    pub file: Arc<Path>,
    pub steps: Steps,
}

impl Level {
    /// One for each frame.
    pub fn all(checkpoint: &Checkpoint) -> Result<Vec<Self>, Error> {
        let mut levels = vec![Self::root(checkpoint)?];
        for (depth, pair) in checkpoint.progress.frames.windows(2).enumerate() {
            let outer = &levels[depth];
            levels.push(outer.within(&outer.steps[pair[0].marks.len()], &pair[1], checkpoint)?);
        }
        Ok(levels)
    }

    pub fn root(checkpoint: &Checkpoint) -> Result<Self, Error> {
        Self::of(checkpoint.definition.json(), &checkpoint.file)
    }

    pub fn included(checkpoint: &Checkpoint, file: &str) -> Result<Self, Error> {
        let included = checkpoint
            .includes
            .get(file)
            .ok_or_else(|| Error::invalid(format!("the run has not read {file}")))?;
        Self::of(included.definition.get(), file.as_ref())
    }

    fn of(definition: &str, file: &Path) -> Result<Self, Error> {
        let workflow = WORKFLOWS.get_or_insert_with(definition, || {
            let value = serde_json::from_str(definition)
                .map_err(|fault| Error::invalid(fault.to_string()))?;
            Ok::<_, Error>(Workflow::read(&value).0.into())
        })?;
        Ok(Self { steps: workflow.steps.clone(), workflow, file: file.into() })
    }

    /// That of a `frame` within one of its steps.
    pub fn within(
        &self,
        step: &Step,
        frame: &Frame,
        checkpoint: &Checkpoint,
    ) -> Result<Self, Error> {
        match &frame.within {
            Within::Workflow(Call { file: Some(file), .. }) => Self::included(checkpoint, file),
            _ => Ok(self.inner(step)),
        }
    }

    /// That of a step's loop or branches; else it has no steps.
    pub fn inner(&self, step: &Step) -> Self {
        let steps = match &step.action {
            Some(Action::Loop(repeat)) => repeat.steps.clone(),
            Some(Action::Parallel(parallel)) => parallel.branches.clone(),
            _ => Steps::default(),
        };
        Self { steps, ..self.clone() }
    }
}

pub fn stored(definition: &Value) -> Box<RawValue> {
    to_raw_value(definition).expect("a value is JSON")
}

pub fn included(include: &Include) -> (String, Included) {
    let Include { file, real_file, definition } = include;
    (
        file.display().to_string(),
        Included { real_file: real_file.clone(), definition: stored(definition) },
    )
}
