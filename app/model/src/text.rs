//! Cleaning of text that people will read.

use icu_properties::props::{
    CanonicalCombiningClass, EmojiModifier, ExtendedPictographic, JoiningType,
};
use icu_properties::{CodePointMapData, CodePointSetData};

use crate::wire::Error;

const ZWNJ: char = '\u{200c}';
const ZWJ: char = '\u{200d}';
const EMOJI_PRESENTATION: char = '\u{fe0f}';

/// Removes invisible, bidirectional and control characters. One joiner stays where it joins.
pub fn strip_invisible(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let keep = match c {
            ZWNJ | ZWJ => joins(&kept, c, &text[at..]),
            _ => !is_invisible(c),
        };
        if keep {
            kept.push(c);
        }
    }
    kept
}

/// Spells such characters out, for text that a person has to judge.
pub fn reveal_invisible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match is_invisible(c) || c == '\r' {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

/// Likewise for a command, where a carriage return before a line feed changes what runs.
pub fn reveal_in_command(command: &str) -> String {
    reveal_invisible(&command.replace('\r', r"\r"))
}

/// Whether it is in one of Unicode's blocks for scripts that are written from right to left.
pub fn is_right_to_left(c: char) -> bool {
    matches!(
        u32::from(c),
        0x590..=0x8ff | 0xfb1d..=0xfdff | 0xfe70..=0xfeff | 0x10800..=0x10fff | 0x1e800..=0x1efff
    )
}

/// The same JSON, with such characters as escapes, so that a terminal does not act on them.
pub fn escape_invisible(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match is_invisible(c) {
            true => {
                escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04x}")))
            }
            false => escaped.push(c),
        }
    }
    escaped
}

/// Whether the text is only whitespace, as JavaScript clients judge it.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|c| (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}')
}

/// The text cleaned and on one line, with runs of whitespace collapsed.
pub fn one_line(text: &str) -> String {
    strip_invisible(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A short single-line field such as a label: refused over `limit` bytes, absent if blank.
pub fn short_field(field: &str, text: Option<&str>, limit: usize) -> Result<Option<String>, Error> {
    let Some(text) = text else { return Ok(None) };
    check_length(field, text, limit)?;
    Ok(Some(one_line(text)).filter(|line| !line.is_empty()))
}

/// An identifier that the caller chose and will use again, so it is refused, never altered.
pub fn check_identifier(field: &str, text: &str, limit: usize) -> Result<(), Error> {
    check_filled(field, text, limit)?;
    if text.contains(|c: char| c.is_control() || is_invisible(c)) {
        return Err(Error::invalid(format!("{field} must not contain control characters")));
    }
    Ok(())
}

pub fn check_filled(field: &str, text: &str, limit: usize) -> Result<(), Error> {
    check_length(field, text, limit)?;
    if is_blank(text) {
        return Err(Error::invalid(format!("{field} must not be empty")));
    }
    Ok(())
}

pub fn check_length(field: &str, text: &str, limit: usize) -> Result<(), Error> {
    if text.len() > limit {
        return Err(Error::invalid(format!("{field} exceeds {limit} UTF-8 bytes")));
    }
    Ok(())
}

/// At most `limit` bytes, cut at a character boundary and ending in an ellipsis if cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))])
}

/// One line of text that Markdown shows as it is.
pub fn escape_markdown(text: &str) -> String {
    text.chars()
        .flat_map(|c| r"\`*_~|[]<>&".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

fn is_invisible(c: char) -> bool {
    let is_control = c.is_control() && !matches!(c, '\t' | '\n' | '\r');
    is_control
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2064}'
            | '\u{2066}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn joins(before: &str, joiner: char, from_joiner: &str) -> bool {
    let Some(previous) = before.chars().next_back().filter(|c| !matches!(*c, ZWJ | ZWNJ)) else {
        return false;
    };
    if ends_in_joining_script(before, previous) {
        return true;
    }
    let pictographs = CodePointSetData::new::<ExtendedPictographic>();
    let is_modifier = |c: &char| {
        *c == EMOJI_PRESENTATION || CodePointSetData::new::<EmojiModifier>().contains(*c)
    };
    joiner == ZWJ
        && before.chars().rev().find(|c| !is_modifier(c)).is_some_and(|c| pictographs.contains(c))
        && from_joiner.chars().find(|c| !is_invisible(*c)).is_some_and(|c| pictographs.contains(c))
}

fn ends_in_joining_script(before: &str, previous: char) -> bool {
    let is_virama = CodePointMapData::<CanonicalCombiningClass>::new().get(previous)
        == CanonicalCombiningClass::Virama;
    let is_indic_letter = matches!(previous, '\u{900}'..='\u{dff}') && previous.is_alphabetic();
    // Vowel marks are transparent to joining, so the letter under them decides.
    let joining = CodePointMapData::<JoiningType>::new();
    let base =
        before.chars().rev().map(|c| joining.get(c)).find(|kind| *kind != JoiningType::Transparent);
    let is_cursive = matches!(
        base,
        Some(JoiningType::DualJoining | JoiningType::RightJoining | JoiningType::LeftJoining)
    );
    is_virama || is_indic_letter || is_cursive
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn joiners_stay_only_where_they_join() {
        for kept in [
            "👩\u{200d}💻",
            "👩🏽\u{200d}💻",
            "🏳\u{fe0f}\u{200d}🌈",
            "می\u{200c}روم",
            "क्\u{200d}ष",
            "র\u{200d}্য",
        ] {
            assert_eq!(strip_invisible(kept), kept);
        }
        for (text, expected) in [
            ("a\u{200c}b\u{200d}c", "abc"),
            ("\u{200d}👩", "👩"),
            ("👩\u{200d}a", "👩a"),
            ("👩\u{200c}💻", "👩💻"),
            ("1\u{fe0f}\u{200d}💻", "1\u{fe0f}💻"),
            ("👩\u{200d}\u{200d}\u{200d}💻", "👩\u{200d}💻"),
            ("می\u{200c}\u{200c}\u{200d}روم", "می\u{200c}روم"),
        ] {
            assert_eq!(strip_invisible(text), expected);
        }
    }

    #[test]
    fn controls_go_and_layout_stays() {
        assert_eq!(
            strip_invisible("a\0\u{1b}\u{7f}\u{85}\u{61c}\u{2066}\u{202e}\u{e0041}\t\r\n\u{ad}b"),
            "a\t\r\n\u{ad}b"
        );
    }

    #[test]
    fn a_line_that_only_seems_continued_is_shown_as_two() {
        assert_eq!(reveal_in_command("echo \\\r\nrm x"), "echo \\\\r\nrm x");
    }

    #[test]
    fn blank_follows_javascript() {
        assert!(is_blank("\u{a0}\u{2028}\u{3000} \n"));
        assert!(!is_blank("\u{85}"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn stripping_twice_changes_nothing(text in "[a👩💻🏽یक्\u{fe0f}\u{200b}\u{200c}\u{200d}\u{202e}]{0,12}") {
            let once = strip_invisible(&text);
            prop_assert_eq!(strip_invisible(&once), once);
        }

        #[test]
        fn shortened_text_fits(text in "\\PC{0,40}", limit in 3..60_usize) {
            let short = shorten(&text, limit);
            prop_assert!(short.len() <= limit);
            prop_assert!(text.starts_with(short.trim_end_matches('…')));
        }
    }
}
