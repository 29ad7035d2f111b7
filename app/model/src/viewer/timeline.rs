//! A card's history told as what happened, instead of as copies of the card.

use std::collections::HashMap;

use crate::Millis;
use crate::card::{Card, Revision, StepStatus};
use crate::time::duration_words;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub revision: i64,
    pub at: Millis,
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// The first revision of a card, or the oldest one that is still kept.
    Opened {
        steps: usize,
        is_new: bool,
    },
    Cleared,
    Step(StepChange, String),
    /// The note changed; this is its leading bar's caption if it has one.
    Note(Option<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepChange {
    Added,
    Dropped,
    Started,
    /// No longer in progress, and not completed.
    SetAside,
    /// `took` is all its time in progress, and known only if it was seen to start.
    Completed {
        took: Option<Millis>,
    },
    Reopened,
}

/// A change in words: "Completed", "Run the tests", "took 3 min".
pub struct Wording {
    pub verb: &'static str,
    pub subject: Option<String>,
    pub took: Option<String>,
}

impl Change {
    pub fn wording(self) -> Wording {
        let took = match self {
            Self::Step(StepChange::Completed { took }, _) => {
                took.map(|took| format!("took {}", duration_words(took)))
            }
            _ => None,
        };
        let (verb, subject) = match self {
            Self::Opened { steps, is_new } => {
                let size = (steps > 0)
                    .then(|| format!("{steps} step{}", if steps == 1 { "" } else { "s" }));
                (if is_new { "New card" } else { "Oldest shown" }, size)
            }
            Self::Cleared => ("Cleared", None),
            Self::Note(None) => ("Note changed", None),
            Self::Note(caption) => ("Counted", caption),
            Self::Step(StepChange::Added, step) => ("Added", Some(step)),
            Self::Step(StepChange::Dropped, step) => ("Dropped", Some(step)),
            Self::Step(StepChange::Started, step) => ("Started", Some(step)),
            Self::Step(StepChange::SetAside, step) => ("Set aside", Some(step)),
            Self::Step(StepChange::Completed { .. }, step) => ("Completed", Some(step)),
            Self::Step(StepChange::Reopened, step) => ("Reopened", Some(step)),
        };
        Wording { verb, subject, took }
    }
}

/// One entry per revision that changed something, newest first like `revisions`.
pub fn timeline(revisions: &[Revision]) -> Vec<Entry> {
    let mut started = HashMap::new();
    let mut previous: Option<&Card> = None;
    let mut entries = Vec::new();
    for revision in revisions.iter().rev() {
        let changes = match revision.card() {
            Some(card) => changes(
                previous.filter(|before| before.lifetime() == card.lifetime()),
                card,
                &mut started,
            ),
            None => previous.map(|_| Change::Cleared).into_iter().collect(),
        };
        if !changes.is_empty() {
            entries.push(Entry { revision: revision.number(), at: revision.time(), changes });
        }
        previous = revision.card();
    }
    entries.reverse();
    entries
}

/// The newest revisions followed by those `held` that are older. `None` if the two do not meet,
/// because revisions were missed or the session was made anew.
pub fn merge(mut newest: Vec<Revision>, held: &[Revision]) -> Option<Vec<Revision>> {
    let overlap = held.iter().position(|revision| Some(revision) == newest.last())?;
    newest.extend_from_slice(&held[overlap + 1..]);
    Some(newest)
}

/// The leading bar's fill over the newest card's life, oldest first.
pub fn bar_series(revisions: &[Revision]) -> Vec<(Millis, f64)> {
    let cards = revisions.iter().map_while(Revision::card);
    let mut points: Vec<_> =
        cards.filter_map(|card| Some((card.updated_at, card.leading_bar()?.fraction()?))).collect();
    points.reverse();
    points
}

/// A step's text, and which occurrence of that text it is.
type StepId<'a> = (&'a str, usize);

/// The time that a step has been in progress.
#[derive(Default)]
struct Spent {
    earlier: Millis,
    since: Option<Millis>,
}

impl Spent {
    fn pause(&mut self, now: Millis) -> Millis {
        self.earlier += self.since.take().map_or(0, |since| now - since);
        self.earlier
    }
}

fn identified(card: &Card) -> Vec<(StepId<'_>, StepStatus)> {
    let occurrence = |index: usize| {
        card.steps[..index].iter().filter(|other| other.step == card.steps[index].step).count()
    };
    card.steps
        .iter()
        .enumerate()
        .map(|(index, step)| ((step.step.as_str(), occurrence(index)), step.status))
        .collect()
}

fn changes<'a>(
    before: Option<&'a Card>,
    card: &'a Card,
    started: &mut HashMap<StepId<'a>, Spent>,
) -> Vec<Change> {
    use StepStatus::{Completed, InProgress, Pending};
    let is_new = card.revision == card.first_revision;
    let (old_steps, steps) = (before.map(identified).unwrap_or_default(), identified(card));
    let mut changes = Vec::new();
    if before.is_none() {
        started.clear();
        changes.push(Change::Opened { steps: steps.len(), is_new });
    }
    let mut note = |change, (text, _): StepId| changes.push(Change::Step(change, text.to_owned()));
    for (id, _) in old_steps.iter().filter(|(id, _)| !steps.iter().any(|(kept, _)| kept == id)) {
        // A note takes the place of the checklist while the agent is blocked, and the step comes back.
        _ = started.get_mut(id).map(|spent| spent.pause(card.updated_at));
        note(StepChange::Dropped, *id);
    }
    // What happened before the oldest kept revision is unknown, so none of it is dated.
    for &(id, status) in steps.iter().filter(|_| before.is_some() || is_new) {
        let was = old_steps.iter().find(|(old, _)| *old == id).map(|(_, status)| *status);
        match (was, status) {
            (None, _) if before.is_some() => note(StepChange::Added, id),
            (Some(Completed), Pending | InProgress) => note(StepChange::Reopened, id),
            (Some(InProgress), Pending) => note(StepChange::SetAside, id),
            _ => {}
        }
        match status {
            _ if was == Some(status) => {}
            InProgress => {
                started.entry(id).or_default().since = Some(card.updated_at);
                note(StepChange::Started, id);
            }
            Completed => note(
                StepChange::Completed {
                    took: started.remove(&id).map(|mut it| it.pause(card.updated_at)),
                },
                id,
            ),
            Pending => _ = started.get_mut(&id).map(|spent| spent.pause(card.updated_at)),
        }
    }
    if before.and_then(|before| before.markdown.as_ref()) != card.markdown.as_ref() {
        changes.push(Change::Note(card.leading_bar().map(|bar| bar.caption())));
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::StepChange::*;
    use super::*;
    use crate::card::Step;

    /// Plans are words: `a` pending, `>a` in progress, `+a` completed. Revision N is at N seconds.
    fn history(first_kept: i64, plans: &[&str]) -> Vec<Revision> {
        let step = |word: &str| Step {
            step: word.trim_start_matches(['>', '+']).into(),
            status: match &word[..1] {
                ">" => StepStatus::InProgress,
                "+" => StepStatus::Completed,
                _ => StepStatus::Pending,
            },
        };
        let revision = |(revision, plan): (i64, &&str)| {
            Revision::Written(Card {
                session_key: String::new(),
                revision,
                updated_at: revision * 1000,
                markdown: None,
                steps: plan.split(' ').map(step).collect(),
                first_revision: 1,
                created_at: 1000,
                run_id: None,
            })
        };
        let mut revisions: Vec<_> = (first_kept..).zip(plans).map(revision).collect();
        revisions.reverse();
        revisions
    }

    #[test]
    fn the_last_revision_is_told_as_its_changes() {
        type Told<'a> = &'a [(StepChange, &'a str)];
        let cases: &[(i64, &[&str], Told)] = &[
            (
                1,
                &[">a b", ">a b", "+a >b"],
                &[(Completed { took: Some(2000) }, "a"), (Started, "b")],
            ),
            (1, &["a", "+a"], &[(Completed { took: None }, "a")]),
            (1, &[">a", "a", "blocked", ">a", "+a"], &[(Completed { took: Some(2000) }, "a")]),
            (7, &[">a", "+a"], &[(Completed { took: None }, "a")]),
            (1, &["a b", "a c"], &[(Dropped, "b"), (Added, "c")]),
            (1, &["+a", ">a"], &[(Reopened, "a"), (Started, "a")]),
            (1, &[">a", "a"], &[(SetAside, "a")]),
            (1, &["+a a", "+a >a"], &[(Started, "a")]),
        ];
        for (first_kept, plans, expected) in cases {
            let expected: Vec<_> = expected
                .iter()
                .map(|(change, text)| Change::Step(*change, text.to_string()))
                .collect();
            assert_eq!(timeline(&history(*first_kept, plans))[0].changes, expected, "{plans:?}");
        }
    }

    #[test]
    fn new_revisions_join_the_held_ones_only_where_they_meet() {
        let held = history(1, &["a", "b", "c"]);
        assert_eq!(merge(history(3, &["c", "d"]), &held), Some(history(1, &["a", "b", "c", "d"])));
        assert_eq!(merge(history(4, &["d"]), &held), None);
        assert_eq!(merge(history(1, &["another"]), &held), None);
    }

    #[test]
    fn a_write_that_changes_nothing_is_no_entry() {
        assert_eq!(timeline(&history(1, &["a", "a"])).len(), 1);
    }
}
