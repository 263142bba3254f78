//! Reads the plain and the raw output of `clinfo`.

use super::labels::{Meaning, PHRASES, Section};
use super::listing::Listing;
use super::scanner::{Entry, Scanner};
use crate::fact::Facts;
use crate::field::{Field, Value};
use crate::presets::Preset;

/// The devices that `text` describes.
pub(super) fn read(text: &str) -> Vec<Facts> {
    let mut entries = Scanner::scan(text);
    let cut = entries.pop_if(|last| may_be_cut(last, text));
    let mut listing = Listing::default();
    let (mut is_appendix, mut item_sizes) = (false, Vec::new());
    for entry in &entries {
        let Entry { value, line, .. } = entry;
        match entry.meaning {
            Meaning::Count | Meaning::Appendix => {
                is_appendix = entry.meaning == Meaning::Appendix;
                listing.close();
            }
            // Another run's output may follow without its first line, and then a platform's description shows it.
            Meaning::Value("platform_vendor") => {
                is_appendix = false;
                listing.add_text("platform_vendor", value, *line);
            }
            _ if is_appendix => {}
            Meaning::ItemSize(dimension) => {
                item_sizes.truncate(dimension);
                item_sizes.push(value.split_whitespace().next().unwrap_or_default().to_owned());
                if item_sizes.len() == 3 {
                    listing.add("max_work_item_sizes", Value::List(item_sizes.clone()), *line);
                }
            }
            _ => add(&mut listing, entry),
        }
    }
    if let Some(Entry { line, .. }) = cut.filter(|_| !is_appendix) {
        listing.note(format!(
            "the text ends in the value on line {line}, which may be cut short and is not used"
        ));
    }
    let is_list = |last: &&Entry| last.meaning == Meaning::Value("extensions") && is_unterminated(last, text);
    if let Some(Entry { line, .. }) = entries.last().filter(is_list) {
        listing.note(format!("the text ends in the extensions on line {line}, of which there may be more"));
    }
    listing.into_devices()
}

/// Whether the text ends in the middle of the entry's line.
fn is_unterminated(entry: &Entry, text: &str) -> bool {
    !text.ends_with(char::is_whitespace) && entry.last_line == text.lines().count()
}

/// Whether the last entry of a text may have lost a part of its value, which would then be read as another.
fn may_be_cut(entry: &Entry, text: &str) -> bool {
    let is_whole =
        [")", "Yes", "No", "TRUE", "FALSE", "bytes", "pixels"].iter().any(|it| entry.value.ends_with(it));
    match entry.meaning {
        Meaning::Value("features" | "languages") => true,
        Meaning::Value("extensions")
            if entry.value.split(' ').next_back().is_some_and(Preset::is_extension) =>
        {
            false
        }
        Meaning::Other | Meaning::Count | Meaning::Appendix => false,
        _ => entry.value.is_empty() || is_unterminated(entry, text) && !is_whole,
    }
}

fn add(listing: &mut Listing, Entry { meaning, section, value, line, .. }: &Entry) {
    let numbers =
        || value.split(|c: char| c.is_whitespace() || "x./,".contains(c)).filter(|it| !it.is_empty());
    match (*meaning, *section) {
        (Meaning::Value(key), _) => listing.add_text(key, value, *line),
        (Meaning::Phrases(key), _) => {
            let named = PHRASES.iter().fold(value.clone(), |text, (phrase, name)| text.replace(phrase, name));
            listing.add_text(key, &named, *line);
        }
        _ if value.starts_with('<') => {}
        (Meaning::Numbers(keys), _) => {
            let mut numbers = numbers();
            keys.iter().for_each(|key| listing.add_text(key, numbers.next().unwrap_or_default(), *line));
        }
        (Meaning::Positions(key), _) => {
            let bits = numbers().filter_map(|position| 1_u64.checked_shl(position.parse().ok()?));
            listing.add_text(key, &bits.fold(0, |all, bit| all | bit).to_string(), *line);
        }
        (Meaning::Heading(Section::Flags(key)), _) if value.starts_with("(n/a)") => {
            listing.add_text(key, "0", *line);
        }
        (Meaning::Flag(mask), Some(Section::Flags(key))) => {
            let mut is_set = false;
            if is_set.read(&Value::Text(value.clone()), None).is_ok() {
                listing.add(key, Value::Flag { mask, is_set }, *line);
            } else if !value.is_empty() {
                listing.note(format!("line {line} says neither Yes nor No, so it is not used"));
            }
        }
        _ => {}
    }
}
