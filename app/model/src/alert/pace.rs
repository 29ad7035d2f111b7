//! Turns a burst of alerts into one summary.

use serde::{Deserialize, Serialize};

use crate::{Millis, SECOND};

/// A due alert waits this long for others of its burst.
pub const GATHER_TIME: Millis = SECOND;
const WINDOW: Millis = 10 * SECOND;
const MOST_IN_WINDOW: usize = 5;

/// One rule's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pace {
    sent_at: Vec<Millis>,
    is_holding: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    SendEach,
    Summarise,
    HoldUntil(Millis),
}

impl Pace {
    /// What to do with `count` alerts that are due.
    pub fn admit(&mut self, count: usize, now: Millis) -> Verdict {
        self.sent_at.retain(|at| (0..WINDOW).contains(&(now - at)));
        let is_burst = self.is_holding || self.sent_at.len() + count > MOST_IN_WINDOW;
        if let Some(last) = self.sent_at.last().filter(|_| is_burst) {
            self.is_holding = true;
            return Verdict::HoldUntil(last + WINDOW);
        }
        self.is_holding = false;
        // A summary fills the window, so that the rest of its burst is gathered too.
        let is_summary = is_burst && count > 1;
        self.sent_at
            .extend(std::iter::repeat_n(now, if is_summary { MOST_IN_WINDOW } else { count }));
        if is_summary { Verdict::Summarise } else { Verdict::SendEach }
    }
}
