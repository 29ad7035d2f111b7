//! Time as numbers and as words.

/// Unix time or a duration, in milliseconds.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

pub fn parse_duration(text: &str) -> Result<Millis, &'static str> {
    let text = text.trim().to_lowercase();
    [("ms", 1), ("s", SECOND), ("m", MINUTE), ("h", HOUR), ("d", DAY)]
        .into_iter()
        .find_map(|(suffix, unit)| {
            Some(Millis::from(text.strip_suffix(suffix)?.trim_end().parse::<u32>().ok()?) * unit)
        })
        .filter(|duration| *duration > 0)
        .ok_or("expected a duration like \"10m\": a positive whole number with ms, s, m, h or d")
}

/// A duration, rounded down: "40 s", "12 min", "3 h 5 min", "2 d".
pub fn duration_words(duration: Millis) -> String {
    match duration {
        ..MINUTE => format!("{} s", duration.max(0) / SECOND),
        MINUTE..HOUR => format!("{} min", duration / MINUTE),
        HOUR..DAY if duration % HOUR < MINUTE => format!("{} h", duration / HOUR),
        HOUR..DAY => format!("{} h {} min", duration / HOUR, duration % HOUR / MINUTE),
        DAY.. => format!("{} d", duration / DAY),
    }
}

/// A duration that someone has set, in the largest unit that loses nothing: "90 s", "36 h".
pub fn exact_duration(duration: Millis) -> String {
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| duration % size == 0).unwrap_or((1, "ms"));
    format!("{} {unit}", duration / size)
}

/// How long ago something was: "just now", "12 min ago", "3 h ago".
pub fn age_words(age: Millis) -> String {
    match age {
        ..MINUTE => "just now".to_owned(),
        MINUTE..HOUR => format!("{} ago", duration_words(age)),
        HOUR.. => format!("{} ago", duration_words(age - age % HOUR)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_down() {
        for (duration, words, age) in [
            (-5, "0 s", "just now"),
            (MINUTE - 1, "59 s", "just now"),
            (12 * MINUTE + 59 * SECOND, "12 min", "12 min ago"),
            (HOUR, "1 h", "1 h ago"),
            (3 * HOUR + 5 * MINUTE, "3 h 5 min", "3 h ago"),
            (2 * DAY + HOUR, "2 d", "2 d ago"),
        ] {
            assert_eq!(
                (duration_words(duration).as_str(), age_words(duration).as_str()),
                (words, age)
            );
        }
    }
}
