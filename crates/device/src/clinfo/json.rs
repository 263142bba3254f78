//! Reads `clinfo --json`.
//!
//! The document is not parsed as a whole, since it may be cut short or lie among other text. Each key that names
//! a query is found, and the value after it is parsed alone.

use std::collections::HashMap;

use serde_json::{Deserializer, Value};

use super::listing::{self, Listing};
use crate::fact::{Facts, ReadError};

const KEY_START: &str = "\"CL_";

/// The devices that `text` describes. There are none if it is not JSON.
pub(super) fn read(text: &str) -> Result<Vec<Facts>, ReadError> {
    let keys: HashMap<_, _> = listing::query_names().collect();
    let mut listing = Listing::default();
    let (mut rest, mut line) = (text, 1);
    while let Some(start) = rest.find(KEY_START) {
        let (skipped, from_key) = rest.split_at(start);
        line += skipped.matches('\n').count();
        // The devices of each platform are in a list of this name, in the order of the platforms.
        for _ in skipped.matches("\"online\"") {
            listing.position = Some(listing.position.map_or(0, |position| position + 1));
            listing.close();
        }
        rest = &from_key[1..];
        let Some((name, after_name)) = rest.split_once('"') else { break };
        let (Some(key), Some(value_text)) = (keys.get(name), after_name.trim_start().strip_prefix(':'))
        else {
            continue;
        };
        let mut values = Deserializer::from_str(value_text).into_iter::<Value>();
        let value = values.next();
        let (spelling, after_value) = value_text.split_at(values.byte_offset());
        match value {
            // A number that the text ends in may have lost digits.
            Some(Ok(value)) if after_value.trim_start().starts_with([',', '}']) => {
                listing.add_text(key, &as_words(&value, spelling), line);
                line += rest[..rest.len() - after_value.len()].matches('\n').count();
                rest = after_value;
            }
            _ if has_key(value_text) => {
                return Err(ReadError::new(Some(line), format!("the value of {name} is not JSON")));
            }
            _ => break,
        }
    }
    Ok(listing.into_devices())
}

/// Whether a later key follows, so that the text does not end here.
fn has_key(text: &str) -> bool {
    let mut after_names = text.split(KEY_START).skip(1).filter_map(|piece| piece.split_once('"'));
    after_names.any(|(_, rest)| rest.trim_start().starts_with(':'))
}

/// A value as the raw format would print it.
fn as_words(value: &Value, spelling: &str) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(fields) if fields.contains_key("raw") => as_words(&fields["raw"], spelling),
        // The list of languages has one key several times, of which a parser keeps only the last.
        Value::Object(_) | Value::Array(_) => spelling.to_owned(),
        _ => value.to_string(),
    }
}
