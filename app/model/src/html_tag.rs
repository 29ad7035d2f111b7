//! One HTML tag inside a note. The session state and the renderer both read bars through this,
//! so they cannot disagree about what a bar says.

use std::borrow::Cow;

#[derive(Debug)]
pub struct HtmlTag<'a> {
    /// The tag as typed, with its angle brackets.
    pub source: &'a str,
    pub name: &'a str,
    pub is_closing: bool,
    attributes: Vec<(&'a str, &'a str)>,
}

impl<'a> HtmlTag<'a> {
    /// Reads the tag that `text` starts with, by the grammar Markdown uses for raw HTML.
    pub fn at_start(text: &'a str) -> Option<Self> {
        let inner = text.strip_prefix('<')?;
        let (is_closing, inner) =
            inner.strip_prefix('/').map_or((false, inner), |inner| (true, inner));
        let (name, mut rest) = split_while(inner, |c| c.is_ascii_alphanumeric() || c == '-');
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        let mut attributes = Vec::new();
        loop {
            let next = rest.trim_ascii_start();
            if let Some(after) = next.strip_prefix('>').or_else(|| next.strip_prefix("/>")) {
                return Some(Self {
                    source: &text[..text.len() - after.len()],
                    name,
                    is_closing,
                    attributes,
                });
            }
            let (key, after) =
                split_while(next, |c| c.is_ascii_alphanumeric() || "_.:-".contains(c));
            if key.is_empty() || next.len() == rest.len() {
                return None;
            }
            let (value, after) = match after.trim_ascii_start().strip_prefix('=') {
                Some(value) => split_value(value.trim_ascii_start())?,
                None => ("", after),
            };
            attributes.push((key, value));
            rest = after;
        }
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn attribute_values(&self) -> impl Iterator<Item = &str> {
        self.attributes.iter().map(|(_, value)| *value)
    }

    pub fn attribute(&self, name: &str) -> Option<Cow<'a, str>> {
        let (_, value) = self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(html_escape::decode_html_entities(*value))
    }
}

fn split_value(text: &str) -> Option<(&str, &str)> {
    match text.chars().next()? {
        quote @ ('"' | '\'') => text[1..].split_once(quote),
        _ => Some(split_while(text, |c| !c.is_ascii_whitespace() && !"\"'=<>`".contains(c))),
    }
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}
