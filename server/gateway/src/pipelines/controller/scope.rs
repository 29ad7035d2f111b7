//! What a step sees: arguments, earlier results, variables and a folder.

use std::sync::{Arc, LazyLock};

use headway_model::flow::StepResult;
use headway_pipeline_language::{Results, Step, Values};
use headway_store::{Call, Mark, TxResult, Within};
use quick_cache::sync::Cache;

use super::Controller;
use crate::pipelines::attempt::Surroundings;

/// By flow and slot: the results from before a loop, which each item would read and parse again.
static SHARED_BY_ITEMS: LazyLock<Cache<(String, usize), Arc<Results>>> =
    LazyLock::new(|| Cache::new(512));

impl Controller<'_> {
    /// For a step of the innermost frame.
    pub(super) async fn values_for(&mut self, step: &Step) -> TxResult<Values> {
        let depth = self.workflow_depth();
        let holder = (depth < self.depth()).then(|| self.step_at(depth).named.clone());
        let named =
            step.named.iter().chain(holder.iter().flatten()).chain(&self.level().workflow.named);
        let mut values = Values::new(self.arguments());
        for id in std::collections::BTreeSet::from_iter(named.cloned()) {
            let found = match self.result_in_item(&id).await? {
                None => self.result_in_workflow(&id, depth).await?,
                found => found,
            };
            found.into_iter().for_each(|results| values.share(id.clone(), results));
        }
        Ok(values)
    }

    /// For the current step of the workflow at `depth`, whatever goes on within it.
    pub(super) async fn values_around(&mut self, step: &Step, depth: usize) -> TxResult<Values> {
        let mut values = Values::default();
        for id in &step.named {
            let found = self.result_in_workflow(id, depth).await?;
            found.into_iter().for_each(|results| values.share(id.clone(), results));
        }
        Ok(values)
    }

    async fn result_in_workflow(
        &mut self,
        id: &str,
        depth: usize,
    ) -> TxResult<Option<Arc<Results>>> {
        let frame = &self.frames()[depth];
        let is_there = |(number, position): &&(usize, usize)| {
            frame.marks.get(*position).is_some_and(|mark| number == position || *mark == Mark::Done)
        };
        let Some((number, _)) = self.levels[depth].workflow.places.get(id).filter(is_there) else {
            return Ok(None);
        };
        let key = (self.flow.flow_id.clone(), frame.first_slot + number);
        if !matches!(self.frame().within, Within::Loop(_)) {
            return self.result(key.1, id).await;
        }
        if let Some(results) = SHARED_BY_ITEMS.get(&key) {
            return Ok(Some(results));
        }
        let results = self.result(key.1, id).await?;
        if let Some(results) = results.clone() {
            self.tx.after_commit(move || SHARED_BY_ITEMS.insert(key, results));
        }
        Ok(results)
    }

    pub(super) fn forget_results(&mut self) {
        let flow_id = self.flow.flow_id.clone();
        if self.checkpoint.progress.next_slot > 0 {
            self.tx.after_commit(move || SHARED_BY_ITEMS.retain(|(id, _), _| *id != flow_id));
        }
    }

    /// That of the latest step of the innermost frame that ended well.
    pub(super) async fn last_result(&mut self) -> TxResult<Option<Arc<Results>>> {
        let (frame, steps) = (self.frame(), self.level().steps.clone());
        match frame.marks.iter().rposition(|mark| *mark == Mark::Done) {
            Some(position) => {
                self.result(frame.slot(position, steps.len()), &steps[position].id).await
            }
            None => Ok(None),
        }
    }

    pub(super) async fn result(&mut self, slot: usize, id: &str) -> TxResult<Option<Arc<Results>>> {
        if !self.results.contains_key(&slot) {
            let stored = self.tx.step_results(&self.flow.flow_id, slot..slot + 1).await?;
            self.results
                .extend(stored.into_iter().map(|(slot, it)| (slot, Results::new(id, it).into())));
        }
        Ok(self.results.get(&slot).cloned())
    }

    pub(super) fn store(&mut self, slot: usize, id: &str, result: StepResult) {
        self.tx.save_step_result(&self.flow.flow_id, slot, &result);
        if let Within::Loop(looping) = &mut self.frame_mut().within {
            looping.bytes += id.len() + result.text().map_or(0, super::loops::weight);
        }
        self.results.insert(slot, Results::new(id, result).into());
    }

    /// For a step of the innermost frame.
    pub(super) fn surroundings(&self, step: &Step) -> Surroundings {
        let (depth, workflow) = (self.workflow_depth(), &self.level().workflow);
        let holder = (depth < self.depth()).then(|| self.step_at(depth));
        let call = self.call().cloned().unwrap_or_default();
        Surroundings {
            inherited_env: call.env,
            env: workflow
                .env
                .iter()
                .chain(holder.iter().flat_map(|it| &it.env))
                .chain(&step.env)
                .cloned()
                .collect(),
            cwd: step.cwd.clone().or(holder.and_then(|it| it.cwd.clone())).or(workflow.cwd.clone()),
            inherited_cwd: call.cwd,
            folder: self.checkpoint.folder.clone(),
        }
    }

    fn arguments(&self) -> serde_json::Map<String, serde_json::Value> {
        self.call().map_or(&self.checkpoint.args, |call| &call.args).clone()
    }

    /// `None` in the run's own workflow.
    fn call(&self) -> Option<&Call> {
        match &self.frames()[self.workflow_depth()].within {
            Within::Workflow(call) if call.file.is_some() => Some(call),
            _ => None,
        }
    }

    /// Loops and branches hold no workflow, so it is the innermost frame or the one around that.
    fn workflow_depth(&self) -> usize {
        self.depth() - usize::from(!matches!(self.frame().within, Within::Workflow(_)))
    }
}
