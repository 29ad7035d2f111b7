//! Text with `{{path | filter argument}}` in it.

use std::borrow::Cow;

use super::Room;
use super::filters::Filter;
use crate::Json;

pub struct Template(Vec<Part>);

enum Part {
    Text(String),
    Value(String, Vec<Filter>),
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let part = |(before, inside): (&str, Option<&str>)| {
            let mut parts = vec![Part::Text(before.to_owned())];
            if let Some(mut links) = inside.map(links) {
                let path = links.next().unwrap_or_default().to_owned();
                parts.push(Part::Value(path, links.map(Filter::parse).collect::<Result<_, _>>()?));
            }
            Ok(parts)
        };
        let parts: Result<Vec<_>, String> = placeholders(text).map(part).collect();
        Ok(Self(parts?.into_iter().flatten().collect()))
    }

    pub fn without_filters(text: &str) -> Self {
        let parts = placeholders(text).flat_map(|(before, inside)| {
            [Part::Text(before.to_owned())]
                .into_iter()
                .chain(inside.map(|it| Part::Value(it.to_owned(), Vec::new())))
        });
        Self(parts.collect())
    }

    pub(super) fn render(&self, item: &Json, room: &mut Room) -> Result<String, String> {
        let mut rendered = String::new();
        for part in &self.0 {
            let text = match part {
                Part::Text(text) => text.clone(),
                Part::Value(path, filters) => {
                    let value = item.at(if path == "this" { "" } else { path });
                    let filtered = |value: Cow<Json>, filter: &Filter| {
                        filter.apply(&value, room).map(Cow::Owned)
                    };
                    filters.iter().try_fold(value, filtered)?.to_text()
                }
            };
            room.take(text.len().max(1))?;
            rendered += &text;
        }
        Ok(rendered)
    }
}

/// Each text, with what stands between the braces after it.
fn placeholders(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (text, mut from) = (rest.take()?, 0);
        while let Some(open) = text[from..].find("{{").map(|at| from + at)
            && let Some(close) = text[open..].find('}').map(|at| open + at)
        {
            if close > open + 2 && text[close..].starts_with("}}") {
                rest = Some(&text[close + 2..]);
                return Some((&text[..open], Some(text[open + 2..close].trim())));
            }
            from = close;
        }
        Some((text, None))
    })
}

/// The parts between bars that are outside quotes.
fn links(inside: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_escaped) = (None, false);
    let is_bar = move |c: char| {
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|open| *open != c),
            (None, '"' | '\'') => quote = Some(c),
            (None, _) => return c == '|',
        }
        false
    };
    inside.split(is_bar).map(str::trim)
}
