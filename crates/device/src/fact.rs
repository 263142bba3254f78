//! What every format of description is reduced to: facts, each of which gives one property a value.

use crate::field::Value;
use crate::profile::DeviceProfile;
use crate::property::Property;
use crate::reported::Unsimulated;

/// The most characters of a value that an error quotes.
const MAX_QUOTED: usize = 60;

/// The most items in a list, of which each may become an argument of the compiler.
const MAX_ITEMS: usize = 1024;

/// Why a description of a device cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct ReadError {
    /// The line at fault, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl ReadError {
    pub(crate) fn new(line: Option<usize>, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}

/// One statement about a device.
#[derive(Clone, Debug)]
pub(crate) struct Fact {
    pub property: &'static Property,
    pub value: Value,
    pub line: Option<usize>,
}

/// Every property that a description may give.
pub(crate) fn readable_properties() -> impl Iterator<Item = &'static Property> {
    DeviceProfile::properties().chain(Unsimulated::PROPERTIES)
}

impl Fact {
    /// A fact about the property that has this key.
    pub fn new(key: &str, value: Value, line: Option<usize>) -> Option<Self> {
        Some(Self { property: readable_properties().find(|property| property.key == key)?, value, line })
    }

    /// The error that says `cause` of the value.
    pub fn error(&self, cause: &str) -> ReadError {
        let text = self.value.text();
        let quoted: String = text.chars().take(MAX_QUOTED).collect();
        let ellipsis = if quoted.len() < text.len() { "..." } else { "" };
        ReadError::new(
            self.line,
            format!("`{quoted}{ellipsis}`, the value of {}, {cause}", self.property.key),
        )
    }
}

/// The facts about one device.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub list: Vec<Fact>,
    /// What the user should know of how they were read.
    pub notes: Vec<String>,
}

impl Facts {
    /// The first fact about a property.
    pub fn get(&self, key: &str) -> Option<&Fact> {
        self.list.iter().find(|fact| fact.property.key == key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Adds a fact, unless an earlier one has settled the matter. Text that follows the output may repeat a label.
    pub fn add(&mut self, fact: Fact) {
        let settles = |earlier: &Fact| match (&earlier.value, &fact.value) {
            (Value::Flag { mask: earlier, .. }, Value::Flag { mask, .. }) => earlier == mask,
            _ => true,
        };
        if !self.list.iter().any(|earlier| earlier.property.key == fact.property.key && settles(earlier)) {
            self.list.push(fact);
        }
    }

    /// Gives their values to `device`, and returns those that a profile has no place for.
    pub fn apply(&self, device: &mut DeviceProfile) -> Result<Unsimulated, ReadError> {
        let mut unsimulated = Unsimulated::default();
        for fact @ Fact { property, value, .. } in &self.list {
            if !matches!(value, Value::Bytes(_)) && value.items().len() > MAX_ITEMS {
                return Err(fact.error("has more than the limit of 1024 items"));
            }
            if let Some(field) = device.field_mut(property.key).or(unsimulated.own_field_mut(property.key)) {
                field.read(value, property.kind()).map_err(|cause| fact.error(&cause))?;
            }
        }
        Ok(unsimulated)
    }
}
