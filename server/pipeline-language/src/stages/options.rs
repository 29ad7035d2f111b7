//! The options and other words of one stage.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::words::Word;
use crate::Values;
use crate::values::{MAX_FILLED_BYTES, too_long};

/// The options that never take the next word.
const SWITCHES: [(&str, &str); 3] =
    [("exec", "json"), ("llm.invoke", "keep-provenance"), ("llm_task.invoke", "keep-provenance")];

#[derive(Default)]
pub struct Written {
    /// `None` for one that is given with no value.
    pub options: IndexMap<String, Option<Word>>,
    pub words: Vec<Word>,
}

pub struct Options<'a> {
    pub written: &'a Written,
    pub values: &'a Values,
}

/// What is wrong, and the option that it is wrong with.
pub struct Fault(pub Option<&'static str>, pub String);

impl Written {
    pub fn read(stage: &str, words: impl Iterator<Item = Word>) -> Self {
        let (mut written, mut words) = (Self::default(), words.peekable());
        while let Some(word) = words.next() {
            let Some((name, value)) = word.as_option() else {
                written.words.push(word);
                continue;
            };
            let takes_value = !SWITCHES.contains(&(stage, &name));
            let value =
                value.or_else(|| words.next_if(|it| takes_value && it.as_option().is_none()));
            written.options.insert(name, value);
        }
        written
    }
}

impl Options<'_> {
    /// Whether it is given, with anything but an empty value.
    pub fn is_on(&self, name: &'static str) -> Result<bool, Fault> {
        Ok(self.written.options.contains_key(name) && self.text(name)?.as_deref() != Some(""))
    }

    pub fn text(&self, name: &'static str) -> Result<Option<String>, Fault> {
        self.read(name, |text| Ok(text.to_owned()))
    }

    /// The first of these that is given and not blank.
    pub fn filled(&self, names: &[&'static str]) -> Result<Option<String>, Fault> {
        let given = names.iter().map(|name| self.text(name)).collect::<Result<Vec<_>, _>>()?;
        Ok(given.into_iter().flatten().find(|text| !text.trim().is_empty()))
    }

    pub fn read<T>(
        &self,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        let word = self.written.options.get(name).and_then(Option::as_ref);
        word.map(|word| parse(&word.fill(self.values)?))
            .transpose()
            .map_err(|fault| Fault(Some(name), fault))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &'static str) -> Result<Option<T>, Fault> {
        self.read(name, |text| {
            text.trim().parse().map_err(|_| format!("{text:?} is no fitting number"))
        })
    }

    pub fn required<T>(
        &self,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, Fault> {
        self.read(name, parse)?.ok_or_else(|| Fault::lack(name))
    }

    /// References inside strings are filled after parsing; one that stands for a whole value, before.
    pub fn json<T: DeserializeOwned>(&self, name: &'static str) -> Result<Option<T>, Fault> {
        let word = self.written.options.get(name).and_then(Option::as_ref);
        match word.and_then(|word| serde_json::from_str::<Value>(&word.written()).ok()) {
            Some(value) => (self.values.fill_value(&value))
                .and_then(|value| T::deserialize(value).map_err(|fault| fault.to_string()))
                .map(Some)
                .map_err(|fault| Fault(Some(name), fault)),
            None => self
                .read(name, |text| serde_json::from_str(text).map_err(|fault| fault.to_string())),
        }
    }

    /// Those that are no option.
    pub fn words(&self) -> Result<Vec<String>, Fault> {
        let (mut words, mut bytes) = (Vec::new(), 0);
        for word in &self.written.words {
            let filled = word.fill_as_words(self.values)?;
            bytes += filled.iter().map(String::len).sum::<usize>();
            if bytes > MAX_FILLED_BYTES {
                return Err(too_long().into());
            }
            words.extend(filled);
        }
        Ok(words)
    }

    pub fn first_word(&self, what: &str) -> Result<String, Fault> {
        let first = self.words()?.into_iter().next().filter(|word| !word.is_empty());
        first.ok_or_else(|| format!("it needs {what}").into())
    }

    /// The first of these options, else the other words.
    pub fn sentence(&self, names: &[&'static str]) -> Result<String, Fault> {
        let text = self.filled(names)?.unwrap_or(self.words()?.join(" "));
        Some(text).filter(|text| !text.is_empty()).ok_or_else(|| Fault::lack(names[0]))
    }
}

impl Fault {
    pub fn lack(option: &'static str) -> Self {
        Self(Some(option), "it is required".to_owned())
    }
}

impl From<String> for Fault {
    fn from(fault: String) -> Self {
        Self(None, fault)
    }
}
