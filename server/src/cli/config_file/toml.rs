//! Edits of TOML.

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

/// `fields` holds strings and lists of them. Returns `None` if nothing had to change.
pub fn set_table(
    text: &str,
    keys: &[&str],
    name: &str,
    fields: Option<&Value>,
) -> Result<Option<String>> {
    let mut document = parse(text)?;
    let before = document.to_string();
    let parent = keys
        .iter()
        .try_fold(document.as_table_mut() as &mut dyn TableLike, |table, key| child(table, key))?;
    match fields.and_then(Value::as_object) {
        None => drop(parent.remove(name)),
        Some(fields) => {
            let table = child(parent, name)?;
            // An entry for HTTP would contradict ours.
            if !table.contains_key("command") {
                table.clear();
            }
            for (name, value) in fields {
                if table.get(name).map(as_json).as_ref() != Some(value) {
                    let words = || {
                        value
                            .as_array()
                            .into_iter()
                            .flatten()
                            .filter_map(Value::as_str)
                            .collect::<Array>()
                    };
                    table.insert(
                        name,
                        value.as_str().map_or_else(|| toml_edit::value(words()), toml_edit::value),
                    );
                }
            }
        }
    }
    Ok(Some(document.to_string()).filter(|after| *after != before))
}

pub fn set_value(text: &str, keys: &[&str], mut value: toml_edit::Value) -> Result<Option<String>> {
    let (mut document, (name, tables)) =
        (parse(text)?, keys.split_last().context("it needs a key")?);
    let table = tables
        .iter()
        .try_fold(document.as_table_mut() as &mut dyn TableLike, |table, key| child(table, key))?;
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(name, Item::Value(value))),
    }
    Ok(Some(document.to_string()).filter(|after| after != text))
}

pub fn parse(text: &str) -> Result<DocumentMut> {
    // The library's own message quotes the line, which may hold a secret.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        anyhow!("line {line}: {}", error.message())
    })
}

fn child<'a>(table: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    let mut empty = Table::new();
    empty.set_implicit(true);
    if !table.contains_key(key) {
        table.insert(key, Item::Table(empty));
    }
    table
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .with_context(|| format!("{key} is no table"))
}

fn as_json(item: &Item) -> Value {
    item.as_array().map_or_else(
        || item.as_str().into(),
        |words| words.iter().map(|word| word.as_str()).collect(),
    )
}
