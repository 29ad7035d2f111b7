//! The expressions of `when`.

use std::cmp::Ordering;

use super::references::Reference;
use super::{Json, Values};

/// Also bounds how deeply an expression nests.
const MAX_OPERATORS: usize = 128;
/// The longer ones first, so that `<=` is not read as `<`.
const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];
static TRUE: Json = Json::Bool(true);
static FALSE: Json = Json::Bool(false);

#[derive(Debug, PartialEq)]
pub enum Condition {
    Literal(Json),
    Reference(Reference),
    Not(Box<Condition>),
    Binary(&'static str, Box<Condition>, Box<Condition>),
}

struct Parser<'a> {
    rest: &'a str,
    operators: usize,
}

impl Condition {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.contains("${") {
            return Err(
                "${…} cannot be used here; let a step print the argument, and refer to that step"
                    .to_owned(),
            );
        }
        let mut parser = Parser { rest: text, operators: 0 };
        let condition = parser.any()?;
        if parser.rest.trim().is_empty() { Ok(condition) } else { Err(parser.unexpected()) }
    }

    pub fn holds(&self, values: &Values) -> Result<bool, String> {
        self.references().into_iter().try_for_each(|reference| values.require(reference))?;
        Ok(self.is_true(values))
    }

    /// Whether it compares with `false` something that is only ever true or missing.
    pub fn expects_false_flag(&self) -> bool {
        match self {
            Self::Literal(_) | Self::Reference(_) => false,
            Self::Not(inner) => inner.expects_false_flag(),
            Self::Binary(operator, left, right) => match (*operator, &**left, &**right) {
                ("==" | "!=", Self::Reference(it), Self::Literal(Json::Bool(false)))
                | ("==" | "!=", Self::Literal(Json::Bool(false)), Self::Reference(it)) => {
                    it.is_flag()
                }
                _ => left.expects_false_flag() || right.expects_false_flag(),
            },
        }
    }

    fn is_true(&self, values: &Values) -> bool {
        match self.value(values) {
            None | Some(Json::Null) => false,
            Some(Json::Bool(flag)) => *flag,
            Some(number @ Json::Number(_)) => number.as_float() != Some(0.0),
            Some(Json::Text(text)) => !text.is_empty(),
            Some(_) => true,
        }
    }

    pub fn references(&self) -> Vec<&Reference> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Reference(reference) => vec![reference],
            Self::Not(inner) => inner.references(),
            Self::Binary(_, left, right) => [left.references(), right.references()].concat(),
        }
    }

    fn value<'a>(&'a self, values: &'a Values) -> Option<&'a Json> {
        let truth = match self {
            Self::Literal(value) => return Some(value),
            Self::Reference(reference) => return values.get(reference),
            Self::Not(inner) => !inner.is_true(values),
            Self::Binary("&&", left, right) => left.is_true(values) && right.is_true(values),
            Self::Binary("||", left, right) => left.is_true(values) || right.is_true(values),
            Self::Binary(operator, left, right) => {
                compare(operator, left.value(values), right.value(values))
            }
        };
        Some(if truth { &TRUE } else { &FALSE })
    }
}

fn compare(operator: &str, left: Option<&Json>, right: Option<&Json>) -> bool {
    let order = || left?.order(right?);
    match operator {
        "==" => left == right,
        "!=" => left != right,
        "<" => order().is_some_and(Ordering::is_lt),
        "<=" => order().is_some_and(Ordering::is_le),
        ">" => order().is_some_and(Ordering::is_gt),
        _ => order().is_some_and(Ordering::is_ge),
    }
}

impl Parser<'_> {
    fn any(&mut self) -> Result<Condition, String> {
        self.chain("||", |parser| parser.chain("&&", Self::comparison))
    }

    fn chain(
        &mut self,
        operator: &'static str,
        operand: fn(&mut Self) -> Result<Condition, String>,
    ) -> Result<Condition, String> {
        let mut left = operand(self)?;
        while self.take(&[operator])?.is_some() {
            left = Condition::Binary(operator, left.into(), operand(self)?.into());
        }
        Ok(left)
    }

    fn comparison(&mut self) -> Result<Condition, String> {
        let left = self.operand(false)?;
        Ok(match self.take(&COMPARISONS)? {
            Some(operator) => Condition::Binary(operator, left.into(), self.operand(true)?.into()),
            None => left,
        })
    }

    fn operand(&mut self, allows_word: bool) -> Result<Condition, String> {
        match self.take(&["!", "("])? {
            Some("!") => return Ok(Condition::Not(self.operand(allows_word)?.into())),
            Some(_) => {
                let inner = self.any()?;
                return self.take(&[")"])?.map(|_| inner).ok_or_else(|| self.unexpected());
            }
            None => {}
        }
        if let Some((reference, length)) = Reference::at_start(self.rest) {
            self.rest = &self.rest[length..];
            return Ok(Condition::Reference(reference));
        }
        if self.rest.starts_with(['"', '\'']) {
            return self.quoted();
        }
        let word = self
            .rest
            .split(|c: char| !c.is_alphanumeric() && !"_-+.".contains(c))
            .next()
            .unwrap_or_default();
        let is_decimal = word.chars().all(|c| c.is_ascii_digit() || "-.".contains(c));
        // JSON has no leading zeros.
        let value = Json::parse(word)
            .or_else(|| Some(Json::of(&word.parse::<f64>().ok().filter(|_| is_decimal)?)))
            .or_else(|| (allows_word && !word.is_empty()).then(|| Json::Text(word.to_owned())))
            .ok_or_else(|| self.unexpected())?;
        self.rest = &self.rest[word.len()..];
        Ok(Condition::Literal(value))
    }

    fn quoted(&mut self) -> Result<Condition, String> {
        let (mut chars, mut text) = (self.rest.chars(), String::new());
        let quote = chars.next();
        loop {
            match chars.next() {
                None => return Err("a quote is never closed".to_owned()),
                end if end == quote => break,
                Some('\\') => text.extend(chars.next()),
                Some(c) => text.push(c),
            }
        }
        self.rest = chars.as_str();
        Ok(Condition::Literal(Json::Text(text)))
    }

    fn take(&mut self, operators: &[&'static str]) -> Result<Option<&'static str>, String> {
        self.rest = self.rest.trim_start();
        let Some(operator) = operators.iter().find(|operator| self.rest.starts_with(**operator))
        else {
            return Ok(None);
        };
        (self.rest, self.operators) = (&self.rest[operator.len()..], self.operators + 1);
        if self.operators > MAX_OPERATORS {
            Err(format!("it has more than {MAX_OPERATORS} operators"))
        } else {
            Ok(Some(operator))
        }
    }

    fn unexpected(&self) -> String {
        match self.rest.trim() {
            "" => "it ends too early".to_owned(),
            rest => format!("unexpected {:?}", headway_model::text::shorten(rest, 40)),
        }
    }
}
