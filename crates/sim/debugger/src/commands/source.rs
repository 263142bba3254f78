//! Places in the source as the user names them, and `list`.

use std::ops::Range;
use std::path::Path;

use clscope_ir::{Handle, SourceFile};

use super::{Pause, number};
use crate::Result;

const LISTED_LINES: u32 = 10;

/// Some lines of a file.
#[derive(Clone)]
pub struct Window {
    file: Handle<SourceFile>,
    lines: Range<u32>,
}

/// A line, with the function if it was named by that.
pub struct Place<'t> {
    pub file: Handle<SourceFile>,
    pub line: u32,
    pub function: Option<&'t str>,
}

impl Pause<'_, '_> {
    /// Reads `LINE`, `FILE:LINE`, `FUNCTION`, or nothing for the current line.
    pub(super) fn place<'t>(&self, text: &'t str) -> Result<Place<'t>> {
        let here = self.selected().location;
        let (file, line) = match text.rsplit_once(':') {
            Some((file, line)) => (self.file(file)?, number(line, "line number")?),
            None if text.is_empty() => (here.file, here.line),
            None if text.starts_with(|c: char| c.is_ascii_digit()) => {
                (here.file, number(text, "line number")?)
            }
            None => {
                let function = self.module().functions.items().iter().find(|function| function.name == text);
                let missing = || format!("No kernel of this program is or calls a function `{text}`.");
                let at = function.ok_or_else(missing)?.location;
                return Ok(Place { file: at.file, line: at.line, function: Some(text) });
            }
        };
        Ok(Place { file, line, function: None })
    }

    fn file(&self, name: &str) -> Result<Handle<SourceFile>> {
        let files = &self.module().files;
        let exact = files.iter().find(|(_, file)| file.name == name);
        let found = exact.or_else(|| files.iter().find(|(_, file)| Path::new(&file.name).ends_with(name)));
        found.map(|(handle, _)| handle).ok_or_else(|| {
            let names: Vec<_> = files.items().iter().map(|file| file.name.as_str()).collect();
            format!("This program has no file `{name}`; it has {}.", names.join(", "))
        })
    }

    /// Shows the line of the selected frame.
    pub(super) fn show_line(&self) {
        let at = self.selected().location;
        let file = &self.module().files[at.file];
        match file.line(at.line) {
            Some(text) => self.say(format_args!("{}\t{text}", at.line)),
            None => self.say(format_args!("Source line not available ({}:{}).", file.name, at.line)),
        }
    }

    pub(super) fn list(&mut self, text: &str) -> Result<()> {
        let here = self.selected().location;
        let last = self.listed.clone().unwrap_or(Window { file: here.file, lines: here.line..here.line });
        let from = |first: u32| first.max(1)..first.max(1).saturating_add(LISTED_LINES);
        let window = match text {
            "" => Window { lines: from(last.lines.end), ..last },
            "-" => Window {
                lines: last.lines.start.saturating_sub(LISTED_LINES).max(1)..last.lines.start,
                ..last
            },
            _ => {
                let place = self.place(text)?;
                Window { file: place.file, lines: from(place.line.saturating_sub(LISTED_LINES / 2)) }
            }
        };
        let file = &self.module().files[window.file];
        let text =
            file.text.as_deref().ok_or_else(|| format!("The text of {} is not available.", file.name))?;
        let text = text.trim_end();
        let lines: Vec<_> =
            (1..).zip(text.lines()).filter(|(number, _)| window.lines.contains(number)).collect();
        if lines.is_empty() {
            return Err(format!("No more lines: {} has lines 1 to {}.", file.name, text.lines().count()));
        }
        lines.into_iter().for_each(|(number, line)| self.say(format_args!("{number}\t{line}")));
        self.listed = Some(window);
        Ok(())
    }
}
