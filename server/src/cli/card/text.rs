//! A card and its history as terminal text.

use console::style;
use headway_model::Millis;
use headway_model::address::Address;
use headway_model::card::{Bar, Card, EARLIER_JOB, Revision, Step, StepStatus};
use headway_model::session::{ProgressState, SessionRow};
use headway_model::text::{one_line, strip_invisible};
use headway_model::viewer::timeline::{Entry, Wording, timeline};

use crate::cli::output;

pub fn card(
    address: &Address,
    card: Option<&Card>,
    row: Option<&SessionRow>,
    now: Millis,
) -> String {
    let name = one_line(row.map_or(address.name(), |row| &row.display_name));
    let mut heading = vec![style(name).bold().to_string()];
    heading.extend(row.map(|row| output::state_word(row.progress_state)));
    heading.extend(card.and_then(Card::count).map(|count| count.to_string()));
    heading.extend(row.and_then(SessionRow::reason).map(one_line));
    let mut lines = vec![heading.join(" · ")];
    let Some(card) = card else { return format!("{}\nNo progress card.", lines[0]) };
    let is_earlier = row.and_then(|row| row.card.as_ref()).is_some_and(|card| card.is_earlier);
    lines.extend(is_earlier.then(|| style(EARLIER_JOB).dim().to_string()));

    let note = card.markdown.as_deref().unwrap_or_default();
    let (bar, note) = Bar::leading(note).map_or((None, note), |(bar, rest)| (Some(bar), rest));
    lines.extend(bar.as_ref().map(output::bar));
    lines.extend(note.trim().lines().map(|line| strip_invisible(line).replace('\r', " ")));
    lines.extend(card.steps.iter().map(|step| step_line(step, ProgressState::of_shown(card, row))));
    lines.push(
        style(format!(
            "Revision {}, updated {}",
            card.revision,
            output::local_time(card.updated_at)
        ))
        .dim()
        .to_string(),
    );
    lines.extend(row.and_then(|row| row.quiet_warning(now)));
    lines.join("\n")
}

pub fn history(revisions: &[Revision]) -> String {
    if revisions.is_empty() {
        return "No revisions.".to_owned();
    }
    let rows = |Entry { revision, at, changes }| {
        let count = revisions
            .iter()
            .find(|kept| kept.number() == revision)
            .and_then(|kept| kept.card()?.count());
        let mut when = Some([
            format!("{revision}"),
            output::local_time(at),
            count.map(|count| count.to_string()).unwrap_or_default(),
        ]);
        changes.into_iter().map(move |change| {
            let (Wording { verb, subject, took }, [revision, time, count]) =
                (change.wording(), when.take().unwrap_or_default());
            let took = took.map(|took| format!(" ({took})")).unwrap_or_default();
            [revision, time, count, verb.to_owned(), one_line(&subject.unwrap_or_default()) + &took]
        })
    };
    output::table(
        ["Rev", "Time", "Steps", "Change", ""],
        timeline(revisions).into_iter().flat_map(rows).collect(),
    )
}

fn step_line(Step { step, status }: &Step, state: ProgressState) -> String {
    let step = one_line(step);
    match (status, state) {
        (StepStatus::Completed, _) => format!("{} {step}", style("✓").green()),
        (StepStatus::InProgress, ProgressState::Working) => {
            format!("{} {}", style("▸").blue(), style(step).bold())
        }
        (StepStatus::InProgress, state) => format!("▹ {step} ({})", output::state_word(state)),
        (StepStatus::Pending, _) => format!("{} {step}", style("○").dim()),
    }
}
