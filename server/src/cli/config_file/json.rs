//! Edits of JSON with comments. Each returns the new text, or `None` if nothing had to change.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

pub fn get(text: &str, keys: &[&str]) -> Result<Option<Value>> {
    let root = parse(text)?.to_serde_value();
    Ok(keys.iter().fold(root.as_ref(), |value, key| value?.get(key)).cloned())
}

pub fn set_table(
    text: &str,
    keys: &[&str],
    name: &str,
    fields: Option<&Value>,
) -> Result<Option<String>> {
    edit(text, |root| {
        let Some(fields) = fields.and_then(Value::as_object) else {
            let table = keys.iter().try_fold(root, |table, key| table.object_value(key));
            if let Some((table, entry)) =
                table.and_then(|table| Some((table.clone(), table.get(name)?)))
            {
                entry.remove();
                remove_if_empty(table);
            }
            return Ok(());
        };
        let table = keys.iter().chain([&name]).try_fold(root, |table, key| child(&table, key))?;
        // An entry for HTTP would win over ours, or contradict it.
        if table.get("command").is_none() {
            table.properties().into_iter().for_each(|field| field.remove());
        }
        for (name, value) in fields {
            let mut value = value.clone();
            match table.get(name) {
                Some(field) => {
                    // The user's own variables stay beside ours.
                    if let (Some(ours), Some(Value::Object(theirs))) =
                        (value.as_object_mut(), field.to_serde_value())
                    {
                        *ours = theirs.into_iter().chain(ours.clone()).collect();
                    }
                    if field.to_serde_value().as_ref() != Some(&value) {
                        field.set_value(input(&value));
                    }
                }
                None => drop(table.append(name, input(&value))),
            }
        }
        Ok(())
    })
}

pub fn set_hook(
    text: &str,
    event: &str,
    group: Option<&Value>,
    is_ours: impl Fn(&str) -> bool,
) -> Result<Option<String>> {
    edit(text, |root| {
        if group.is_none()
            && root.object_value("hooks").and_then(|hooks| hooks.get(event)).is_none()
        {
            return Ok(());
        }
        let events = child(&root, "hooks")?;
        let groups = events
            .array_value_or_create(event)
            .with_context(|| format!("hooks.{event} is no list"))?;
        let (mut missing, mut has_removed) = (group, false);
        for other in groups.elements() {
            if missing.take_if(|group| other.to_serde_value().as_ref() == Some(*group)).is_some() {
                continue;
            }
            let hooks = other
                .as_object()
                .and_then(|group| group.array_value("hooks"))
                .map(|hooks| hooks.elements())
                .unwrap_or_default();
            let (ours, theirs): (Vec<_>, Vec<_>) = hooks.into_iter().partition(|hook| {
                hook.to_serde_value()
                    .is_some_and(|hook| hook["command"].as_str().is_some_and(&is_ours))
            });
            has_removed |= !ours.is_empty();
            if theirs.is_empty() && !ours.is_empty() {
                other.remove()
            } else {
                ours.into_iter().for_each(|hook| hook.remove())
            }
        }
        missing.map(|group| groups.append(input(group)));
        if let Some(entry) =
            events.get(event).filter(|_| has_removed && groups.elements().is_empty())
        {
            entry.remove();
            remove_if_empty(events);
        }
        Ok(())
    })
}

fn edit(text: &str, change: impl FnOnce(CstObject) -> Result<()>) -> Result<Option<String>> {
    let document = parse(text)?;
    let root = document.object_value_or_create().context("it holds no JSON object")?;
    let before = root.to_serde_value();
    change(root.clone())?;
    Ok((root.to_serde_value() != before).then(|| document.to_string()))
}

/// Allows no more than the clients do, so that a broken file is not taken for a sound one.
fn parse(text: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    Ok(CstRootNode::parse(text, &options)?)
}

fn child(table: &CstObject, key: &str) -> Result<CstObject> {
    table.object_value_or_create(key).with_context(|| format!("{key} is no object"))
}

fn remove_if_empty(table: CstObject) {
    let is_empty = table
        .children()
        .iter()
        .all(|child| child.is_token() || child.is_whitespace() || child.is_newline());
    if let Some(entry) =
        table.parent().and_then(|parent| parent.as_object_prop()).filter(|_| is_empty)
    {
        entry.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}
