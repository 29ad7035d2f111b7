//! Where a session stands in a list.

use std::cmp::Reverse;

use crate::session::{ProgressState, SessionRow};
use crate::{DAY, Millis};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Group {
    NeedsYou,
    Failed,
    Working,
    Recent,
    /// No run, no failure, and no change for a day.
    Earlier,
    Archived,
}

/// Sorts rows by attention, then newest first. An active row keeps its place while its card
/// changes, so nothing jumps under the pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(pub Group, Reverse<Millis>);

impl Place {
    pub fn of(row: &SessionRow, now: Millis) -> Self {
        let group = match row.progress_state {
            ProgressState::NeedsYou => Group::NeedsYou,
            ProgressState::Working => Group::Working,
            _ if row.is_archived => Group::Archived,
            ProgressState::Failed => Group::Failed,
            _ if now - row.updated_at >= DAY => Group::Earlier,
            _ => Group::Recent,
        };
        Self(
            group,
            Reverse(row.started_at.filter(|_| row.has_active_run).unwrap_or(row.updated_at)),
        )
    }
}

impl Group {
    pub const ALL: [Self; 6] =
        [Self::NeedsYou, Self::Failed, Self::Working, Self::Recent, Self::Earlier, Self::Archived];

    /// As an address and a style sheet name it.
    pub fn name(self) -> String {
        self.label().to_ascii_lowercase().replace(' ', "-")
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::NeedsYou => "Needs you",
            Self::Failed => "Failed",
            Self::Working => "Working",
            Self::Recent => "Recent",
            Self::Earlier => "Earlier",
            Self::Archived => "Archived",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::Address;
    use crate::session::{Session, Source};

    #[test]
    fn only_a_session_that_wants_nothing_folds_away_after_a_day() {
        let row = Session::new(Address::named("main", "job"), "id".into(), Source::Cli, 0).row(0);
        for (progress_state, now, group) in [
            (ProgressState::Failed, 2 * DAY, Group::Failed),
            (ProgressState::Done, DAY, Group::Earlier),
            (ProgressState::Done, DAY - 1, Group::Recent),
            (ProgressState::Working, 2 * DAY, Group::Working),
            (ProgressState::NeedsYou, 2 * DAY, Group::NeedsYou),
        ] {
            assert_eq!(Place::of(&SessionRow { progress_state, ..row.clone() }, now).0, group);
        }
    }
}
