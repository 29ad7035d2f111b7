//! A `<progress>` bar in a note.

use html_escape::encode_double_quoted_attribute;
use serde::{Deserialize, Serialize};

use crate::html_tag::HtmlTag;
use crate::text::one_line;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub label: String,
    /// Absent when the bar is indeterminate.
    #[serde(flatten)]
    pub amount: Option<Amount>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub value: f64,
    pub max: f64,
}

impl Bar {
    pub fn counting(label: String, value: u64, max: u64) -> Self {
        Self { label, amount: Some(Amount { value: value as f64, max: max as f64 }) }
    }

    pub fn from_tag(tag: &HtmlTag) -> Option<Self> {
        if !tag.is("progress") || tag.is_closing {
            return None;
        }
        let number = |name| {
            tag.attribute(name)?.trim().parse().ok().filter(|n: &f64| n.is_finite() && *n >= 0.0)
        };
        let amount = number("value").zip(number("max").filter(|max| *max > 0.0));
        Some(Self {
            label: one_line(&tag.attribute("aria-label").unwrap_or_default()),
            amount: amount.map(|(value, max)| Amount { value, max }),
        })
    }

    /// The bar that a note opens with, and the rest of the note.
    pub fn leading(note: &str) -> Option<(Self, &str)> {
        let start = note.trim_ascii_start();
        let skipped = &note[..note.len() - start.len()];
        let indent = skipped.rsplit(['\n', '\r']).next().unwrap_or_default();
        let is_code_block = indent.len() >= 4 || indent.contains('\t');
        let tag = HtmlTag::at_start(start).filter(|_| !is_code_block)?;
        let rest = start[tag.source.len()..].trim_start_matches(' ');
        let end_tag = HtmlTag::at_start(rest).filter(|tag| tag.is_closing && tag.is("progress"));
        Some((Self::from_tag(&tag)?, &rest[end_tag.map_or(0, |tag| tag.source.len())..]))
    }

    /// How much is filled, from 0 to 1; `None` if indeterminate.
    pub fn fraction(&self) -> Option<f64> {
        self.amount.map(|Amount { value, max }| (value / max).min(1.0))
    }

    pub fn is_full(&self) -> bool {
        self.amount.is_some_and(|Amount { value, max }| value >= max)
    }

    /// The bar's words, or its numbers if the author gave none.
    pub fn caption(&self) -> String {
        match self.amount {
            _ if !self.label.is_empty() => self.label.clone(),
            Some(Amount { value, max }) => format!("{value}/{max}"),
            None => "Progress".to_owned(),
        }
    }

    pub fn to_html(&self) -> String {
        let amount =
            self.amount.map(|Amount { value, max }| format!(r#" value="{value}" max="{max}""#));
        let caption = self.caption();
        format!(
            r#"<progress aria-label="{}"{}></progress>"#,
            encode_double_quoted_attribute(&caption),
            amount.unwrap_or_default()
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_sound_amount_fills_a_bar() {
        for (attributes, fraction) in [
            (r#"value="7" max="20""#, Some(0.35)),
            ("VALUE=5 MAX='5'", Some(1.0)),
            (r#"value="9" max="5""#, Some(1.0)),
            (r#"value="7""#, None),
            (r#"value="7" max="0""#, None),
            (r#"value="-1" max="5""#, None),
            (r#"value="inf" max="5""#, None),
            (r#"value="NaN" max="5""#, None),
            (r#"value="7 files" max="5""#, None),
        ] {
            let (bar, _) = Bar::leading(&format!("<progress {attributes}></progress>")).unwrap();
            assert_eq!(
                (bar.fraction(), bar.is_full()),
                (fraction, fraction == Some(1.0)),
                "{attributes}"
            );
        }
    }

    #[test]
    fn a_bar_leads_only_at_the_very_start() {
        let rest = |note| Bar::leading(note).map(|(_, rest)| rest);
        assert_eq!(rest("\n <progress max=2></progress>\n\nNext"), Some("\n\nNext"));
        assert_eq!(rest("<PROGRESS aria-label='a > b' /> Next"), Some("Next"));
        for note in [
            "Text <progress></progress>",
            "    <progress></progress>",
            "`<progress>`",
            "<progress",
            "<p>",
        ] {
            assert_eq!(rest(note), None, "{note}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_written_bar_reads_back(label in "[a-z<>&\"';·]{1,20}", value in 0..99_u64, max in 1..99_u64) {
            let bar = Bar::counting(label, value, max);
            let html = bar.to_html();
            prop_assert_eq!(Bar::leading(&html), Some((bar, "")));
        }
    }
}
