//! How a card reads in a chat, before any channel's markup.

use headway_model::card::{Card, Step, StepStatus};
use headway_model::session::ProgressState;
use headway_model::text::{one_line, strip_invisible};

use crate::config::LineLimits;

const NO_WORDS: &str = "Progress updated";
const BLOCK_CHARS: std::ops::RangeInclusive<usize> = 200..=800;

/// Plain text, all of it. A channel escapes it.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum Line {
    Heading(String),
    Text(String),
    Step(Mark, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum Mark {
    Done,
    Open,
    Active,
    /// The current step of work that is not running.
    Halted(ProgressState),
}

pub fn card(
    card: &Card,
    state: ProgressState,
    limits: LineLimits,
    headline_chars: usize,
) -> Vec<Line> {
    let Some(count) = card.count() else {
        let words = headway_markdown::to_prose(card.markdown.as_deref().unwrap_or_default());
        return vec![Line::Text(if words.is_empty() {
            NO_WORDS.to_owned()
        } else {
            cut(&words, headline_chars)
        })];
    };
    let budget = limits.max_lines.get();
    let shown = visible_steps(&card.steps, if count.total > budget { budget - 1 } else { budget });
    let line = |Step { step, status }: &Step| {
        let mark = match status {
            StepStatus::Completed => Mark::Done,
            StepStatus::Pending => Mark::Open,
            StepStatus::InProgress if state == ProgressState::Working => Mark::Active,
            StepStatus::InProgress => Mark::Halted(state),
        };
        Line::Step(mark, cut(&one_line(step), limits.max_line_chars.get()))
    };
    let overflow = (shown.len() < count.total).then(|| {
        Line::Text(format!("{count} done · {} more not shown", count.total - shown.len()))
    });
    [Line::Heading(format!("{count} complete"))]
        .into_iter()
        .chain(shown.into_iter().map(line))
        .chain(overflow)
        .collect()
}

/// The active step, the open ones after it, those before it, then the latest completed; in plan order.
fn visible_steps(steps: &[Step], room: usize) -> Vec<&Step> {
    let active = steps.iter().position(|step| step.status == StepStatus::InProgress).unwrap_or(0);
    let mut places: Vec<usize> = (0..steps.len()).collect();
    places.sort_by_key(|&place| match steps[place].status {
        StepStatus::Completed => (2, steps.len() - place),
        _ => (usize::from(place < active), place.abs_diff(active)),
    });
    places.truncate(room);
    places.sort_unstable();
    places.into_iter().map(|place| &steps[place]).collect()
}

/// At most `limit` characters, cut at a word if that keeps most of them.
pub fn cut(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    let start: String = text.chars().take(limit.saturating_sub(1)).collect();
    format!(
        "{}…",
        start
            .rsplit_once(' ')
            .map(|(words, _)| words)
            .filter(|words| 2 * words.len() >= start.len())
            .unwrap_or(&start)
    )
}

/// Shortens the longest lines until the whole fits, and drops the last ones if even that is not enough.
pub fn shrunk(mut lines: Vec<Line>, fits: impl Fn(&[Line]) -> bool) -> Vec<Line> {
    let mut limit = lines.iter_mut().map(|line| line.text().chars().count()).max().unwrap_or(0);
    while !fits(&lines) {
        limit = limit * 9 / 10;
        match limit {
            ..12 => drop(lines.pop()),
            _ => lines.iter_mut().map(Line::text).for_each(|text| *text = cut(text, limit)),
        }
    }
    lines
}

/// The longest start of `text` that fits in one message, ending at a line or a word if it can, and the rest.
pub fn first_message(text: &str, fits: impl Fn(&[Line]) -> bool) -> (Vec<Line>, &str) {
    let message =
        |end: usize| vec![Line::Text(strip_invisible(&text[..end]).trim_end().to_owned())];
    let ends: Vec<usize> = text.char_indices().map(|(at, c)| at + c.len_utf8()).collect();
    let most =
        ends[..ends.partition_point(|end| fits(&message(*end)))].last().copied().unwrap_or(0);
    let end = if most == text.len() { most } else { break_before(&text[..most], most / 2) };
    (message(end), text[end..].trim_start())
}

/// As much of a growing answer as makes whole blocks.
pub fn whole_blocks(text: &str) -> &str {
    let mut end = 0;
    loop {
        let offset = |chars: usize| text[end..].char_indices().nth(chars).map(|(at, _)| at);
        let Some(least) = offset(*BLOCK_CHARS.start()) else { return &text[..end] };
        let most = offset(*BLOCK_CHARS.end());
        let window = &text[end..most.map_or(text.len(), |most| end + most)];
        let sentence_end = ["\n", ". ", "。"]
            .iter()
            .filter_map(|mark| Some(least + window[least..].find(mark)? + mark.len()))
            .min();
        match sentence_end.or(most.map(|_| break_before(window, least))) {
            Some(length) => end += length,
            None => return &text[..end],
        }
    }
}

fn break_before(text: &str, least: usize) -> usize {
    ['\n', ' ']
        .into_iter()
        .find_map(|mark| text.rfind(mark).filter(|at| *at > least))
        .unwrap_or(text.len())
}

impl Line {
    fn text(&mut self) -> &mut String {
        let (Self::Heading(text) | Self::Text(text) | Self::Step(_, text)) = self;
        text
    }

    /// For a channel with no checklist of its own.
    pub fn plain(&self) -> String {
        match self {
            Self::Heading(text) | Self::Text(text) => text.clone(),
            Self::Step(Mark::Done, text) => format!("✅ {text}"),
            Self::Step(Mark::Open, text) => format!("▢ {text}"),
            Self::Step(Mark::Active, text) => format!("▸ {text}"),
            Self::Step(mark, text) => format!("▸ {text}{}", mark.remark()),
        }
    }
}

impl Mark {
    pub fn remark(self) -> String {
        match self {
            Self::Done | Self::Open => String::new(),
            Self::Active => " (in progress)".to_owned(),
            Self::Halted(state) => format!(" ({})", state.label().to_lowercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn shown(content: Value, state: ProgressState) -> Vec<String> {
        let mut fields = json!({ "sessionKey": "k", "revision": 1, "updatedAt": 1 });
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.extend(content.as_object().cloned().unwrap_or_default()));
        card(
            &serde_json::from_value(fields).expect("it is a card"),
            state,
            LineLimits::default(),
            20,
        )
        .iter()
        .map(Line::plain)
        .collect()
    }

    fn plan(completed: usize, total: usize) -> Value {
        let status = |n: usize| {
            ["completed", "in_progress", "pending"][(n.cmp(&completed) as i8 + 1) as usize]
        };
        json!({ "steps": (0..total).map(|n| json!({ "step": n.to_string(), "status": status(n) })).collect::<Value>() })
    }

    #[test]
    fn a_card_reads_within_its_lines() {
        for (content, expected) in [
            (
                json!({ "markdown": "**Waiting** for [review](https://example.org)" }),
                "Waiting for review",
            ),
            (
                json!({ "markdown": "<progress aria-label=\"Files\" value=\"1\" max=\"2\"></progress>" }),
                "Progress updated",
            ),
            (json!({ "markdown": "one two three four five six" }), "one two three four…"),
            (plan(1, 3), "1/3 complete|✅ 0|▸ 1|▢ 2"),
            (plan(2, 12), "2/12 complete|▸ 2|▢ 3|▢ 4|▢ 5|▢ 6|▢ 7|▢ 8|2/12 done · 5 more not shown"),
            (
                plan(9, 12),
                "9/12 complete|✅ 5|✅ 6|✅ 7|✅ 8|▸ 9|▢ 10|▢ 11|9/12 done · 5 more not shown",
            ),
        ] {
            assert_eq!(shown(content, ProgressState::Working).join("|"), expected);
        }
        assert_eq!(shown(plan(0, 1), ProgressState::Paused)[1], "▸ 0 (paused)");
    }

    #[test]
    fn an_answer_grows_by_whole_blocks() {
        let sentence = format!("{}. ", "a".repeat(250));
        assert_eq!(whole_blocks("Short. Text"), "");
        assert_eq!(whole_blocks(&format!("{sentence}More")), sentence);
        assert_eq!(whole_blocks(&"长".repeat(900)).chars().count(), 800);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(8),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_long_text_is_split_and_loses_no_word(text in "[a长 \n]{0,300}") {
            let (mut rest, mut sent) = (text.trim(), String::new());
            while !rest.is_empty() {
                let (message, after) = first_message(rest, |lines| lines[0].plain().len() <= 40);
                prop_assert!((1..=40).contains(&message[0].plain().len()));
                sent += &message[0].plain();
                rest = after;
            }
            prop_assert_eq!(sent.split_whitespace().collect::<String>(), text.split_whitespace().collect::<String>());
        }
    }
}
