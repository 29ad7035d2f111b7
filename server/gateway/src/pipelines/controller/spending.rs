//! Counting what a run spends on models against its `cost_limit`.

use headway_model::text::shorten;
use headway_pipeline_language::cost::{self, Charge, OnExcess};
use headway_store::Within;

use super::Controller;

const MAX_WARNINGS: usize = 16;
const MAX_NAME_BYTES: usize = 100;

impl Controller<'_> {
    pub(super) fn has_cost_limit(&self) -> bool {
        self.levels.iter().any(|level| level.workflow.cost_limit.is_some())
    }

    /// A charge counts for every workflow that it was made within.
    pub(super) fn charge(&mut self, charges: &[Charge]) {
        let was_over = self.excess(OnExcess::Warn).is_some();
        for Charge { model, usage } in charges {
            let price = self.gateway.config.price_of(model).or_else(|| cost::known_price(model));
            let Some(price) = price else {
                let model = shorten(model, MAX_NAME_BYTES);
                self.warn(format!(
                    "The model {model:?} has no price, so cost_limit does not count it."
                ));
                continue;
            };
            for frame in &mut self.checkpoint.progress.frames {
                if let Within::Workflow(call) = &mut frame.within {
                    call.spent = (call.spent + price.of(*usage)).min(f64::MAX);
                }
            }
        }
        self.excess(OnExcess::Warn).filter(|_| !was_over).into_iter().for_each(|it| self.warn(it));
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.excess(OnExcess::Stop).is_some()
    }

    pub(super) fn stop_spending(&mut self) {
        self.fail_run(&self.excess(OnExcess::Stop).unwrap_or_default());
    }

    fn excess(&self, action: OnExcess) -> Option<String> {
        self.frames().iter().zip(&self.levels).find_map(|(frame, level)| {
            let limit = level
                .workflow
                .cost_limit
                .as_ref()
                .filter(|it| it.action.unwrap_or(OnExcess::Warn) == action)?;
            if let Within::Workflow(call) = &frame.within { limit.excess(call.spent) } else { None }
        })
    }

    fn warn(&mut self, warning: String) {
        let warnings = &mut self.checkpoint.progress.warnings;
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}
