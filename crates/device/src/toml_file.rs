//! A profile as TOML: one key for each property, and no tables.

use std::collections::BTreeMap;
use std::fmt::Write;

use toml::Spanned;

use crate::fact::{Fact, Facts, ReadError};
use crate::field::Value;
use crate::profile::DeviceProfile;

/// An array that is wider than this has one item on each line.
const MAX_WIDTH: usize = 110;

/// The facts in a TOML document.
pub(crate) fn read(text: &str) -> Result<Facts, ReadError> {
    let line_at = |offset: usize| text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1;
    let table: BTreeMap<Spanned<String>, toml::Value> = toml::from_str(text).map_err(|error| {
        ReadError::new(error.span().map(|span| line_at(span.start)), error.message().trim_end())
    })?;
    let mut entries: Vec<_> = table.into_iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let mut facts = Facts::default();
    for (key, value) in entries {
        let (line, key) = (Some(line_at(key.span().start)), key.into_inner());
        let word = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let value = match &value {
            toml::Value::Array(items) => Value::List(items.iter().map(word).collect()),
            toml::Value::Table(_) => {
                return Err(ReadError::new(line, format!("`{key}` is a table, and a profile has none")));
            }
            value => Value::Text(word(value)),
        };
        let unknown =
            || format!("`{key}` is not a property of a device; `clscope devices nvidia` shows them");
        facts.list.push(Fact::new(&key, value, line).ok_or_else(|| ReadError::new(line, unknown()))?);
    }
    Ok(facts)
}

impl DeviceProfile {
    /// The profile as a document that `--like` reads.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        for (property, field) in self.fields().filter(|(property, _)| self.has_property(property)) {
            let starts_section =
                ["platform_name", "max_clock_frequency", "max_compute_units", "image_support"];
            if !text.is_empty() && (!property.comment.is_empty() || starts_section.contains(&property.key)) {
                text.push('\n');
            }
            property.comment.iter().for_each(|line| _ = writeln!(text, "#{line}"));
            let (key, value) = (property.key, field.to_toml(property.kind()));
            let line = format!("{key} = {value}\n");
            match value.as_array().filter(|_| line.len() > MAX_WIDTH) {
                Some(items) => {
                    let items: String = items.iter().map(|item| format!("    {item},\n")).collect();
                    _ = writeln!(text, "{key} = [\n{items}]");
                }
                None => text.push_str(&line),
            }
        }
        text
    }
}
