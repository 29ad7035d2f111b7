//! When a schedule is next due.

use croner::parser::{CronParser, FixedTimeRule, Year};
use headway_model::schedule::{Job, Schedule};
use headway_model::wire::Error;
use headway_model::{DAY, HOUR, MINUTE, Millis, SECOND};
use jiff::Timestamp;
use jiff::tz::TimeZone;

const MAX_EXPRESSION_BYTES: usize = 512;

/// The first slot after `after`. Intervals count from `anchor`; a one-shot's time is returned even if it has passed.
pub fn next(schedule: &Schedule, anchor: Millis, after: Millis) -> Result<Millis, Error> {
    match schedule {
        Schedule::Every { every_ms } => {
            let every =
                Error::check_range("the interval, everyMs,", *every_ms, SECOND..=3650 * DAY)?;
            Ok(anchor + ((after - anchor).div_euclid(every) + 1) * every)
        }
        Schedule::At { at } => {
            at.parse::<Timestamp>().map(|at| at.as_millisecond()).map_err(|_| {
                Error::invalid(format!("at must be an RFC 3339 time with an offset, not {at:?}"))
            })
        }
        Schedule::Cron { expr, tz } => {
            let zone = tz.as_ref().map_or(Ok(TimeZone::system()), |name| {
                TimeZone::get(name).map_err(|_| {
                    Error::invalid(format!("{name:?} is no IANA time zone, such as Europe/Berlin"))
                })
            })?;
            headway_model::text::check_length("the cron expression", expr, MAX_EXPRESSION_BYTES)?;
            // Only `*` as the hour keeps its rhythm through a change of the clock.
            let is_hourly = expr.split_whitespace().nth_back(3).is_some_and(|hour| hour == "*")
                || expr.trim() == "@hourly";
            let parser =
                CronParser::builder().year(Year::Disallowed).sloppy_ranges(true).fixed_time_rule(
                    if is_hourly { FixedTimeRule::SingleValue } else { FixedTimeRule::All },
                );
            let cron = parser.build().parse(expr).map_err(|fault| {
                Error::invalid(format!("{expr:?} is no cron expression: {fault}"))
            })?;
            let start = Timestamp::from_second(after.div_euclid(SECOND))
                .unwrap_or_default()
                .to_zoned_datetime(zone);
            let slot = cron.find_next_occurrence(&start, false).map_err(|_| {
                Error::invalid(format!("the cron expression {expr:?} matches no date"))
            })?;
            Ok(slot.timestamp().as_millisecond())
        }
    }
}

/// The job's slot, if it waits for a later one only because the clock has gone back since.
pub fn pulled_back(job: &Job, now: Millis) -> Option<Millis> {
    let stored = job.state.next_run_at_ms.filter(|stored| *stored > now && !job.is_one_shot())?;
    let after = |time| next(&job.schedule, job.created_at_ms, time).ok();
    let slot = after(now)?;
    let period = after(slot)? - slot;
    // A slot that has run is not repeated after a small step, nor a time of day within three hours.
    let is_fixed = matches!(job.schedule, Schedule::Cron { .. }) && period > HOUR;
    let small_step = if is_fixed { 3 * HOUR } else { MINUTE.min(2 * period) };
    let has_run = job.state.last_run_at_ms.is_some_and(|at| (slot..now + small_step).contains(&at));
    Some(slot.max(now + job.backoff())).filter(|slot| *slot < stored && !has_run)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slots that follow `start`, as day and time in UTC.
    fn slots(expr: &str, start: &str, count: usize) -> Result<String, Error> {
        let schedule =
            Schedule::Cron { expr: expr.to_owned(), tz: Some("America/New_York".to_owned()) };
        let mut now = start.parse::<Timestamp>().expect("it is a time").as_millisecond();
        let mut step = |_| {
            now = next(&schedule, 0, now)?;
            Ok(Timestamp::from_millisecond(now)
                .expect("it is in range")
                .strftime("%d %H:%M")
                .to_string())
        };
        Ok((0..count).map(&mut step).collect::<Result<Vec<_>, Error>>()?.join(", "))
    }

    #[test]
    fn slots_follow_the_zone_and_its_changes() {
        for (expr, start, expected) in [
            ("30 2 * * *", "2027-03-13T08:00:00Z", "14 07:00, 15 06:30"),
            ("0,30 2 * * *", "2027-03-13T08:00:00Z", "14 07:00, 15 06:00"),
            ("30 * * * *", "2027-03-14T06:00:00Z", "14 06:30, 14 07:30"),
            ("30 1 * * *", "2027-11-07T00:00:00Z", "07 05:30, 08 06:30"),
            ("30 1 * * *", "2027-11-07T06:10:00Z", "08 06:30"),
            ("*/30 * * * *", "2027-11-07T05:00:00Z", "07 05:30, 07 06:00, 07 06:30, 07 07:00"),
            ("0 7 * * mon-FRI", "2027-01-01T13:00:00Z", "04 12:00, 05 12:00"),
            ("0 0 7 5 jan 7", "2027-01-01T00:00:00Z", "03 12:00, 05 12:00, 10 12:00"),
        ] {
            assert_eq!(
                slots(expr, start, expected.split(',').count()).as_deref(),
                Ok(expected),
                "{expr}"
            );
        }
    }

    #[test]
    fn an_expression_that_can_never_run_is_refused() {
        for expr in ["", "* * * *", "61 * * * *", "0 0 30 2 *", "0 0 0 * * * 2030"] {
            assert!(slots(expr, "2027-01-01T00:00:00Z", 1).is_err(), "{expr}");
        }
    }
}
