//! Finds overflow in the expressions that clang computes while it compiles.
//!
//! clang's warning is the only trace of those. It also warns of code that never runs, so a warning counts only if
//! it stands in the size of an array, in a `case` label, or in the declaration of a static variable, of an enum, or of a
//! private variable that is reached.

use std::ops::RangeInclusive;
use std::path::Path;

use clscope_ir::{Handle, Location, Module, SourceFile, Variable};

use super::syntax::{Index, OverflowWarning};
use crate::files::without_dot;

/// The overflows that clang has warned of in one unit.
pub(super) struct Overflows(Vec<Overflow>);

impl Overflows {
    pub fn new(index: &Index<'_>, module: &Module, files: &[Handle<SourceFile>]) -> Self {
        Self(
            index
                .overflows
                .iter()
                .filter_map(|&warning| Overflow::new(warning, index, module, files))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that happen before any kernel runs.
    pub fn of_statics(&self) -> impl Iterator<Item = Location> {
        self.0.iter().filter(|overflow| overflow.is_static).map(|overflow| overflow.location)
    }

    /// Those in the initializer of a private variable.
    pub fn in_initializer(
        &self,
        Variable { name, declared, .. }: &Variable,
    ) -> impl Iterator<Item = Location> {
        let belongs = move |overflow: &&Overflow| {
            overflow.location.file == declared.file
                && overflow.lines.contains(&declared.line)
                && overflow.follows(name)
        };
        self.0.iter().filter(belongs).map(|overflow| overflow.location)
    }
}

/// An overflow, with the statement that it stands in.
struct Overflow {
    location: Location,
    /// The statement's lines and text, up to the overflow.
    lines: RangeInclusive<u32>,
    text: String,
    /// Whether it is computed once for the whole program.
    is_static: bool,
}

impl Overflow {
    fn new(
        warning: OverflowWarning<'_>,
        index: &Index<'_>,
        module: &Module,
        files: &[Handle<SourceFile>],
    ) -> Option<Self> {
        let is_here = |name: &str| without_dot(Path::new(name)) == without_dot(Path::new(warning.file));
        let file = *files.iter().find(|&&file| is_here(&module.files[file].name))?;
        let source = module.files[file].text.as_deref()?;
        let earlier_lines = source.split_inclusive('\n').take(warning.line.checked_sub(1)? as usize);
        let end = earlier_lines.map(str::len).sum::<usize>() + warning.column as usize;
        let text = source[..source.floor_char_boundary(end)].rsplit(';').next()?;
        let mut overflow = Self {
            location: Location { file, line: warning.line, column: warning.column, ..Location::default() },
            lines: warning.line.saturating_sub(text.matches('\n').count() as u32)..=warning.line,
            text: text.to_owned(),
            is_static: false,
        };
        overflow.is_static = overflow.follows("enum")
            || text.lines().last().is_some_and(|line| is_in_case_label(line) || is_in_array_size(line))
            || index.nodes_of_kind("DIGlobalVariable").any(|variable| {
                index.node(variable.reference("file")).string("filename").is_some_and(|name| is_here(&name))
                    && variable.number("line").is_some_and(|line| overflow.lines.contains(&line))
                    && variable.string("name").is_some_and(|name| overflow.follows(&name))
            });
        Some(overflow)
    }

    /// Whether the statement has this word and then an `=` before the overflow, as in a declaration.
    fn follows(&self, word: &str) -> bool {
        let declarators = self.text.rsplit_once('=').map_or("", |parts| parts.0);
        words(declarators).any(|found| found == word)
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// Whether some code ends between `case` and its colon.
fn is_in_case_label(code: &str) -> bool {
    code.rsplit([':', '{', '}']).next().is_some_and(|label| words(label.trim_start()).next() == Some("case"))
}

/// Whether some code ends in the brackets after `TYPE NAME`, which no expression has.
fn is_in_array_size(code: &str) -> bool {
    let Some((declarator, sizes)) = code.split_once('[') else { return false };
    let is_name = |word: &&str| words(word).eq([*word]) && !["return", "else", "do"].contains(word);
    declarator.split_whitespace().rev().take_while(is_name).count() >= 2
        && !sizes.contains('=')
        && sizes.rfind(']').is_none_or(|closed| sizes[closed..].contains('['))
}
