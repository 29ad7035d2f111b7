//! `output` has what real tools printed. The bars and causes in its `cases.json` are model-labelled.

use headway_companion::script::Reading;
use headway_model::card::Amount;
use headway_model::outside::MAX_OUTPUT_BYTES;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    file: String,
    stderr_file: Option<String>,
    bars: Vec<Expected>,
    cause: Option<String>,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(untagged)]
enum Expected {
    Counts { done: f64, total: f64 },
    Percent { percent: f64 },
}

impl From<Expected> for Amount {
    fn from(expected: Expected) -> Self {
        match expected {
            Expected::Counts { done, total } => Self { value: done, max: total },
            Expected::Percent { percent } => Self { value: percent, max: 100.0 },
        }
    }
}

fn cases() -> Vec<Case> {
    serde_json::from_slice(&crate::fixture("output/cases.json")).unwrap()
}

/// Feeds both streams in the pieces that `cut` makes, and notes the bar after each.
fn read(case: &Case, cut: impl Fn(&[u8]) -> Vec<&[u8]>) -> (Reading, Vec<Amount>) {
    let (mut reading, mut bars) = (Reading::new(None), Vec::new());
    for (stream, file) in [&case.file].into_iter().chain(&case.stderr_file).enumerate() {
        for piece in cut(&crate::fixture(&format!("output/{file}"))) {
            reading.add(stream, piece, false);
            bars.extend(reading.bar().and_then(|bar| bar.amount));
        }
    }
    bars.dedup();
    (reading, bars)
}

fn of(text: &str, pattern: Option<&str>) -> Reading {
    let mut reading = Reading::new(pattern.map(|pattern| pattern.parse().unwrap()));
    reading.add(0, text.as_bytes(), false);
    reading
}

#[test]
fn each_tools_progress_is_read_with_its_own_counts() {
    let mut wrong = Vec::new();
    for case in cases() {
        let (_, bars) =
            read(&case, |bytes| bytes.split_inclusive(|byte| b"\r\n".contains(byte)).collect());
        let expected: Vec<Amount> = case.bars.iter().map(|bar| (*bar).into()).collect();
        let mut rest = bars.iter();
        if !expected.iter().all(|bar| rest.any(|read| read == bar))
            || bars.last() != expected.last()
        {
            wrong.push(format!("{}: {bars:?}", case.file));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn each_failure_is_named_by_its_cause() {
    let mut wrong = Vec::new();
    for case in cases() {
        let found = read(&case, |bytes| vec![bytes]).0.cause().unwrap_or_default();
        if case.cause.is_some_and(|cause| !found.contains(&cause)) {
            wrong.push(format!("{}: {found}", case.file));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn where_the_bytes_are_cut_changes_nothing() {
    for case in cases() {
        let outline = |size: usize| {
            let (reading, bars) = read(&case, |bytes| bytes.chunks(size).collect());
            (reading.output(), reading.last_line().cloned(), bars.last().copied())
        };
        let whole = outline(usize::MAX);
        assert!(!format!("{}{}", whole.0.stdout, whole.0.stderr).contains(['\x1b', '\r']));
        assert_eq!(outline(7), whole, "{}", case.file);
    }
}

#[test]
fn the_terminals_sequence_and_the_users_pattern_give_a_bar() {
    for (text, pattern, label) in [
        ("\x1b]9;4;1;42\x07", None, Some("42%")),
        ("\x1b]9;4;1;42\x1b\\\x1b]9;4;0;0\x07", None, Some("42%")),
        ("\x1b]9;4;3;0\x07\x1b]9;4;1;420\x07", None, None),
        ("row 1,200 of 5,000\n", Some(r"row (?<done>\S+) of (?<total>\S+)"), Some("1,200/5,000")),
        ("at 12.5 pct\n[1/6] Building x\n", Some(r"(?<percent>[\d.]+) pct"), Some("12.5%")),
        ("row secret of 5\nrow 6 of 5\n", Some(r"row (?<done>\S+) of (?<total>\S+)"), None),
    ] {
        assert_eq!(of(text, pattern).bar().map(|bar| bar.label.as_str()), label, "{text:?}");
    }
}

#[test]
fn only_the_end_of_long_output_is_kept() {
    let lines: String = (0..100_000).map(|number| format!("{number}\n")).collect();
    for (text, end) in [(lines, "99999"), (format!("{}end", "é".repeat(1 << 20)), "éend")] {
        let kept = of(&text, None).output().stdout;
        assert!(
            kept.ends_with(end) && (MAX_OUTPUT_BYTES - 8..=MAX_OUTPUT_BYTES).contains(&kept.len())
        );
    }
}
