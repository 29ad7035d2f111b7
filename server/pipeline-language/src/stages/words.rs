//! Splitting a pipeline into stages and words, by Lobster's rules. References are filled in
//! afterwards, so that what they insert can end no quote and start no stage or option.

use crate::Values;
use crate::references::{Piece, pieces};
use crate::values::{MAX_FILLED_BYTES, too_long};

const BLANKS: [char; 4] = [' ', '\t', '\n', '\r'];

#[derive(Clone, Default)]
pub struct Word(Vec<Part>);

#[derive(Clone)]
enum Part {
    Text(String),
    /// A reference as it is written.
    Quoted(String),
    Bare(String),
}

pub fn split(text: &str) -> Result<Vec<Vec<Word>>, String> {
    let (mut stages, mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None::<Word>, None);
    let mut literal = String::new();
    // `None` ends the text.
    for piece in pieces(text).map(Some).chain([None]) {
        let reference = match piece {
            Some(Piece::Text(text)) => {
                literal += text;
                continue;
            }
            Some(Piece::Argument(_, written) | Piece::Reference(_, written)) => {
                Some(written.to_owned())
            }
            None => None,
        };
        let mut chars = literal.chars().peekable();
        while let Some(c) = chars.next() {
            match (quote, c) {
                (None, '"' | '\'') => {
                    quote = Some(c);
                    word.get_or_insert_default().0.push(Part::Text(String::new()));
                }
                (None, '|') => {
                    words.extend(word.take());
                    stages.push(std::mem::take(&mut words));
                }
                (None, _) if BLANKS.contains(&c) => words.extend(word.take()),
                (Some(open), _) if c == open => quote = None,
                (Some('"'), '\\') if chars.next_if_eq(&'\n').is_some() => {}
                (Some(open), '\\') => {
                    let escaped = chars
                        .next_if(|next| *next == open || (open == '"' && "\\$`".contains(*next)));
                    word.get_or_insert_default().push(escaped.unwrap_or(c));
                }
                _ => word.get_or_insert_default().push(c),
            }
        }
        literal.clear();
        if let Some(written) = reference {
            word.get_or_insert_default().0.push(if quote.is_some() {
                Part::Quoted(written)
            } else {
                Part::Bare(written)
            });
        }
    }
    words.extend(word);
    if !words.is_empty() || stages.is_empty() {
        stages.push(words);
    }
    if quote.is_some() {
        Err("a quote in the pipeline is never closed".to_owned())
    } else {
        Ok(stages)
    }
}

impl Word {
    fn push(&mut self, c: char) {
        match self.0.last_mut() {
            Some(Part::Text(text)) => text.push(c),
            _ => self.0.push(Part::Text(c.into())),
        }
    }

    pub fn written(&self) -> String {
        self.0
            .iter()
            .map(|(Part::Text(it) | Part::Quoted(it) | Part::Bare(it))| it.as_str())
            .collect()
    }

    pub fn has_reference(&self) -> bool {
        self.0.iter().any(|part| !matches!(part, Part::Text(_)))
    }

    /// The name of `--name` or `--name=value`, and that value.
    pub fn as_option(&self) -> Option<(String, Option<Self>)> {
        let written = self.written();
        let Some((name, _)) = written.strip_prefix("--")?.split_once('=') else {
            return Some((written[2..].to_owned(), None));
        };
        let (at, rest) = self.0.iter().enumerate().find_map(|(at, part)| match part {
            Part::Text(text) => Some((at, text.split_once('=')?.1)),
            _ => None,
        })?;
        let value =
            [Part::Text(rest.to_owned())].into_iter().chain(self.0[at + 1..].iter().cloned());
        Some((name.to_owned(), Some(Self(value.collect()))))
    }

    /// As an option's value. Outside quotes, a reference loses the blanks around it.
    pub fn fill(&self, values: &Values) -> Result<String, String> {
        self.0.iter().try_fold(String::new(), |filled, part| {
            let filled = match part {
                Part::Text(text) => filled + text,
                Part::Quoted(written) => filled + &values.fill(written)?,
                Part::Bare(written) => filled + values.fill(written)?.trim_matches(BLANKS),
            };
            if filled.len() > MAX_FILLED_BYTES { Err(too_long()) } else { Ok(filled) }
        })
    }

    /// Outside quotes, the blanks in a reference part words, as in a shell.
    pub fn fill_as_words(&self, values: &Values) -> Result<Vec<String>, String> {
        self.fill(values)?;
        let (mut words, mut word) = (Vec::new(), None::<String>);
        for part in &self.0 {
            match part {
                Part::Text(text) => word.get_or_insert_default().push_str(text),
                Part::Quoted(written) => {
                    word.get_or_insert_default().push_str(&values.fill(written)?)
                }
                Part::Bare(written) => {
                    values.fill(written)?.chars().for_each(|c| match BLANKS.contains(&c) {
                        true => words.extend(word.take()),
                        false => word.get_or_insert_default().push(c),
                    })
                }
            }
        }
        words.extend(word);
        Ok(words)
    }
}
