//! A loop, item by item. An item costs the same however many there are.

use std::sync::Arc;

use headway_model::wire::json::encode;
use headway_pipeline_language::{Action, Json, Loop, Results, Values};
use headway_store::{Looping, TxResult, Within};

use super::Controller;

/// The items and their results together, which become the loop's result.
const MAX_LOOP_BYTES: usize = 8 << 20;

/// What a JSON value counts for at least, since short ones cost as much to gather as long ones.
const VALUE_BYTES: usize = 16;

/// What an item or a result takes of a loop's limit.
pub(super) fn weight(text: &str) -> usize {
    let is_nested = text.trim_start().starts_with(['[', '{']);
    let values = if is_nested { text.matches([',', '[', '{']).count() } else { 0 };
    encode(&text).len().max(values * VALUE_BYTES)
}

impl Controller<'_> {
    pub(super) fn enter_loop(&mut self, repeat: &Loop, values: &Values) -> Result<(), String> {
        let count = repeat.items(values)?.len();
        self.enter(
            Within::Loop(Looping { count, ..Looping::default() }),
            count * (repeat.steps.len() + 1),
        )
    }

    /// Between two items.
    pub(super) async fn next_item(&mut self) -> TxResult<()> {
        let outer = self.depth() - 1;
        let (steps, position) =
            (self.levels[outer].steps.clone(), self.frames()[outer].marks.len());
        let (Some(Action::Loop(repeat)), Within::Loop(looping)) =
            (&steps[position].action, &mut self.frame_mut().within)
        else {
            unreachable!("a loop's frame is within its step")
        };
        looping.done = looping.begun;
        let Looping { count, done, bytes, has_paused, .. } = *looping;
        if bytes > MAX_LOOP_BYTES {
            self.leave();
            self.fail(format!("Its items and their results exceed {MAX_LOOP_BYTES} bytes."));
        } else if done == count {
            let value = self.gather(repeat, count).await?;
            self.leave();
            self.forget_results();
            let stdout = value.encode();
            self.pass(value.into_result(stdout)).await?;
        } else if let Some(pause) = repeat.pause_before(done).filter(|_| !has_paused) {
            looping.has_paused = true;
            self.sleep_until(self.tx.now + pause);
        } else if !self.fail_if_overdue() {
            let values = self.values_around(&steps[position], outer).await?;
            let item = repeat
                .items(&values)
                .ok()
                .and_then(|items| items.get(done))
                .cloned()
                .unwrap_or(Json::Null);
            let (stdout, slot) = (item.to_line(), self.frame().item_slot(done, repeat.steps.len()));
            self.store(slot, &repeat.item_var, item.into_result(stdout));
            let frame = self.frame_mut();
            frame.marks.clear();
            if let Within::Loop(looping) = &mut frame.within {
                (looping.begun, looping.has_paused) = (done + 1, false);
            }
        }
        Ok(())
    }

    /// For each item: it, its index, and the value of each step that gave one.
    async fn gather(&mut self, repeat: &Loop, count: usize) -> TxResult<Json> {
        let (frame, steps) = (self.frame().clone(), &repeat.steps);
        let slots = frame.first_slot..frame.item_slot(count, steps.len());
        let mut stored = self.tx.step_results(&self.flow.flow_id, slots).await?;
        let mut value = |slot| {
            let results = stored.remove(&slot).map(|result| Results::new("", result));
            results.and_then(|it| it.value().cloned()).unwrap_or(Json::Missing)
        };
        let item = |index: usize| {
            let slot = frame.item_slot(index, steps.len());
            let own =
                [(repeat.item_var.as_str(), value(slot)), (&repeat.index_var, Json::of(&index))];
            Json::object(own.into_iter().chain(
                steps.iter().zip(slot + 1..).map(|(step, slot)| (step.id.as_str(), value(slot))),
            ))
        };
        Ok(Json::Array((0..count).map(item).collect()))
    }

    /// What `id` names within the current item, if the innermost frame is a loop that knows it.
    pub(super) async fn result_in_item(&mut self, id: &str) -> TxResult<Option<Arc<Results>>> {
        let (frame, steps) = (self.frame(), &self.level().steps);
        let Within::Loop(looping) = &frame.within else { return Ok(None) };
        let slot =
            match self.step_at(self.depth() - 1).variables().iter().position(|name| *name == id) {
                Some(0) => Some(frame.item_slot(looping.done, steps.len())),
                Some(_) => {
                    let index = Json::of(&looping.done).into_result(looping.done.to_string());
                    return Ok(Some(Results::new(id, index).into()));
                }
                None => steps[..frame.marks.len()]
                    .iter()
                    .position(|it| it.id == id)
                    .map(|at| frame.slot(at, steps.len())),
            };
        let Some(slot) = slot else { return Ok(None) };
        self.result(slot, id).await
    }
}
