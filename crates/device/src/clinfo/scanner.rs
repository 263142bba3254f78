//! Splits pasted text into labels and their values.
//!
//! Pasting changes the spaces, and may join lines. So a label is a sequence of words, wherever it stands in a line
//! of the output. A line is taken to be of the output if a label starts it, or follows a wide gap in it.

use std::collections::HashMap;

use super::labels::{AMD_LABELS, LABELS, Meaning, Section};
use super::listing;

/// A label that has been found.
#[derive(Debug)]
pub(super) struct Entry {
    pub meaning: Meaning,
    /// The section that the label is a line of.
    pub section: Option<Section>,
    pub value: String,
    pub line: usize,
    /// The line on which the value ends.
    pub last_line: usize,
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    start: usize,
    /// Whether more than one space comes before it.
    follows_gap: bool,
}

impl Word<'_> {
    /// Whether it is the `[NV/0]` that starts a raw line.
    fn is_raw_prefix(self) -> bool {
        self.text.starts_with('[') && self.text.ends_with(']') && self.text.contains('/')
    }

    /// Whether it may stand before a label, as quotation marks, tags, line numbers and the times of a log do.
    fn is_decoration(self) -> bool {
        let has = |test: fn(char) -> bool| self.text.contains(test);
        !has(char::is_alphabetic) || has(|c| c.is_ascii_digit()) || self.text.ends_with([']', '>'])
    }
}

fn words(line: &str) -> Vec<Word<'_>> {
    let mut end = 0;
    let word = |text| {
        let start = <str>::as_ptr(text).addr() - line.as_ptr().addr();
        let follows_gap = line[end..start].chars().count() > 1 || line[end..start].contains('\t');
        end = start + <str>::len(text);
        Word { text, start, follows_gap }
    };
    line.split_whitespace().map(word).collect()
}

/// How many words `label` has, if `words` start with it. Markup may come before it, and a colon after.
fn length_of(label: &str, words: &[Word<'_>]) -> Option<usize> {
    let mut length = 0;
    for expected in label.split(' ') {
        (bare(words.get(length)?.text) == expected).then_some(())?;
        length += 1;
    }
    Some(length + usize::from(words.get(length).is_some_and(|word| word.text == ":")))
}

fn bare(word: &str) -> &str {
    word.rsplit(['>', '`']).next().unwrap_or(word).trim_end_matches(':')
}

pub(super) struct Scanner {
    /// The labels that may stand anywhere, by their first words.
    labels: HashMap<&'static str, Vec<(&'static str, Meaning)>>,
    section: Option<Section>,
    /// Whether the device is being described by AMD's `clinfo`.
    is_amds: bool,
    entries: Vec<Entry>,
}

impl Scanner {
    /// The labels in `text`.
    pub fn scan(text: &str) -> Vec<Entry> {
        let raw = listing::query_names().map(|(name, key)| (name, Meaning::Value(key)));
        let mut labels: HashMap<_, Vec<_>> = HashMap::new();
        for (label, meaning) in LABELS.iter().copied().chain(raw) {
            labels.entry(label.split(' ').next().unwrap_or(label)).or_default().push((label, meaning));
        }
        let mut scanner = Self { labels, section: None, is_amds: false, entries: Vec::new() };
        for (number, line) in (1..).zip(text.lines()) {
            scanner.scan_line(line, number);
        }
        scanner.entries
    }

    /// The longest label that `words` start with, and its length.
    fn label_at(&self, words: &[Word<'_>]) -> Option<(usize, Meaning, Option<Section>)> {
        let general = self.labels.get(bare(words[0].text)).into_iter().flatten();
        let general = general.chain(AMD_LABELS.iter().filter(|_| self.is_amds)).map(|row| (row, None));
        let of_section = self.section.into_iter().flat_map(Section::labels).map(|row| (row, self.section));
        let found = general
            .chain(of_section)
            .filter_map(|(&(label, meaning), section)| Some((length_of(label, words)?, meaning, section)));
        found.max_by_key(|&(length, ..)| length)
    }

    fn scan_line(&mut self, line: &str, number: usize) {
        let words = words(line);
        let (mut position, mut is_output, mut only_decoration) = (0, false, true);
        // Where the value of the last label starts, until it has ended.
        let mut value_start = None;
        while let Some(&word) = words.get(position) {
            let may_be_label = is_output || only_decoration || word.follows_gap || word.text == "Number";
            let label = self.label_at(&words[position..]).filter(|_| may_be_label);
            let is_unknown_query = word.is_raw_prefix() || word.text.starts_with("CL_PLATFORM_");
            if (label.is_some() || is_unknown_query)
                && let Some((start, entry)) = value_start.take().zip(self.entries.last_mut())
            {
                line[start..word.start.max(start)].trim().clone_into(&mut entry.value);
            }
            let Some((length, meaning, section)) = label else {
                only_decoration &= word.is_decoration();
                position += 1;
                continue;
            };
            position += length;
            let next = words.get(position);
            (value_start, is_output) = (Some(next.map_or(line.len(), |word| word.start)), true);
            self.section = if let Meaning::Heading(heading) = meaning { Some(heading) } else { section };
            if let Meaning::Count | Meaning::Value("device_type") = meaning {
                self.is_amds =
                    length > 1 && next.is_some_and(|word| word.text.starts_with("CL_DEVICE_TYPE_"));
            }
            self.entries.push(Entry {
                meaning,
                section,
                value: String::new(),
                line: number,
                last_line: number,
            });
        }
        if let Some((start, entry)) = value_start.zip(self.entries.last_mut()) {
            line[start..].trim().clone_into(&mut entry.value);
        } else if !is_output {
            self.continue_list(&words, number);
        }
    }

    /// Adds a line to the list that the line before it has begun or continued.
    fn continue_list(&mut self, words: &[Word<'_>], number: usize) {
        let Some(entry) = self.entries.last_mut() else { return };
        // Some editors and forums put an empty line after each line.
        let is_raw = words.iter().any(|word| word.text.starts_with("CL_"));
        let is_near = number <= entry.last_line + 2 && !is_raw;
        let is_item = |word: &str| match entry.meaning {
            Meaning::Value("extensions" | listing::PLATFORM_EXTENSIONS) => {
                word.starts_with("cl_") || word.contains('_') && !word.contains(char::is_uppercase)
            }
            Meaning::Value("features") => word.starts_with("__opencl_c_") || word.starts_with("..."),
            Meaning::Value("languages") => word == "OpenCL",
            _ => false,
        };
        let is_piece =
            |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric()) && word.contains(char::is_lowercase);
        let first =
            words.iter().position(|word| is_item(word.text) || is_piece(word.text) || !word.is_decoration());
        // A broken line may start with a piece of a name that is too short to tell.
        let starts_list = |&first: &usize| words[first..].iter().take(2).any(|word| is_item(word.text));
        if let Some(first) = first.filter(|_| is_near).filter(starts_list) {
            entry.value.extend(words[first..].iter().flat_map(|word| [" ", word.text]));
            entry.last_line = number;
        }
    }
}
