//! The progress that well-known tools print. A bar's label never quotes the output, since every
//! reader of the card sees it.

use std::str::FromStr;
use std::sync::LazyLock;

use headway_model::card::{Amount, Bar};
use regex::{Captures, Regex};

use super::lines::Piece;

/// No tool draws a longer line.
const MAX_LINE_BYTES: usize = 2000;

/// Each has the groups `done` and `total`, or `percent`; and `phase` if that is a word of the tool's.
static PLAIN_FORMS: LazyLock<[Regex; 9]> = LazyLock::new(|| {
    [
        // tqdm
        r"\d%\|[^|]*\| *(?<done>[\d.]+[kMGT]?)/(?<total>[\d.]+[kMGT]?)( \[|\s*$)",
        // git
        r"^(remote: )?(?<phase>(Counting|Compressing|Receiving|Writing|Unpacking) objects|Resolving deltas|(Updating|Checking out) files|Filtering content): +\d+% \((?<done>\d+)/(?<total>\d+)\)",
        // cargo
        r"^ *(?<phase>Building) \[[=> ]*\] +(?<done>\d+)/(?<total>\d+)",
        // CMake
        r"^\[ *(?<percent>\d+)%\] [A-Z]",
        // pytest, and with xdist
        r"((^|\.py )[.FEsxXR]+| (PASSED|FAILED|SKIPPED|XFAIL|XPASS|ERROR).*) +\[ *((?<percent>\d+)%|(?<done>\d+)/(?<total>\d+))\]\s*$",
        r"^\[gw\d+\] \[ *(?<percent>\d+)%\] ",
        // wget's bar, and its dots
        r" *(?<percent>\d+)%\[[+=> ]+\] ",
        r"^ *\d+K [., ]{8,}(?<percent>\d+)% ",
        // curl -#
        r"^#[# ]{19,}(?<percent>\d+\.\d)%\s*$",
    ]
    .map(regex)
});
static NINJA: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^\[(?<done>\d+)/(?<total>\d+)\] (?<verb>(Building|Linking|Compiling|Generating|CC|CXX) )?",
    )
});
static CURL: LazyLock<Regex> = LazyLock::new(|| {
    let (size, time) = (r"[\d.]+[kMGTP]?", r"[-\d]+:[-\d]{2}");
    regex(&format!(
        r"^ *\d+ +(?<total>{size}) +(?<down>\d+) +(?<got>{size}) +(?<up>\d+) +(?<sent>{size}) +{size} +{size} +({time}|{size}\s*$)"
    ))
});
static RSYNC: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^ *[\d,.]+[KMGT]? +(?<percent>\d+)% +[\d,.]+[kKMG]?B/s +\d+:\d\d:\d\d( \(xfe?r#\d+, (to|ir)-ch(ec)?k=(?<left>\d+)/(?<files>\d+)\))?",
    )
});

/// The user's own form of progress.
#[derive(Clone)]
pub struct Pattern(Regex);

#[derive(Default)]
pub struct Progress {
    pub bar: Option<Bar>,
    own_pattern: Option<Pattern>,
    has_counts: bool,
    has_curl_heading: bool,
    is_ninja: bool,
    /// rsync's percentage is that of one file among several.
    counts_files: bool,
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let regex = Regex::new(text).map_err(|error| error.to_string())?;
        let has = |name| regex.capture_names().any(|group| group == Some(name));
        match has("percent") || (has("done") && has("total")) {
            true => Ok(Self(regex)),
            false => Err(r"it needs the groups done and total, as in (?<done>\d+)/(?<total>\d+), or the group percent".to_owned()),
        }
    }
}

impl Progress {
    /// With a pattern of the user's, nothing else is read.
    pub fn new(own_pattern: Option<Pattern>) -> Self {
        Self { own_pattern, ..Self::default() }
    }

    pub fn hear(&mut self, piece: Piece) {
        let bar = match (piece, &self.own_pattern) {
            (Piece::Text(line), _) if line.len() > MAX_LINE_BYTES => None,
            (Piece::Text(line), Some(Pattern(own))) => {
                own.captures(line).and_then(|it| bar(&it, None))
            }
            (Piece::Text(line), None) => self.read(line).inspect(|_| self.has_counts = true),
            (Piece::Percent(amount), None) if !self.has_counts => percent(amount),
            (Piece::Percent(_), _) => None,
        };
        self.bar = bar.or(self.bar.take());
    }

    /// Whether a line is a bar and no more.
    pub fn is_bar(line: &str) -> bool {
        Self { has_curl_heading: true, ..Self::default() }.read(line).is_some()
    }

    fn read(&mut self, line: &str) -> Option<Bar> {
        self.has_curl_heading |= line.contains("% Total    % Received");
        // Nearly all output ends here.
        if !line.contains(['%', '[']) && !line.starts_with([' ', '1']) {
            return None;
        }
        if let Some(found) = PLAIN_FORMS.iter().find_map(|form| form.captures(line)) {
            return bar(&found, found.name("phase").map(|phase| phase.as_str()));
        }
        if let Some(found) = NINJA.captures(line) {
            // A log's date looks the same, but does not count from the start.
            self.is_ninja |= found.name("verb").is_some() || matches!(&found["done"], "0" | "1");
            return bar(&found, None).filter(|_| self.is_ninja);
        }
        if let Some(found) = RSYNC.captures(line) {
            return self.rsync(&found);
        }
        curl(&CURL.captures(line).filter(|_| self.has_curl_heading || line.contains(':'))?)
    }

    fn rsync(&mut self, found: &Captures) -> Option<Bar> {
        let count = |name| found.name(name)?.as_str().parse::<u64>().ok();
        let files = count("left").zip(count("files"));
        self.counts_files |= &found["percent"] == "100" && files.is_some_and(|(left, _)| left > 0);
        if !self.counts_files {
            return bar(found, None);
        }
        let (left, total) = files?;
        let done = total.checked_sub(left)?;
        Some(Bar::counting(format!("{done}/{total} files"), done, total))
    }
}

fn curl(found: &Captures) -> Option<Bar> {
    let size = |name| number(&found[name], 1024.0);
    let (done, total) = (size("got")? + size("sent")?, size("total")?);
    // With no size known, it gives what it has so far as the total.
    let is_size_known = &found["down"] != "0" || &found["up"] != "0" || done < total;
    let moved = if size("sent")? > size("got")? { &found["sent"] } else { &found["got"] };
    amount(format!("{moved}/{}", &found["total"]), done.min(total), total).filter(|_| is_size_known)
}

fn bar(found: &Captures, phase: Option<&str>) -> Option<Bar> {
    let Some((done, total)) = found.name("done").zip(found.name("total")) else {
        return percent(number(found.name("percent")?.as_str(), 1000.0)?);
    };
    let (done, total) = (done.as_str().trim(), total.as_str().trim());
    let phase = phase.map(|phase| format!("{phase} ")).unwrap_or_default();
    amount(format!("{phase}{done}/{total}"), number(done, 1000.0)?, number(total, 1000.0)?)
}

fn percent(value: f64) -> Option<Bar> {
    amount(format!("{value}%"), value, 100.0)
}

fn amount(label: String, value: f64, max: f64) -> Option<Bar> {
    let is_sound =
        max > 0.0 && max.is_finite() && (0.0..=max).contains(&value) && label.len() < 100;
    is_sound.then_some(Bar { label, amount: Some(Amount { value, max }) })
}

/// "1,200", or "3.5M" where each letter is `step` times the one before.
fn number(text: &str, step: f64) -> Option<f64> {
    let power = text.chars().next_back().and_then(|unit| "kMGTP".find(unit)).map_or(0, |at| at + 1);
    let digits = text[..text.len() - power.min(1)].replace(',', "");
    let value = digits.trim().parse::<f64>().ok()?;
    Some(if power == 0 { value } else { (value * step.powi(power as i32)).round() })
}

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests compile each of our patterns")
}
