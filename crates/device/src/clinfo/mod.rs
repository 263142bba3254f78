//! Reads what `clinfo` prints, as people paste it into reports.
//!
//! The plain and the raw output are both labels with values, and so is the output of AMD's program of the same name.
//! No reader needs the text to be whole, or to be alone in its file.

mod json;
mod labels;
mod listing;
mod scanner;
mod text;

use crate::fact::{Facts, ReadError};

/// A text that says less than this of a device only mentions it.
const MIN_FACTS: usize = 4;

/// The devices that `text` describes, in order.
pub(crate) fn read(text: &str) -> Result<Vec<Facts>, ReadError> {
    let is_described = |facts: &Facts| {
        facts.list.iter().filter(|fact| !fact.property.key.starts_with("platform_")).count() >= MIN_FACTS
    };
    let mut devices = json::read(text)?;
    if !devices.iter().any(is_described) {
        devices = text::read(text);
    }
    // A report's own words may give a few facts, ahead of the output that gives them all.
    let most = devices.iter().map(|facts| facts.list.len()).max().unwrap_or(0);
    let start = devices.iter().position(|facts| facts.list.len() * 4 >= most).unwrap_or(0);
    Ok(devices.split_off(start).into_iter().filter(is_described).collect())
}
